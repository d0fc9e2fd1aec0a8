/* What a stop does to a thread's system call. To the call, a tracer's stop looks like a signal. The
 * kernel starts most waits again afterwards, but some fail with EINTR, and a read or write that has
 * begun returns the count that it has reached. */
#ifndef INSPECT_SYSTEM_CALL_H
#define INSPECT_SYSTEM_CALL_H

#include "arch/arch.h"

#define NO_SYSTEM_CALL UINT64_MAX

struct system_call {
    uint64_t number;
    uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
};

/* Whether a thread that has been waiting in the call for any length of time can be stopped, and
 * then goes on with the same deadline and with nothing to finish. */
bool system_call_resumes_exactly(uint32_t tid, const struct system_call *call);

/* Whether the call, which has returned this, has done nothing that making it again would repeat. */
bool system_call_is_to_be_repeated(uint32_t tid, const struct system_call *call, int64_t result);

/* One call that continues a transfer. */
struct transfer_piece {
    struct system_call call;
    uint64_t size; /* what it returns if nothing cuts it short */
};

/* `done` is what the call and the pieces so far have returned, together. False if nothing is left,
 * or if the call may return less than was asked for even when nothing stops its thread. */
bool system_call_next_piece(uint32_t tid, const struct system_call *call, uint64_t done,
                            struct transfer_piece *piece);

#endif
