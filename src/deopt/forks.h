/* Lets a child of fork go on with the runtimes of its parent, in which its own thread is then the
 * only one. Otherwise its first collection would wait for ever for the parent's other threads. */
#ifndef DEOPT_FORKS_H
#define DEOPT_FORKS_H

#include "deopt/runtime.h"

/* False if memory ran out. */
bool forks_add_runtime(fw_deopt *deopt);
void forks_remove_runtime(fw_deopt *deopt);

#endif
