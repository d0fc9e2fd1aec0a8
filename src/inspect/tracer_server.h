/* The part of the tracer that calls ptrace. It has a process of its own, because finishing a
 * thread's transfer may take as long as a reader of a pipe likes, and the command must not wait for
 * that. It takes its orders from a socket, and ends once that is closed and all threads are free.
 */
#ifndef INSPECT_TRACER_SERVER_H
#define INSPECT_TRACER_SERVER_H

#include "inspect/tracer.h"

#define TRACER_NAME "fw-tracer"

struct tracer_order {
    enum { ORDER_ASK, ORDER_AWAIT, ORDER_RELEASE } kind; /* the last has no reply */
    uint32_t tid;
    uint64_t deadline;
};

struct tracer_reply {
    int error;        /* 0, or an errno value */
    struct stop stop; /* for ORDER_AWAIT */
};

/* All signals must be blocked. It closes the socket when it ends. */
void tracer_serve(int socket);

#endif
