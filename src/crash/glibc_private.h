/* The variables that a shared glibc exports for debuggers. Their symbols have the version
 * GLIBC_PRIVATE, and a file that links to one is packaged for a single release of glibc. So they
 * are looked up when they are needed. Signal-safe. */
#ifndef CRASH_GLIBC_PRIVATE_H
#define CRASH_GLIBC_PRIVATE_H

/* NULL if this glibc lacks it, in a static program, and with another libc. */
const void *glibc_private_variable(const char *name);

#endif
