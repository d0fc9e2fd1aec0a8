/* Makes a unit's activations leave. reclaim.h says how it then ends. */
#include "codemap/journal.h"
#include "deopt/area.h"
#include "deopt/reclaim.h"
#include "deopt/unit.h"
#include "jit/batch.h"

/* All the calls in [first, end) at one instant, which also swaps each page only once. */
static fw_status patch_calls(const fw_unit *unit, const struct call_entry *first,
                             const struct call_entry *end, fw_error *error)
{
    while (first < end && first->pad == 0)
        first++;
    while (first < end && end[-1].pad == 0)
        end--;
    if (first == end)
        return FW_OK;
    void *start = pointer_at(unit->base + first->at);
    size_t size = end[-1].at - first->at + sizeof machine_nop;
    uint8_t *copy = malloc(size);
    if (!copy)
        return FAIL_MEMORY(error);
    memcpy(copy, start, size);
    for (const struct call_entry *call = first; call < end; call++) {
        if (call->pad != 0)
            machine_jump((int64_t)call->pad - call->at, copy + (call->at - first->at));
    }
    fw_status status = fw_jit_patch(unit->deopt->jit, start, copy, size, error);
    free(copy);
    return status;
}

static fw_status patch(const fw_unit *unit, fw_error *error)
{
    const struct call_entry *calls = unit->table.calls.items;
    for (size_t i = 0, first = 0, end; first < unit->table.calls.count; i++, first = end) {
        uint64_t limit = function_end(&unit->code->functions[i]);
        for (end = first; end < unit->table.calls.count && unit->base + calls[end].at <= limit;)
            end++;
        TRY(patch_calls(unit, calls + first, calls + end, error));
    }
    return FW_OK;
}

static fw_status invalidate(fw_unit *unit, fw_error *error)
{
    fw_deopt *deopt = unit->deopt;
    TRY(patch(unit, error));
    atomic_store(&unit->is_invalid, true);
    unit->epoch = ++deopt->epoch;
    list_remove(&unit->link);
    list_add_after(deopt->invalid.previous, &unit->link);
    deopt->invalid_count++;
    bool has_function = unit->code && unit->code->count > 0;
    journal_add_event("invalidated",
                      has_function ? function_name(unit->code->functions) : unit->name, unit->base,
                      1);
    areas_interrupt(deopt, unit);
    reclaim_ask_threads(deopt, false);
    return FW_OK;
}

fw_status fw_unit_invalidate(fw_unit *unit, fw_error *error)
{
    fw_deopt *deopt = unit->deopt;
    pthread_mutex_lock(&deopt->lock);
    fw_status status = atomic_load(&unit->is_invalid) ? FW_OK : invalidate(unit, error);
    reclaim_and_unlock(deopt);
    return status;
}
