/* Decides how a supervisor watches a program that is about to start: by the agent, from outside, or
 * not at all. */
#ifndef LAUNCH_ADMISSION_H
#define LAUNCH_ADMISSION_H

#include "launch/supervisor.h"

struct admission {
    struct executable executable; /* the caller closes its descriptor */
    enum exec_verdict verdict;
    char address[128]; /* of the channel, with EXEC_ENTERED */
    char reason[160];  /* why the agent stays out, in words that follow the path; or "" */
};

/* `inode` and `flags` are as in a REQUEST_EXEC. */
void admission_judge(struct supervisor *supervisor, struct peer peer, const char *path,
                     uint64_t inode, uint64_t flags, struct admission *admission);

/* Attaches to the thread that will start the program, if the verdict says so, and tells the user of
 * a program that the agent does not enter. The verdict changes if attaching fails. */
void admission_carry_out(struct supervisor *supervisor, uint32_t tid, struct admission *admission);

#endif
