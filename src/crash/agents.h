/* Dump agents: the runtime's own additions to a report. Signal-safe. */
#ifndef CRASH_AGENTS_H
#define CRASH_AGENTS_H

#include "capture/json_lines.h"
#include "crash/report_file.h"

struct agent_run {
    struct json_lines *out;
    const struct report_file *report;
    const struct fw_fault *fault;
    uint64_t nanoseconds; /* for each; 0 if no deadline can be kept */
};

/* For the thread that has the turn. */
void agents_run(const struct agent_run *run);

#endif
