/* Stops the other threads where they are, until the turn ends. It is for the thread that has the
 * turn. Signal-safe. */
#ifndef CRASH_BYSTANDERS_H
#define CRASH_BYSTANDERS_H

#include "crash/incident.h"

enum bystander_state { ASKED, ANSWERING, STOPPED, EXCUSED, GONE };

struct bystander {
    _Atomic uint32_t state;
    struct thread_identity identity;
    char name[32];
    const char *excuse;              /* with EXCUSED */
    const void *ucontext;            /* with STOPPED */
    const struct incident *incident; /* if it has crashed too */
};

/* Not signal-safe. False if memory ran out. */
bool bystanders_prepare(void);

/* Around the report, which has the courier signal for that long. */
void bystanders_open(void);
void bystanders_close(void);

/* Signals those that have not been asked. Returns their number, or a negated errno value. */
long bystanders_ask(void);

/* The same for the threads that a function lists, which is as in struct catcher. */
void bystanders_ask_known(uint32_t (*next_thread)(size_t *cursor));

/* Gives those that have been asked a moment to stop. It opens no descriptor. */
void bystanders_await_quietly(void);

/* Waits until each has stopped or has an excuse. */
void bystanders_await(void);

/* NULL past the last. */
const struct bystander *bystander_at(size_t index);

/* For a thread that waits for the turn: what it is to be reported with, or NULL. */
void bystander_set_incident(const struct incident *incident);

#endif
