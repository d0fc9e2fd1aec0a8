#include "sample/threads.h"

#include <string.h>

#include "base/compiler.h"
#include "base/kernel.h"
#include "base/pool.h"

static struct pool slots;

static SIGNAL_SAFE_TLS struct {
    _Atomic(struct sampled_thread *) slot;
    _Atomic uint32_t tid;
} self;

struct sampled_thread *thread_slot_take(void)
{
    uint32_t index;
    struct sampled_thread *thread = pool_take(&slots, sizeof *thread, &index);
    if (!thread)
        return NULL;
    const size_t kept = offsetof(struct sampled_thread, index);
    memset((char *)thread + kept, 0, sizeof *thread - kept);
    thread->index = index;
    return thread;
}

void thread_slot_release(struct sampled_thread *thread)
{
    atomic_store(&thread->tid, 0);
    pool_release(&slots, thread->index);
}

void thread_slots_release_all(void)
{
    struct sampled_thread *thread;
    for (uint32_t i = 0; (thread = thread_slot_at(i)); i++) {
        if (pool_is_taken(&slots, i)) {
            atomic_store(&thread->tid, 0);
            pool_release(&slots, i);
        }
    }
}

struct sampled_thread *thread_slot_at(size_t index)
{
    return pool_at(&slots, sizeof(struct sampled_thread), index);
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
