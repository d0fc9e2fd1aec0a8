/* One traced thread, from its stop until it is let go with its system call as good as untouched.
 *
 * A call that the stop has made fail is set up to be made again, which takes no further tracing. A
 * transfer that the stop has cut short is finished: the thread makes calls for the rest, and then
 * gets back its registers, with the sum as the result. */
#ifndef INSPECT_TRACEE_H
#define INSPECT_TRACEE_H

#include "inspect/system_call.h"

struct register_words {
    uint64_t slots[2 * FW_REGISTER_COUNT]; /* of NT_PRSTATUS */
    size_t size;                           /* in bytes */
};

struct tracee {
    uint32_t tid;
    enum tracee_state {
        TRACEE_ASKED,    /* it has not stopped yet */
        TRACEE_STOPPED,  /* until tracee_release */
        TRACEE_ENTERING, /* it is on its way into a piece of its transfer */
        TRACEE_IN_PIECE,
        TRACEE_FREE,
        TRACEE_ENDED,
    } state;
    int signal;      /* that it was about to get, or 0 */
    bool may_finish; /* false once its transfer is to end where it is, as for a real signal */
    struct register_words own; /* what it goes on with; the result is the count so far */
    uint64_t piece_size;
};

/* Seizes the thread and asks it to stop. Returns 0, or an errno value. */
int tracee_seize(struct tracee *tracee, uint32_t tid);

/* Takes each status that waitpid gives for it. */
void tracee_take_status(struct tracee *tracee, int status);

/* Lets a stopped one go on. It is free at once, unless it has a transfer to finish. */
void tracee_release(struct tracee *tracee);

/* Has it return from its transfer with the count so far. It is free after its next status. */
void tracee_abandon_transfer(struct tracee *tracee);

/* For a stopped thread that the caller traces by itself: has it make its call again, if that has
 * failed only because the thread was woken. */
void tracee_repeat_failed_call(uint32_t tid);

#endif
