#ifndef REPLAY_CHILD_H
#define REPLAY_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

/* Reaps a child, which is killed if it takes longer; that gives false. The status is -1 if the
 * program has reaped it. */
bool child_await(pid_t child, unsigned seconds, int *status);

#endif
