/* What `record` and `catch` share: runs a command with the agent in it, and does for the agent
 * whatever takes a descriptor, a file or a judgement. */
#ifndef LAUNCH_SUPERVISOR_H
#define LAUNCH_SUPERVISOR_H

#include "base/interner.h"
#include "base/seccomp.h"
#include "launch/child.h"
#include "launch/executable.h"
#include "launch/kept_files.h"
#include "launch/shared_memory.h"

/* What differs between the two commands. */
struct supervisor_role {
    const struct needed_call *agent_calls;
    const char *unwatched; /* what a program without the agent does, such as "runs unsampled" */
    void (*note)(void *context, const char *text); /* each distinct text comes once */
    /* A record that is no request, and its bytes. */
    void (*take_record)(void *context, const struct record *record, struct bytes encoded);
    /* A request that only this role answers. */
    void (*take_request)(void *context, const struct request_record *request);
    /* The agent has left a process, for its seccomp filter. May be NULL. */
    void (*leave)(void *context, struct peer peer);
    /* Tries to watch a program from outside, through the thread that is about to start it. Returns
     * NULL, or why that failed. May be NULL. */
    const char *(*trace)(void *context, uint32_t tid);
    stop_handler *on_stop;
};

struct supervisor {
    const struct supervisor_role *role;
    void *context;
    struct kept_files *files;
    struct shared_memory shared;
    struct peers peers;
    struct child child;
    char agent[PATH_MAX];
    const struct needed_call *forbidden; /* by a seccomp filter that the command inherits */
    bool has_offered_agent;
    struct interner notes;
    struct ring_reader reader;
};

/* It starts zeroed, and needs supervisor_deinit either way. The channel's settings come next. */
fw_status supervisor_init(struct supervisor *supervisor, const struct supervisor_role *role,
                          void *context, struct kept_files *files, fw_error *error);
void supervisor_deinit(struct supervisor *supervisor);

static inline struct channel_settings *supervisor_settings(struct supervisor *supervisor)
{
    return &supervisor->shared.channel.memory->settings;
}

/* Fails only if the command was not run. A program that the role cannot watch at all is refused,
 * and `advice` then follows the reason. */
fw_status supervisor_start(struct supervisor *supervisor, char *const *command, const char *advice,
                           fw_error *error);

/* Serves the agents, and then waits for up to that long. False once the command has ended. */
bool supervisor_serve(struct supervisor *supervisor, uint64_t nanoseconds);

/* Tells the agents to stop, and takes what they have written. */
void supervisor_close(struct supervisor *supervisor);

PRINTF_LIKE(2, 3) void supervisor_note(struct supervisor *supervisor, const char *format, ...);

static inline void supervisor_reply(const struct supervisor *supervisor,
                                    const struct request_record *request, int64_t result,
                                    const char *text)
{
    channel_reply(&supervisor->shared.channel, request->ticket, result, 0, bytes_of_string(text));
}

/* A request's text, terminated. */
const char *request_text(const struct request_record *request, char text[PATH_MAX]);

#endif
