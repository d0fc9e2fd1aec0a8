/* For compilers: survive a failed compilation, keep all that it read, repeat it anywhere, and find
 * the one transformation that makes a program wrong.
 *
 * It works for a compilation that is a function of its recorded inputs, has memory of its own and
 * holds no lock. Nothing here is signal-safe. docs/replay.md is the guide. */
#ifndef FRAMEWRIGHT_REPLAY_H
#define FRAMEWRIGHT_REPLAY_H

#include <framewright/status.h>

/* ---- Compile dumps: named sections of bytes. One thread uses one at a time. ---- */

typedef struct fw_replay fw_replay;
typedef void fw_compiler(void *context);

/* `name` says whose dump it is. The build is that of the file which has `compile`. */
FW_API fw_status fw_replay_create(const char *name, fw_compiler *compile, fw_replay **dump,
                                  fw_error *error);
FW_API void fw_replay_destroy(fw_replay *dump);

/* The bytes are copied. The sections "compiler", "build", "failure" and "report" are taken. */
FW_API fw_status fw_replay_add(fw_replay *dump, const char *section, const void *bytes, size_t size,
                               fw_error *error);

/* Aligned to 8 and followed by a zero, until the next change; or NULL. `size` may be NULL. */
FW_API const void *fw_replay_find(const fw_replay *dump, const char *section, size_t *size);

/* The whole file, until the next change, as for fw_crash_dump_file. */
FW_API const void *fw_replay_bytes(const fw_replay *dump, size_t *size);

/* Writes a new file in `folder`, or the current one if that is NULL, for its owner alone. `path`
 * lasts until the next change. */
FW_API fw_status fw_replay_save(fw_replay *dump, const char *folder, const char **path,
                                fw_error *error);

/* Any build opens a dump that has its `name`. */
FW_API fw_status fw_replay_load(const char *path, const char *name, fw_replay **dump,
                                fw_error *error);
FW_API bool fw_replay_is_same_build(const fw_replay *dump, fw_compiler *compile);

/* ---- Failures ---- */

/* A protected call (see crash.h) of `compile(context)`. If that faults or calls fw_replay_fail, the
 * result is FW_ERROR_FAULT, and the message has the phases inside the call and the cause. Then,
 * unless `dump` is NULL, it gets a new dump with that as its "failure" and with a raw crash report
 * as its "report", for you to add the inputs to. It gets NULL in any other case. Neither an
 * exception nor longjmp may leave the call. Thread-safe. */
FW_API fw_status fw_replay_protect(const char *name, fw_compiler *compile, void *context,
                                   fw_replay **dump, fw_error *error);

/* Only inside that call, as when a verifier objects or a budget is spent. */
FW_API __attribute__((noreturn, format(printf, 1, 2))) void fw_replay_fail(const char *format, ...);

/* Runs a program, with all its output in a new file, for up to a minute. How it ends is the last
 * line of that. `command` has its path and its arguments, and ends with NULL. Thread-safe. */
FW_API fw_status fw_replay_rerun(const char *const *command, const char *log, fw_error *error);

/* Clears parts for as long as `still_fails` holds, until none more can be. */
FW_API void fw_replay_reduce(bool *parts, size_t count, bool (*still_fails)(void *context),
                             void *context);

/* ---- Steps: a count of the transformations that could be left out ---- */

typedef struct fw_steps fw_steps;

/* It allows `limit` steps. UINT64_MAX is any number. */
FW_API fw_status fw_steps_create(uint64_t limit, fw_steps **steps, fw_error *error);
FW_API void fw_steps_destroy(fw_steps *steps);

/* Ask before each, and leave it out if this is false. `steps` may be NULL. Thread-safe. */
FW_API __attribute__((format(printf, 2, 3))) bool fw_steps_take(fw_steps *steps, const char *format,
                                                                ...);
FW_API uint64_t fw_steps_left(const fw_steps *steps);

typedef struct fw_culprit {
    uint64_t step;         /* counts from 1; 0 if the run with all steps is right */
    uint64_t total;        /* of that run */
    char description[496]; /* the phases of the step, and its text */
} fw_culprit;

/* Finds the step with which a run turns from right to wrong. Each run is a call of `is_right` in a
 * child of fork, with another limit; it must take its steps in the same order each time. One that
 * dies, or takes more than `seconds`, is wrong. FW_ERROR_MISMATCH if it is so with no steps. */
FW_API fw_status fw_steps_bisect(fw_steps *steps, bool (*is_right)(void *context), void *context,
                                 unsigned seconds, fw_culprit *culprit, fw_error *error);

#endif
