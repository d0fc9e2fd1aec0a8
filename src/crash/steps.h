/* What a report says, in steps that each may be abandoned. Signal-safe. */
#ifndef CRASH_STEPS_H
#define CRASH_STEPS_H

#include "base/signal_stack.h"
#include "crash/bystanders.h"
#include "crash/catcher.h"
#include "crash/process.h"
#include "crash/report.h"

#define STEP_PATIENCE (10 * (uint64_t)NS_PER_SECOND)
#define SHORT_PATIENCE ((uint64_t)NS_PER_SECOND)

struct report {
    struct signal_stack *stack, *fault_stack;
    struct report_settings settings;
    const struct report_request *request;
    struct catcher *catcher; /* or NULL */
    uint64_t began;
    struct thread_state thread;
    char thread_name[16];
    const struct bystander *bystander; /* the one at hand */
    long listing;                      /* what bystanders_ask returned */
    int first_failure;                 /* the errno value that ruled out the wanted place */
    struct report_file file;
    struct own_process process;
};

struct step {
    void (*run)(struct report *report);
    const char *subject; /* for the note that it is missing; NULL if it writes no line */
    uint64_t patience;
    struct report *report;
    int outcome;
};

static inline struct snapshot *snapshot_of(struct report *report)
{
    return &report->process.snapshot;
}

/* NULL for a report that was asked for. */
static inline const struct incident *incident_of(const struct report *report)
{
    return report->request->is_request ? NULL : report->request->incident;
}

/* The most important first. Each list ends with zeroes. */
extern const struct step steps_before_bystanders[], steps_after_bystanders[];

void step_write_bystander(struct report *report);
void step_announce(struct report *report);

#endif
