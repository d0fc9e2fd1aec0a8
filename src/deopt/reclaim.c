#include "deopt/reclaim.h"

#include "codemap/journal.h"
#include "deopt/scan.h"
#include "deopt/threads.h"
#include "deopt/unit.h"

static fw_status add_hold(void *context, const struct activation *found, fw_error *error)
{
    hold_vector *holds = context;
    fw_unit *unit = found->unit;
    if (!atomic_load(&unit->is_invalid))
        return FW_OK;
    if (unit->last_scan != unit->deopt->scans) {
        if (!vector_push(holds, (struct hold){.unit = unit}))
            return FAIL_MEMORY(error);
        unit->last_scan = unit->deopt->scans;
        unit->index_in_scan = holds->count - 1;
    }
    struct hold *hold = &holds->items[unit->index_in_scan];
    hold->cfa = found->cfa;
    hold->needs_poll |= !found->has_exited && !activation_is_before_its_state(found);
    return FW_OK;
}

void reclaim_replace_holds(fw_deopt_thread *thread, hold_vector holds)
{
    for (size_t i = 0; i < holds.count; i++)
        holds.items[i].unit->holder_count++;
    for (size_t i = 0; i < thread->holds.count; i++)
        thread->holds.items[i].unit->holder_count--;
    vector_deinit(&thread->holds);
    thread->holds = holds;
}

/* A scan that fails shows nothing, so the units stay. */
void reclaim_scan(fw_deopt_thread *thread)
{
    hold_vector holds = {0};
    fw_error error;
    if (!atomic_exchange(&thread->needs_scan, false))
        return;
    thread->deopt->scans++;
    if (scan_stack(thread, thread->parked_at, &(struct scan){add_hold, .context = &holds},
                   &error) != FW_OK) {
        journal_add_event("code is kept", error.message, 0, 1);
        vector_deinit(&holds);
        return;
    }
    reclaim_replace_holds(thread, holds);
    thread->scanned_epoch = thread->deopt->epoch;
}

static void unlock_and_count(fw_deopt *deopt, size_t *left)
{
    struct list free_units;
    uint64_t epoch = deopt->epoch;
    list_init(&free_units);
    if (deopt->invalid_count > 0) {
        LIST_FOR_EACH (fw_deopt_thread, thread, &deopt->threads)
            epoch = MIN(epoch, thread->scanned_epoch);
    }
    LIST_FOR_EACH (fw_unit, unit, &deopt->invalid) {
        if (unit->epoch > epoch)
            break;
        if (unit->holder_count > 0)
            continue;
        list_remove(&unit->link);
        list_add_after(free_units.previous, &unit->link);
        deopt->invalid_count--;
    }
    *left = deopt->invalid_count;
    pthread_mutex_unlock(&deopt->lock);
    units_release(&free_units);
}

void reclaim_and_unlock(fw_deopt *deopt)
{
    unlock_and_count(deopt, &(size_t){0});
}

void reclaim_note_leaving(fw_deopt_thread *thread, const fw_unit *unit, uint64_t cfa)
{
    for (size_t i = 0; i < thread->holds.count; i++) {
        const struct hold *hold = &thread->holds.items[i];
        if (hold->unit == unit && hold->cfa <= cfa) {
            atomic_store(&thread->needs_scan, true);
            thread_want(thread);
        }
    }
}

void reclaim_ask_threads(fw_deopt *deopt, bool asks_holders)
{
    LIST_FOR_EACH (fw_deopt_thread, thread, &deopt->threads) {
        if (thread->scanned_epoch == deopt->epoch && !(asks_holders && thread->holds.count > 0))
            continue;
        atomic_store(&thread->needs_scan, true);
        if (thread_want(thread))
            reclaim_scan(thread);
    }
}

size_t fw_deopt_reclaim(fw_deopt *deopt)
{
    size_t left;
    pthread_mutex_lock(&deopt->lock);
    reclaim_ask_threads(deopt, true);
    unlock_and_count(deopt, &left);
    return left;
}
