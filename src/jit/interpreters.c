#include "jit/interpreters.h"

#include <pthread.h>

#include "arch/native.h"
#include "base/error.h"
#include "base/kernel.h"
#include "codemap/registry.h"

enum { MAX_FIELD_OFFSET = 1 << 20 };

/* Set on each thread that has attached an interpreter. */
static pthread_key_t thread_key;
static bool has_thread_key;

static void vacate(struct space *space, struct interpreter_slot *slot)
{
    atomic_store(&slot->thread, SLOT_VACATED);
    atomic_fetch_sub(&space->interpreter_count, 1);
}

static struct interpreter_slot *own_slot(const struct space *space, unsigned probe)
{
    return (struct interpreter_slot *)&space
        ->interpreters[interpreter_slot(native_thread_pointer(), probe)];
}

static bool is_own(const struct interpreter_slot *slot)
{
    return atomic_load(&slot->thread) == native_thread_pointer();
}

/* NULL stands for all of the thread's. */
static void detach(struct space *space, const void *innermost)
{
    for (unsigned probe = 0; probe < MAX_SLOT_PROBES; probe++) {
        struct interpreter_slot *slot = own_slot(space, probe);
        if (is_own(slot) && (!innermost || slot->innermost == (uintptr_t)innermost))
            vacate(space, slot);
    }
}

static void detach_ending_thread(void *unused)
{
    (void)unused;
    jit_lock();
    for (const fw_jit *jit = jit_first(); jit; jit = jit->next)
        detach(jit->space, NULL);
    jit_unlock();
}

static unsigned count_own(void)
{
    unsigned count = 0;
    struct space_iterator spaces = registry_spaces();
    for (const struct space *space; (space = registry_next(&spaces));) {
        for (unsigned probe = 0; probe < MAX_SLOT_PROBES; probe++)
            count += is_own(own_slot(space, probe));
    }
    return count;
}

static fw_status attach(struct space *space, const fw_interpreter *interpreter, fw_error *error)
{
    has_thread_key = has_thread_key || pthread_key_create(&thread_key, detach_ending_thread) == 0;
    if (!has_thread_key || pthread_setspecific(thread_key, &thread_key) != 0)
        return FAIL(error, FW_ERROR_MEMORY, "no thread-specific key is left");
    detach(space, interpreter->innermost);
    if (count_own() == MAX_THREAD_INTERPRETERS)
        return FAIL(error, FW_ERROR_BUSY, "a thread can attach %d interpreters at most",
                    MAX_THREAD_INTERPRETERS);
    for (unsigned probe = 0; probe < MAX_SLOT_PROBES; probe++) {
        struct interpreter_slot *slot = own_slot(space, probe);
        if (atomic_load(&slot->thread) > SLOT_VACATED)
            continue;
        slot->innermost = (uintptr_t)interpreter->innermost;
        slot->tid = kernel_tid();
        slot->caller = (uint32_t)interpreter->caller;
        slot->pc = (uint32_t)interpreter->pc;
        slot->stack = (uint32_t)interpreter->stack;
        atomic_store(&slot->thread, native_thread_pointer());
        atomic_fetch_add(&space->interpreter_count, 1);
        return FW_OK;
    }
    return FAIL(error, FW_ERROR_BUSY, "%u interpreters are attached, and no room is left",
                atomic_load(&space->interpreter_count));
}

fw_status fw_jit_attach(fw_jit *jit, const fw_interpreter *interpreter, fw_error *error)
{
    fw_interpreter own;
    TRY(options_copy(interpreter, &own, sizeof own, error));
    if (!own.innermost)
        return FAIL(error, FW_ERROR_ARGUMENT, "the interpreter's `size` or `innermost` is not set");
    if (own.caller == own.pc || own.pc == own.stack || own.stack == own.caller ||
        MAX(own.caller, MAX(own.pc, own.stack)) > MAX_FIELD_OFFSET)
        return FAIL(error, FW_ERROR_ARGUMENT,
                    "`caller`, `pc` and `stack` are not the offsets of three fields");
    jit_lock();
    fw_status status = attach(jit->space, &own, error);
    jit_unlock();
    return status;
}

void fw_jit_detach(fw_jit *jit, const void *innermost)
{
    if (!innermost)
        return;
    jit_lock();
    detach(jit->space, innermost);
    jit_unlock();
}

static void detach_threads(struct space *space, bool keeps_own)
{
    for (size_t i = 0; i < INTERPRETER_SLOTS && atomic_load(&space->interpreter_count) > 0; i++) {
        struct interpreter_slot *slot = &space->interpreters[i];
        if (keeps_own && is_own(slot))
            slot->tid = kernel_tid();
        else if (atomic_load(&slot->thread) > SLOT_VACATED)
            vacate(space, slot);
    }
}

void interpreters_detach_all(const fw_jit *jit)
{
    detach_threads(jit->space, false);
}

void interpreters_after_fork(const fw_jit *jit)
{
    detach_threads(jit->space, true);
}

void interpreters_close(void)
{
    if (has_thread_key)
        pthread_key_delete(thread_key);
    has_thread_key = false;
}
