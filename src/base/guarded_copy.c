/* A seccomp filter may kill for any system call that a walk has not always made, and no such call
 * tells whether there is a filter. That leaves rt_sigprocmask, which can copy: SIG_BLOCK ors eight
 * bytes of memory into the thread's mask, and the next call returns the mask.
 *
 * A byte of the mask carries data only if the thread blocks none of its eight signals, since
 * unblocking one could deliver it. All other signals are blocked during the copy, so that their
 * handlers never run with a mask of arbitrary bits. They are only delayed. */
#include "base/guarded_copy.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "base/signals.h"

enum { MASK_SIZE = KERNEL_SIGSET_SIZE, FIRST_REAL_TIME_BYTE = 4 };

/* All but SIGKILL and SIGSTOP, and those that an emulator keeps for itself. 0 until it is known. */
static _Atomic uint64_t blockable_signals;

static uint64_t find_blockable_signals(void)
{
    uint64_t blockable = atomic_load_explicit(&blockable_signals, memory_order_relaxed);
    if (blockable == 0) {
        blockable = signals_mask(SIG_SETMASK, signals_mask(SIG_BLOCK, UINT64_MAX));
        atomic_store_explicit(&blockable_signals, blockable, memory_order_relaxed);
    }
    return blockable;
}

/* Bytes of the mask that follow each other. */
struct carrier {
    unsigned first, count;
};

static bool is_free(uint64_t free_signals, unsigned byte)
{
    return (uint8_t)(free_signals >> (8 * byte)) == UINT8_MAX;
}

/* The kernel reads a whole mask, which has to lie in the page of `address`. Real-time signals are
 * preferred, because programs seldom handle them. The count is 0 if there is no carrier. */
static struct carrier choose_carrier(uint64_t free_signals, uint64_t address, size_t size)
{
    size_t offset = (size_t)(address % MIN_PAGE_SIZE);
    for (unsigned i = 0; i < MASK_SIZE; i++) {
        struct carrier carrier = {(FIRST_REAL_TIME_BYTE + i) % MASK_SIZE, 0};
        if (carrier.first > offset || offset - carrier.first > MIN_PAGE_SIZE - MASK_SIZE)
            continue;
        while (carrier.count < size && carrier.first + carrier.count < MASK_SIZE &&
               is_free(free_signals, carrier.first + carrier.count))
            carrier.count++;
        if (carrier.count > 0)
            return carrier;
    }
    return (struct carrier){0, 0};
}

static uint64_t mask_without(struct carrier carrier)
{
    return ~((((uint64_t)1 << (8 * carrier.count)) - 1) << (8 * carrier.first));
}

enum copy_result copy_by_signal_mask(uint64_t address, void *buffer, size_t size)
{
    uint64_t own_mask = signals_mask(SIG_BLOCK, 0);
    uint64_t free_signals = find_blockable_signals() & ~own_mask;
    struct carrier carrier = choose_carrier(free_signals, address, size);
    if (carrier.count == 0)
        return COPY_UNAVAILABLE;
    signals_mask(SIG_SETMASK, mask_without(carrier));
    for (uint8_t *to = buffer;;) {
        uint64_t source = address - carrier.first;
        bool is_read = source != 0 && /* that would mean "no mask" */
                       KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, source, NULL, MASK_SIZE) == 0;
        address += carrier.count;
        size -= carrier.count;
        struct carrier next = choose_carrier(free_signals, address, is_read ? size : 0);
        uint64_t bytes = signals_mask(SIG_SETMASK, next.count > 0 ? mask_without(next) : own_mask);
        for (unsigned i = 0; i < carrier.count; i++)
            *to++ = (uint8_t)(bytes >> (8 * (carrier.first + i)));
        if (!is_read)
            return COPY_UNREADABLE;
        if (next.count == 0)
            return size == 0 ? COPY_DONE : COPY_UNAVAILABLE;
        carrier = next;
    }
}

enum copy_result copy_by_process_read(uint64_t address, void *buffer, size_t size)
{
    struct iovec to = {buffer, size};
    struct iovec from = {pointer_at(address), size};
    if (KERNEL(SYS_prctl, PR_GET_SECCOMP) != 0)
        return COPY_UNAVAILABLE;
    long copied = KERNEL(SYS_process_vm_readv, kernel_tid(), &to, 1, &from, 1, 0);
    if (copied == (long)size)
        return COPY_DONE;
    return copied >= 0 || copied == -EFAULT ? COPY_UNREADABLE : COPY_UNAVAILABLE;
}
