/* Copies and removes trees of files. Neither follows a symbolic link. Each function returns 0 or an
 * errno value. */
#ifndef CLI_TREE_COPY_H
#define CLI_TREE_COPY_H

#include <stdint.h>
#include <sys/stat.h>

struct tree_copy {
    int links;              /* an empty folder, in which files with several names are noted */
    struct stat left_out;   /* a folder that is not copied, because it holds the copy */
    uint64_t room;          /* the bytes that are left; past them the copy fails with ENOSPC */
    uint64_t special_files; /* devices, pipes and sockets, which are left out */
};

/* Copies the folder at `path` to the new `name` in the folder `to`, with permissions, times and
 * hard links. What cannot be read becomes an empty file or folder that cannot be read either. */
int tree_copy(struct tree_copy *copy, const char *path, int to, const char *name);

/* It is no error if there is no `name`. */
int tree_remove(int folder, const char *name);

/* Removes all that the open folder holds. */
int tree_empty(int folder);

#endif
