/* The memory of a supervisor's channel, and the paths by which an agent opens it. */
#ifndef LAUNCH_SHARED_MEMORY_H
#define LAUNCH_SHARED_MEMORY_H

#include "capture/channel.h"

struct shared_memory {
    struct channel channel;
    int fd;
    uint64_t inode;
    char first_path[sizeof((struct channel_settings *)0)->first_path];
    char link[96]; /* empty until it is made */
};

/* It needs shared_memory_deinit either way. The calling thread must outlive it. */
fw_status shared_memory_init(struct shared_memory *shared, fw_error *error);
void shared_memory_deinit(struct shared_memory *shared);

/* A secret path for another user, or for a process with another /proc. NULL if there can be none.
 */
const char *shared_memory_link(struct shared_memory *shared);

#endif
