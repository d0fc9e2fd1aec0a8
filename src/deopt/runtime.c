#include "deopt/runtime.h"

#include "deopt/forks.h"
#include "deopt/unit.h"

enum { DEFAULT_STORAGE_LIMIT = 16 << 20 };

fw_status fw_deopt_create(fw_jit *jit, const fw_deopt_options *options, fw_deopt **deopt,
                          fw_error *error)
{
    fw_deopt_options own;
    *deopt = NULL;
    TRY(options_copy(options, &own, sizeof own, error));
    if (!jit || !own.resume || !own.fail)
        return FAIL(error, FW_ERROR_ARGUMENT, "a runtime needs an fw_jit, `resume` and `fail`");
    own.storage_limit = own.storage_limit ?: DEFAULT_STORAGE_LIMIT;
    fw_deopt *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    *made = (fw_deopt){jit, own, .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    while (own.reason_names && own.reason_names[made->named_reasons])
        made->named_reasons++;
    list_init(&made->threads);
    list_init(&made->areas);
    list_init(&made->valid);
    list_init(&made->invalid);
    if (!forks_add_runtime(made)) {
        free(made);
        return FAIL_MEMORY(error);
    }
    *deopt = made;
    return FW_OK;
}

void fw_deopt_destroy(fw_deopt *deopt)
{
    if (!deopt)
        return;
    forks_remove_runtime(deopt);
    units_release(&deopt->invalid);
    units_release(&deopt->valid);
    pthread_mutex_destroy(&deopt->lock);
    pthread_cond_destroy(&deopt->changed);
    free(deopt);
}

const void *fw_deopt_stub(fw_stub stub)
{
    return stub == FW_STUB_EXIT   ? (const void *)deopt_exit_stub
           : stub == FW_STUB_POLL ? (const void *)deopt_poll_stub
           : stub == FW_STUB_LLVM ? (const void *)deopt_llvm_stub
                                  : NULL;
}

uint64_t fw_deopt_exit_count(const fw_deopt *deopt, unsigned reason)
{
    return reason < FW_REASON_COUNT ? atomic_load(&deopt->counts[reason]) : 0;
}
