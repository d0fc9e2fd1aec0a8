/* What the stubs call. */
#include <inttypes.h>

#include "codemap/journal.h"
#include "deopt/rebuild.h"
#include "deopt/reclaim.h"
#include "deopt/threads.h"
#include "jit/batch.h"

enum { STATES_OWN_REASON = -1 };

/* The compiled frame that has called a stub. */
struct site {
    struct machine *machine;
    struct generated function;
    fw_unit *unit;
    fw_deopt_thread *thread; /* or NULL */
};

/* Without a unit there is no client to tell, and no code to return to. */
static ALWAYS_INLINE void find_site(struct machine *machine, struct site *site)
{
    site->machine = machine;
    site->unit = generated_find(machine_pc(machine) - 1, &site->function)
                     ? unit_of_function(&site->function.function)
                     : NULL;
    if (UNLIKELY(!site->unit)) {
        journal_add_event("deoptimized", "a stub was called by code that is in no unit",
                          machine_pc(machine), 1);
        __builtin_trap();
    }
    site->thread = thread_attached_to(site->unit->deopt);
}

static const char *name_of(const struct site *site)
{
    return function_name(space_at(site->function.space, site->function.offset));
}

static NOINLINE void fail(const struct site *site, fw_exit *exit, fw_status status, fw_error *error)
{
    error_prefix(error, "function \"%.200s\"", name_of(site));
    site->unit->deopt->options.fail(site->thread ? site->thread->options.context : NULL, exit,
                                    status, error);
    machine_return(site->machine, &exit->result);
}

static NOINLINE void leave_without_state(const struct site *site)
{
    fw_unit *unit = site->unit;
    uint64_t at = machine_pc(site->machine) - unit->base;
    struct layout layout;
    fw_error error;
    if (layout_at(&site->function, machine_pc(site->machine), &layout))
        __builtin_trap();
    fw_exit exit = {.return_address = pointer_at(layout_return_address(&layout, site->machine))};
    exit_begin(&exit, unit, unit->table.states.count, FW_REASON_NO_STATE, name_of(site));
    error_set(&error, at, "the exit at 0x%" PRIx64 " has no state with a frame", at);
    fail(site, &exit, FW_ERROR_ARGUMENT, &error);
    layout_leave(&layout, site->machine);
}

static void interpret(const struct site *site, const struct state_head *state, fw_exit *exit)
{
    struct machine *machine = site->machine;
    uint64_t end = layout_cfa(state->layout, machine) + state->layout->argument_size;
    struct source source = {machine, machine_sp(machine), end - machine_sp(machine)};
    struct rebuilt *block;
    fw_error error;
    fw_status status = site->thread ? rebuild(site->thread, state, source, exit, &block, &error)
                                    : FAIL(&error, FW_ERROR_ARGUMENT, "the thread is not attached");
    if (UNLIKELY(status != FW_OK)) {
        fail(site, exit, status, &error);
        return;
    }
    fw_exit_end ending =
        site->unit->deopt->options.resume(site->thread->options.context, &block->exit);
    machine_return(machine, &block->exit.result);
    storage_end(block, ending);
}

/* The caller's registers are read only at the end, because a collector may change them. */
static bool leave(const struct site *site, int reason)
{
    fw_unit *unit = site->unit;
    ptrdiff_t number = state_table_find(&unit->table, machine_pc(site->machine) - unit->base);
    struct state_head state =
        number < 0 ? (struct state_head){0} : state_head_of(&unit->table, (size_t)number);
    if (LIKELY(state.frame_count > 0)) {
        fw_exit exit = {.return_address =
                            pointer_at(layout_return_address(state.layout, site->machine))};
        exit_begin(&exit, unit, (size_t)number, reason < 0 ? state.reason : (unsigned)reason,
                   name_of(site));
        interpret(site, &state, &exit);
        layout_leave(state.layout, site->machine);
    } else {
        leave_without_state(site);
    }
    if (site->thread && atomic_load_explicit(&unit->is_invalid, memory_order_relaxed))
        reclaim_note_leaving(site->thread, unit, site->machine->leaving.sp + MACHINE_RETURN_SIZE);
    return true;
}

bool deopt_take_exit(struct machine *machine)
{
    struct site site;
    find_site(machine, &site);
    return leave(&site, STATES_OWN_REASON);
}

bool deopt_take_llvm(struct machine *machine)
{
    struct site site;
    find_site(machine, &site);
    return leave(&site, (uint8_t)machine->general[MACHINE_FIRST_ARGUMENT]);
}

bool deopt_take_poll(struct machine *machine)
{
    struct site site;
    find_site(machine, &site);
    if (site.thread)
        thread_pause(site.thread, machine);
    return atomic_load(&site.unit->is_invalid) && leave(&site, FW_REASON_INVALIDATED);
}

bool deopt_take_call(struct machine *machine)
{
    machine_user *function = (machine_user *)pointer_at(machine->general[MACHINE_SECOND_ARGUMENT]);
    function(pointer_at(machine->general[MACHINE_FIRST_ARGUMENT]), machine);
    return false;
}
