/* Writes this process's raw report. Signal-safe, except for the first two functions. */
#ifndef CRASH_REPORT_H
#define CRASH_REPORT_H

#include "crash/incident.h"
#include "crash/report_file.h"

struct report_settings {
    struct report_place places[2]; /* the second is for when the first fails */
    char program[64];              /* for the file's name */
    unsigned flags;
    int signal;
    uint64_t agent_time;
    /* Standard error at the installation. Descriptor 2 may be a data file later. */
    struct {
        uint64_t device, inode;
    } errors;
};

/* No report is written before this. One thread calls it at a time. False if memory ran out. */
bool report_configure(const struct report_settings *settings);

/* Instead of that, or before it: allows only the reports that have a file of their own. */
bool report_prepare(const char *program);

unsigned report_flags(void);
int report_signal(void);

/* Of the one that the calling thread is writing. False in a child that an agent has forked. */
bool report_is_of_crash(void);

struct report_request {
    const struct incident *incident;  /* or else: */
    const fw_cursor *caller;          /* the place to report */
    const struct incident *aftermath; /* what then happened in a handler, or NULL */
    const char *reason;
    const int *own_file; /* or NULL. Such a report is of this thread alone, and tells nobody. */
    bool is_crash;
    bool is_request;    /* the incident is only the signal that asks for a report */
    bool keeps_threads; /* they stay stopped, because the process is about to die */
};

/* False if none was written. */
bool report_write(const struct report_request *request);

/* Gives another thread that long to report, with this one as a bystander. */
void report_await_other(uint64_t nanoseconds);

#endif
