/* Finds a frame by following its function to a return or a tail call. */
#ifndef ARCH_LINKED_TO_RETURN_H
#define ARCH_LINKED_TO_RETURN_H

#include "arch/linked/paths.h"

/* What lies ahead, if no return does. */
struct outlook {
    uint64_t prologue; /* a push of the link register; then the row is as if it began a function */
    bool calls;        /* before any such push, so the link register has been saved already */
    bool uses_preserved; /* registers, or writes lr, which takes a frame too */
    bool sets_fp;        /* from sp, before any call */
    bool leaves;         /* soon, for another frame than its caller's, as longjmp does */
    bool jumps;          /* with the frame as it is: a tail call, or else a computed goto */
};

/* `paths` have been started at the frame's pc. */
bool row_from_return(struct paths *paths, bool interrupted, struct row *row,
                     struct outlook *outlook);

#endif
