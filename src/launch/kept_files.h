/* Keeps the files of a command's modules until their frames have been named. The command may
 * delete or rebuild them, or they may lie where only it can see them. */
#ifndef LAUNCH_KEPT_FILES_H
#define LAUNCH_KEPT_FILES_H

#include <pthread.h>

#include "base/vector.h"
#include "launch/peers.h"

enum { HELD_MOUNT_COUNT = 3 };

struct kept_files {
    pthread_mutex_t lock; /* for kept_files_find, which any thread may call */
    VECTOR(struct kept_file *) files;
    bool is_for_long;
    size_t unclaimed;
    uint64_t copied_size;
    uint64_t held_mounts[HELD_MOUNT_COUNT];
};

/* Without `for_long`, frames are named right after their files are claimed. */
void kept_files_init(struct kept_files *files, bool for_long);
void kept_files_deinit(struct kept_files *files);

/* For a file that is about to be run or loaded, in case a frame will lie in it. Takes over `fd`. */
void kept_files_offer(struct kept_files *files, int fd);

/* Keeps the file that the peer has, or had, mapped at the address. `module` says what is known of
 * it, and gets its path as we see it and, without a build ID, its stamp. */
void kept_files_claim(struct kept_files *files, struct peer peer, uint64_t address,
                      struct module_record *module);

/* As the `held_file` of a struct module_files. */
const char *kept_files_find(void *context, const char *path, struct bytes identity);

#endif
