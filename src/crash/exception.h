/* The C++ exception that the calling thread is handling, as std::terminate does an uncaught one.
 * These read and call what may be corrupt, so they run guarded. */
#ifndef CRASH_EXCEPTION_H
#define CRASH_EXCEPTION_H

#include <stdint.h>

struct cxx_exception {
    const struct type_info *type; /* NULL if there is no exception */
    const uint8_t *object;        /* NULL if its runtime's layout is not known */
};

/* Asks the C++ runtimes of the innermost frames of `ucontext`, and then that of the program. */
struct cxx_exception exception_current(const void *ucontext);

const char *exception_mangled_type(struct cxx_exception exception);

/* Calls what(). NULL unless the object is a std::exception. */
const char *exception_what(struct cxx_exception exception);

#endif
