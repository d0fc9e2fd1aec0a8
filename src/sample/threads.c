#include "sample/threads.h"

#include <string.h>
#include <sys/prctl.h>

#include "base/compiler.h"
#include "base/kernel.h"

static _Atomic(struct sampled_thread *) slots;
static atomic_size_t slots_used;
static atomic_size_t first_free; /* a hint */

static SIGNAL_SAFE_TLS struct {
    _Atomic(struct sampled_thread *) slot;
    _Atomic uint32_t tid;
    _Atomic uint32_t label_version; /* odd while the label changes */
    char label[MAX_THREAD_NAME];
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
    uint32_t tid = (uint32_t)KERNEL(SYS_gettid);
    for (size_t i = 0; (thread = thread_slot_at(i)) && atomic_load(&thread->tid) != tid; i++) {
    }
    atomic_store(&self.tid, tid);
    atomic_store(&self.slot, thread);
    return thread;
}

void thread_label_set(const char *label)
{
    atomic_fetch_add(&self.label_version, 1);
    size_t size = label ? strnlen(label, MAX_THREAD_NAME) : 0;
    if (size == MAX_THREAD_NAME) { /* it is cut between two characters */
        do
            size--;
        while (size > 0 && (label[size] & 0xc0) == 0x80);
    }
    if (size > 0)
        memcpy(self.label, label, size);
    self.label[size] = 0;
    atomic_fetch_add(&self.label_version, 1);
}

uint32_t thread_label_version(void)
{
    return atomic_load_explicit(&self.label_version, memory_order_relaxed);
}

void thread_name(char name[MAX_THREAD_NAME])
{
    memcpy(name, self.label, MAX_THREAD_NAME);
    if (name[0] == 0 || thread_label_version() % 2 != 0) {
        name[0] = 0;
        KERNEL(SYS_prctl, PR_GET_NAME, name);
    }
}
