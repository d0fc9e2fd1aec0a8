/* A core file with the files of its modules. */
#ifndef INSPECT_CORE_H
#define INSPECT_CORE_H

#include "inspect/core_file.h"

struct core_options {
    const char *executable;        /* or NULL */
    const char *sysroot;           /* likewise */
    const char *const *debug_dirs; /* NULL, or ends with NULL */
};

/* All zeroes is a closed one. It must not move. */
struct core {
    struct core_options options;
    struct core_file file;
    struct subject subject;
    const char *program_path; /* as the core has it */
};

/* It takes over `fd`, and needs core_close either way. */
fw_status core_open(struct core *core, const char *name, int fd, const struct core_options *options,
                    fw_error *error);
void core_close(struct core *core);

/* As a raw crash report. */
fw_status core_write_stacks(struct core *core, struct writer *out, fw_error *error);

#endif
