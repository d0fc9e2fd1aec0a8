/* Lets a program sample its own threads by CPU time.
 *
 * The result is a raw profile, the stream of records that `framewright report` reads. The sampler
 * uses signal 32, which libc keeps from programs, so their handlers and masks are left alone. While
 * perf clocks run, SIGIO has a handler unless the program has set an action for it: the kernel
 * sends that signal if the user's queue of signals is full.
 *
 * A sample takes one signal frame, 4 or 5 KB, of the thread's stack. It takes the alternate stack
 * instead if the program handles an asynchronous signal there, as Go does, or if the thread that
 * starts the profiler has one of at least 64 KB. */
#ifndef FRAMEWRIGHT_PROFILE_H
#define FRAMEWRIGHT_PROFILE_H

#include <framewright/status.h>

typedef struct fw_profiler fw_profiler;

typedef enum fw_clock {
    FW_CLOCK_BEST = 0, /* the first of these two that the system allows */
    FW_CLOCK_PERF,     /* the perf task clock, which reaches any rate */
    FW_CLOCK_TIMER,    /* CPU timers, which fire at most once in a kernel tick */
} fw_clock;

#define FW_PROFILER_MAX_FREQUENCY 10000

typedef struct fw_profiler_options {
    size_t size;        /* sizeof(fw_profiler_options) */
    unsigned frequency; /* samples in a second of each thread's CPU time; 0 means 999 */
    fw_clock clock;
} fw_profiler_options;

/* Takes the next bytes of the stream, and returns false if it could not. */
typedef bool fw_profiler_write(void *context, const void *bytes, size_t size);

/* Makes a profiler, which is stopped. `options` may be NULL. A process has one at a time. In the
 * child of a fork the parent's samples nothing, and can only be destroyed. */
FW_API fw_status fw_profiler_create(const fw_profiler_options *options, fw_profiler **profiler,
                                    fw_error *error);

/* Stops it first. What has not been drained is dropped. */
FW_API void fw_profiler_destroy(fw_profiler *profiler);

/* Samples all threads until fw_profiler_stop. A thread of the profiler's own finds each new one
 * within 10 ms, or 0.1 ms for each thread if that is more. Either call may be repeated, and the
 * stream goes on. Starting fails under a seccomp filter that forbids CPU timers. They and
 * fw_profiler_drain are thread-safe and not signal-safe. */
FW_API fw_status fw_profiler_start(fw_profiler *profiler, fw_error *error);
FW_API void fw_profiler_stop(fw_profiler *profiler);

/* Passes what has been recorded since the last call to `write`, which must not call the profiler.
 * All calls' bytes, end to end, are one raw profile; it is whole after a drain that follows a stop.
 * Once a write has failed the stream ends, and so does every later call. 8 MB are buffered, about
 * a minute of one busy thread; samples past that are counted as lost. */
FW_API fw_status fw_profiler_drain(fw_profiler *profiler, fw_profiler_write *write, void *context,
                                   fw_error *error);

/* Names the calling thread in profiles, in place of the kernel's 15 bytes. The first 63 bytes are
 * copied; NULL removes the label. It needs no profiler, and is signal-safe. */
FW_API void fw_profiler_label_thread(const char *label);

#endif
