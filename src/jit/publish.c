#include "jit/publish.h"

#include "arch/native.h"
#include "base/error.h"
#include "base/kernel.h"
#include "codemap/journal.h"
#include "jit/code_writer.h"
#include "jit/exceptions.h"
#include "jit/gdb.h"
#include "jit/index.h"
#include "jit/memory.h"
#include "jit/perf.h"

enum { MAX_KEPT_SCRATCH = 64 << 10 };

static fw_status tell_tools(fw_jit *jit, fw_code *batch, fw_error *error)
{
    if (jit->tools & FW_JIT_GDB)
        TRY(gdb_add(jit, batch, error));
    fw_status status = perf_add(jit, batch, jit->tools, error);
    if (status != FW_OK && (jit->tools & FW_JIT_GDB))
        gdb_remove(jit, batch);
    return status;
}

static void note_in_journal(const char *kind, const fw_code *batch)
{
    if (batch->count > 0)
        journal_add_event(kind, function_name(batch->functions), batch->functions->start,
                          batch->count);
}

static fw_status add_batch(fw_jit *jit, fw_code *batch, fw_error *error)
{
    TRY(index_add(jit, batch, error));
    fw_status status = exceptions_add(jit, batch, error);
    if (status == FW_OK && UNLIKELY(jit->tools)) {
        status = tell_tools(jit, batch, error);
        if (status != FW_OK)
            exceptions_remove(jit, batch);
    }
    if (status != FW_OK)
        index_remove(jit, batch);
    return status;
}

static fw_status place_batch(fw_jit *jit, fw_code **code, fw_error *error)
{
    fw_code *batch = ranges_take(&jit->heap, jit->batch.size, HEAP_GRANULE);
    if (!batch)
        return index_fail_full(error);
    memcpy(batch, jit->batch.data, jit->batch.size);
    fw_status status = add_batch(jit, batch, error);
    if (status != FW_OK) {
        ranges_give_back(&jit->heap, batch);
        return status;
    }
    note_in_journal("published", batch);
    if (code)
        *code = batch;
    return FW_OK;
}

fw_status jit_publish(fw_jit *jit, const fw_function *functions, size_t count,
                      const struct batch_extras *extras, fw_code **code, fw_error *error)
{
    if (code)
        *code = NULL;
    jit_lock();
    fw_status status = batch_compose(jit, functions, count, extras, error);
    if (status == FW_OK && UNLIKELY(!exceptions_can_add(jit, (fw_code *)jit->batch.data))) {
        exceptions_find_unwinders();
        status = batch_compose(jit, functions, count, extras, error);
    }
    if (status == FW_OK)
        status = place_batch(jit, code, error);
    if (UNLIKELY(MAX(jit->batch.capacity, jit->scratch.capacity) > MAX_KEPT_SCRATCH))
        batch_free_scratch(jit);
    jit_unlock();
    return status;
}

/* Flushing faults on a page that cannot be read. */
static void synchronize_own_code(fw_jit *jit, const fw_function *function)
{
    struct bytes code = {function->code, function->code_size};
    if (code.size > 0 && !memory_is_allocation(jit, code.data) && kernel_bytes_are_readable(code))
        code_synchronize(code.data, code.size);
}

fw_status fw_jit_publish(fw_jit *jit, const fw_function *functions, size_t count, fw_code **code,
                         fw_error *error)
{
    TRY(jit_publish(jit, functions, count, &(struct batch_extras){0}, code, error));
    for (size_t i = 0; NATIVE_NEEDS_CODE_FLUSH && i < count; i++)
        synchronize_own_code(jit, (const void *)((const char *)functions + i * functions->size));
    return FW_OK;
}

static fw_status retire(fw_jit *jit, fw_code *batch, void *context)
{
    (void)context;
    note_in_journal("retired", batch);
    exceptions_remove(jit, batch);
    if (UNLIKELY(jit->gdb_groups.count > 0))
        gdb_remove(jit, batch);
    index_remove(jit, batch);
    ranges_give_back(&jit->heap, batch);
    return FW_OK;
}

void fw_jit_retire(fw_jit *jit, fw_code *code)
{
    if (!code)
        return;
    ranges_prefetch(&jit->heap, code);
    jit_lock();
    retire(jit, code, NULL);
    jit_unlock();
}

void jit_retire_all(fw_jit *jit)
{
    gdb_remove_all(jit);
    index_visit(jit, retire, NULL);
}
