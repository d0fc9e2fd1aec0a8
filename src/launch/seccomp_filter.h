/* Judges a seccomp filter that a program is about to install. */
#ifndef LAUNCH_SECCOMP_FILTER_H
#define LAUNCH_SECCOMP_FILTER_H

#include "base/reader.h"
#include "base/seccomp.h"

/* The first of the calls for which the filter may do worse than return an error, whatever the
 * unknown arguments are; or NULL. `filter` is an array of struct sock_filter. */
const struct needed_call *seccomp_filter_find_fatal(struct bytes filter,
                                                    const struct needed_call *calls);

#endif
