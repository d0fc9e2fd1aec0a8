/* What a report uses of `catch`, in any copy of the core in the process. Signal-safe. */
#ifndef CRASH_CATCHER_H
#define CRASH_CATCHER_H

#include "capture/channel.h"

struct catcher {
    const struct channel *channel;
    const char *path; /* where reports go after `catch` has ended */
    /* Goes through the ids of the threads that the agent knows. `*cursor` starts at 0, and the id
     * after the last is 0. */
    uint32_t (*next_thread)(size_t *cursor);
    atomic_bool has_crash_report; /* so that the copies write one between them */
};

/* The agent defines it. NULL unless it is catching, and has this CHANNEL_VERSION. */
FW_API __attribute__((weak)) struct catcher *fw_agent_catcher(uint32_t version);

static inline struct catcher *catcher_find(void)
{
    return fw_agent_catcher ? fw_agent_catcher(CHANNEL_VERSION) : NULL;
}

#endif
