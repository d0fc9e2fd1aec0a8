/* Makes the agent call libc's own functions. A program may define its own `strlen` or
 * `clock_gettime`, as sanitizers and faketime do. Those are not ready when the agent starts, and
 * not safe in its handler. */
#ifndef PRELOAD_REBIND_H
#define PRELOAD_REBIND_H

/* Must come before any other call of libc. */
void rebind_to_libc(void);

#endif
