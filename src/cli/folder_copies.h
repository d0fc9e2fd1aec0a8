/* Temporary copies of a guest's folders, so that it can change its files again and again, and never
 * the user's. The functions that can fail print the cause. */
#ifndef CLI_FOLDER_COPIES_H
#define CLI_FOLDER_COPIES_H

#include <sys/types.h>

#include "base/vector.h"

/* All zeroes is one without copies. */
struct folder_copies {
    char *root;
    VECTOR(char *) originals; /* absolute; one that lies in another shares that one's copy */
    VECTOR(char *) folders;   /* "COPY::GUEST" for each */
    pid_t remover;            /* it removes the root once no process has `lifeline` open */
    int lifeline;
    bool has_told_of_special_files;
};

/* `folders` are as --dir gives them, and end with NULL. Nothing is copied yet. */
bool folder_copies_init(struct folder_copies *copies, const char *const *folders);
void folder_copies_deinit(struct folder_copies *copies);

/* Replaces the copies with new ones. A child of fork may call it. */
bool folder_copies_renew(struct folder_copies *copies);

#endif
