/* This process as the subject of a report. Signal-safe. */
#ifndef CRASH_PROCESS_H
#define CRASH_PROCESS_H

#include <limits.h>

#include "base/proc.h"
#include "capture/channel.h"
#include "capture/snapshot.h"

struct own_process {
    struct snapshot snapshot;
    struct local_view view;
    struct proc_file file;         /* here, so that it is closed after a step that is abandoned */
    const struct channel *channel; /* to `catch`, or NULL */
    char path[PATH_MAX];
};

void process_init(struct own_process *process, struct sink sink);

/* Adds the time and the versions to the first line. */
void process_describe(struct own_process *process);

void process_find_journals(struct own_process *process);
void process_write_modules(struct own_process *process);
void process_write_command(struct own_process *process);
void process_write_environment(struct own_process *process);

/* Those that hold a register's value or the address. */
void process_write_mappings(struct own_process *process, const fw_registers *registers,
                            uint64_t address);

#endif
