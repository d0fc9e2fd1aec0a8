#include "crash/turn.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/kernel.h"

enum { POLL_INTERVAL = 100 * NS_PER_MS, MAX_TURNS_AWAITED = 1 << 16 };

#define GRACE (5 * (uint64_t)NS_PER_SECOND)

static _Atomic uint32_t owner, number;
static _Atomic uint64_t lease_end;
static atomic_bool is_kept;

static bool has_expired(void)
{
    return clock_now(CLOCK_MONOTONIC) > atomic_load(&lease_end);
}

uint32_t turn_number(void)
{
    return atomic_load(&number);
}

void turn_await(uint32_t awaited)
{
    while (turn_number() == awaited && atomic_load(&owner) != 0 && !has_expired())
        kernel_wait(&number, awaited, POLL_INTERVAL);
}

void turn_extend(uint64_t time)
{
    atomic_store(&lease_end, time + GRACE);
}

/* After a fork, the owner is a thread of the parent. */
static bool is_vacant(uint32_t holder)
{
    return holder == 0 || (atomic_load(&is_kept) && has_expired()) ||
           KERNEL(SYS_tgkill, kernel_pid(), holder, 0) == -ESRCH;
}

bool turn_take(void)
{
    for (unsigned i = 0; i < MAX_TURNS_AWAITED; i++) {
        uint32_t present = turn_number();
        uint32_t holder = atomic_load(&owner);
        if (is_vacant(holder)) {
            turn_extend(clock_now(CLOCK_MONOTONIC));
            atomic_store(&is_kept, false);
            if (atomic_compare_exchange_strong(&owner, &holder, kernel_tid()))
                return true;
        } else if (holder == kernel_tid() || has_expired()) {
            break;
        } else {
            turn_await(present);
        }
    }
    return false;
}

void turn_end(void)
{
    atomic_fetch_add(&number, 1);
    atomic_store(&owner, 0);
    kernel_wake_all(&number);
}

void turn_keep(void)
{
    turn_extend(clock_now(CLOCK_MONOTONIC));
    atomic_store(&is_kept, true);
}
