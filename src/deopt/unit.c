#include "deopt/unit.h"

#include "deopt/check.h"
#include "jit/batch.h"
#include "loader/link.h"

fw_unit *unit_create(fw_deopt *deopt, void *context)
{
    fw_unit *unit = malloc(sizeof *unit);
    if (unit)
        *unit = (fw_unit){deopt, .context = context};
    return unit;
}

static void destroy(fw_unit *unit)
{
    if (unit->object)
        object_discard(unit->object);
    else
        fw_jit_retire(unit->deopt->jit, unit->code);
    state_table_deinit(&unit->table);
    free((void *)unit->counts);
    free(unit->name);
    free(unit);
}

/* A walk that copies a function's record has no use for this field. */
static UNSANITIZED void mark_functions(fw_unit *unit)
{
    for (uint32_t i = 0; unit->code && i < unit->code->count; i++)
        unit->code->functions[i].unit = (uintptr_t)unit;
}

fw_status unit_take_states(fw_unit *unit, const fw_states *states, const fw_function *functions,
                           size_t count, fw_error *error)
{
    TRY(check_states(unit, states ?: &(fw_states){0}, functions, count, error));
    unit->counts = calloc(unit->table.states.count + 1, sizeof *unit->counts);
    if (!unit->counts)
        return FAIL_MEMORY(error);
    mark_functions(unit);
    pthread_mutex_lock(&unit->deopt->lock);
    list_add_after(&unit->deopt->valid, &unit->link);
    unit->holder_count = 1;
    pthread_mutex_unlock(&unit->deopt->lock);
    return FW_OK;
}

fw_status unit_finish(fw_unit *unit, fw_status status, fw_unit **finished)
{
    *finished = status == FW_OK ? unit : NULL;
    if (status != FW_OK && unit)
        destroy(unit);
    if (status != FW_OK)
        return status;
    pthread_mutex_lock(&unit->deopt->lock);
    unit->holder_count--;
    pthread_mutex_unlock(&unit->deopt->lock);
    return FW_OK;
}

void units_release(struct list *units)
{
    LIST_FOR_EACH (fw_unit, unit, units) {
        void (*release)(void *) = unit->deopt->options.release;
        void *context = unit->context;
        destroy(unit);
        if (release)
            release(context);
    }
}

static fw_status publish(fw_unit *unit, const fw_function *functions, size_t count,
                         const fw_states *states, fw_error *error)
{
    if (count == 0)
        return FAIL(error, FW_ERROR_ARGUMENT, "a unit needs a function");
    TRY(fw_jit_publish(unit->deopt->jit, functions, count, &unit->code, error));
    unit->base = (uintptr_t)functions->code;
    fw_status status = unit_take_states(unit, states, functions, count, error);
    if (status == FW_ERROR_ARGUMENT)
        error_prefix(error, "function \"%.200s\"", functions->name);
    return status;
}

fw_status fw_deopt_publish(fw_deopt *deopt, const fw_function *functions, size_t count,
                           const fw_states *states, void *context, fw_unit **unit, fw_error *error)
{
    fw_unit *made = unit_create(deopt, context);
    return unit_finish(
        made, made ? publish(made, functions, count, states, error) : FAIL_MEMORY(error), unit);
}

fw_status fw_deopt_publish_kernel(fw_deopt *deopt, const char *name, const fw_states *states,
                                  void *context, fw_unit **unit, fw_error *error)
{
    fw_unit *made = unit_create(deopt, context);
    fw_status status = !name ? FAIL(error, FW_ERROR_ARGUMENT, "a kernel needs a name")
                       : made && (made->name = strdup(name))
                           ? unit_take_states(made, states, NULL, 0, error)
                           : FAIL_MEMORY(error);
    if (name && status == FW_ERROR_ARGUMENT)
        error_prefix(error, "kernel \"%.200s\"", name);
    return unit_finish(made, status, unit);
}

const fw_object *fw_unit_object(const fw_unit *unit)
{
    return unit->object;
}

uint64_t fw_unit_exit_count(const fw_unit *unit, size_t number)
{
    return number < unit->table.states.count ? atomic_load(&unit->counts[number]) : 0;
}
