/* A file that stays open inside somebody else's program, which may close every descriptor and use
 * the number again, or fork without running the handlers. */
#ifndef JIT_OWN_FILE_H
#define JIT_OWN_FILE_H

#include "base/reader.h"

/* All zeroes is a closed one. */
struct own_file {
    long fd;
    uint32_t pid;
    uint64_t device, inode;
    long mark;
};

/* Each returns 0 or a negated errno value. */
int own_file_open(struct own_file *file, const char *path, int flags);
int own_file_append(const struct own_file *file, struct bytes bytes);

/* Whether this process has opened it, and still has it open. */
bool own_file_is_open(const struct own_file *file);
void own_file_close(struct own_file *file);

#endif
