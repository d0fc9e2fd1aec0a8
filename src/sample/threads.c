#include "sample/threads.h"

#include <string.h>

#include "base/compiler.h"
#include "base/kernel.h"

static _Atomic(struct sampled_thread *) slots;
static atomic_size_t slots_used;
static atomic_size_t first_free; /* a hint */

static SIGNAL_SAFE_TLS struct {
    _Atomic(struct sampled_thread *) slot;
    _Atomic uint32_t tid;
} self;

static struct sampled_thread *all_slots(void)
{
    struct sampled_thread *known = atomic_load(&slots);
    if (known)
        return known;
    struct sampled_thread *made = kernel_allocate(MAX_THREADS * sizeof *made);
    if (!made || atomic_compare_exchange_strong(&slots, &known, made))
        return made;
    kernel_unmap(made, MAX_THREADS * sizeof *made);
    return known;
}

static void raise_to(atomic_size_t *number, size_t least)
{
    size_t seen = atomic_load(number);
    while (seen < least && !atomic_compare_exchange_weak(number, &seen, least)) {
    }
}

struct sampled_thread *thread_slot_take(void)
{
    struct sampled_thread *all = all_slots();
    size_t first = atomic_load(&first_free);
    for (size_t i = 0; all && i < MAX_THREADS; i++) {
        size_t index = (first + i) % MAX_THREADS;
        struct sampled_thread *thread = &all[index];
        if (atomic_load(&thread->is_taken) || atomic_exchange(&thread->is_taken, true))
            continue;
        atomic_compare_exchange_strong(&first_free, &first, index + 1);
        raise_to(&slots_used, index + 1);
        const size_t kept = offsetof(struct sampled_thread, clocks);
        memset((char *)thread + kept, 0, sizeof *thread - kept);
        return thread;
    }
    return NULL;
}

void thread_slot_release(struct sampled_thread *thread)
{
    size_t index = (size_t)(thread - atomic_load(&slots));
    atomic_store(&thread->tid, 0);
    atomic_store(&thread->is_taken, false);
    size_t seen = atomic_load(&first_free);
    while (seen > index && !atomic_compare_exchange_weak(&first_free, &seen, index)) {
    }
}

struct sampled_thread *thread_slot_at(size_t index)
{
    return index < atomic_load(&slots_used) ? atomic_load(&slots) + index : NULL;
}

void thread_slot_set_current(struct sampled_thread *thread)
{
    atomic_store(&self.tid, thread ? atomic_load(&thread->tid) : 0);
    atomic_store(&self.slot, thread);
}

struct sampled_thread *thread_slot_current(void)
{
    struct sampled_thread *thread = atomic_load_explicit(&self.slot, memory_order_relaxed);
    if (LIKELY(thread && atomic_load(&thread->tid) == atomic_load(&self.tid)))
        return thread;

    /* Another thread may have attached this one. */
    uint32_t tid = kernel_tid();
    for (size_t i = 0; (thread = thread_slot_at(i)) && atomic_load(&thread->tid) != tid; i++) {
    }
    atomic_store(&self.tid, tid);
    atomic_store(&self.slot, thread);
    return thread;
}
