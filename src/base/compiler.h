/* Short names for the compiler extensions in use. */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define PRINTF_LIKE(at, first) __attribute__((format(printf, at, first)))

/* For code that reads memory it does not own, such as other functions' frames. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

/* Thread-local storage that a signal handler may touch. glibc's default model allocates on first
 * use in a dlopened library; musl's does not, and refuses the other there. */
#include <features.h>
#ifdef __GLIBC__
#define SIGNAL_SAFE_TLS _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define SIGNAL_SAFE_TLS _Thread_local
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(number, step) (((number) + (step) - 1) / (step) * (step))
#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

/* For a small variable that the first walk uses. The dynamic linker has touched this page already,
 * and a page fault costs as much as twenty frames. */
#define WARM_DATA __attribute__((section(".data")))

#endif
