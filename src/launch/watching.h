/* Samples a process that is running already, from outside. */
#ifndef LAUNCH_WATCHING_H
#define LAUNCH_WATCHING_H

#include "inspect/process.h"
#include "launch/perf_map.h"
#include "launch/spool.h"

struct watching_options {
    unsigned frequency; /* 0 for the default */
    uint64_t duration;  /* 0 for no limit */
    bool by_wall;       /* waiting threads too, and by elapsed time */
};

struct perf_map perf_map_of(const struct process *process);

/* Until the time is up, the process ends, or SIGINT, SIGTERM or SIGHUP comes. */
fw_status watching_run(struct process *process, const struct watching_options *options,
                       struct spool *spool, fw_error *error);

#endif
