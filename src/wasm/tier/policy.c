/* What is compiled, and when. All of this runs on the guest's thread.
 *
 * A function is compiled once its calls and iterations pass the threshold. A loop gets code of its
 * own if its function goes on running in the interpreter. Code that keeps exiting is put aside, so
 * that the interpreter counts what happens now; after two such times it is made without exits. */
#include "wasm/tier/tiering.h"

enum {
    MAX_EXITS = 8,
    MAX_SPECULATIONS = 2,
    MAX_LOOP_UNITS = 24,
    FEW_CALLS = 2,
    LINGERING = 8,     /* times that loops are hot after their function has been compiled */
    MAX_MISSES = 5000, /* iterations of other loops, while waiting for one that has code */
    POLLING_FUEL = 100,
};

struct tier_history {
    struct tier_unit *loops;
    uint32_t loop_units, speculations, lingering, misses;
    bool is_waiting, is_refused;
};

static void set_entry(fw_wasm_module *module, uint32_t function, const void *entry)
{
    fw_wasm *engine = module->engine;
    module->routines[function].entry = entry;
    LIST_FOR_EACH (fw_wasm_instance, instance, &engine->instances) {
        if (instance->module == module)
            wasm_function_at(instance, function)->entry = entry ?: engine->stubs.leave;
    }
}

static void install_finished(struct tiering *tiering)
{
    for (struct tier_unit *unit; (unit = tier_take_finished(tiering));) {
        struct tier_history *history = unit->module->routines[unit->function].history;
        list_add_after(&tiering->installed, &unit->link);
        history->is_waiting = false;
        history->is_refused = !unit->entry;
        if (unit->entry && unit->loop) {
            unit->next_loop = history->loops;
            history->loops = unit;
        } else if (unit->entry) {
            set_entry(unit->module, unit->function, unit->entry);
        }
    }
}

static void note_lack_of_memory(struct tiering *tiering)
{
    if (!tiering->has_lacked_memory)
        wasm_warn(tiering->engine, "out of memory, so a function is interpreted for now");
    tiering->has_lacked_memory = true;
}

/* NULL if memory ran out. */
static struct tier_history *history_of(fw_wasm_module *module, uint32_t function)
{
    struct wasm_routine *routine = &module->routines[function];
    const char *only = module->engine->tiering->options.only;
    if (!routine->history &&
        (routine->history = arena_allocate(&module->engine->arena, sizeof *routine->history)))
        routine->history->is_refused = only && !build_is_listed(only, &module->decoded, function);
    if (!routine->history)
        note_lack_of_memory(module->engine->tiering);
    return routine->history;
}

static void request(fw_wasm_module *module, uint32_t function, uint32_t loop)
{
    struct tiering *tiering = module->engine->tiering;
    struct tier_history *history = module->routines[function].history;
    struct tier_unit *unit = malloc(sizeof *unit);
    if (!unit)
        return note_lack_of_memory(tiering);
    *unit = (struct tier_unit){
        .module = module, function, loop, .may_exit = history->speculations < MAX_SPECULATIONS};
    history->is_waiting = true;
    history->loop_units += loop != 0;
    history->misses = history->lingering = 0;
    tier_submit(tiering, unit);
    install_finished(tiering);
}

static const void *loop_entry(struct tier_history *history, uint32_t loop)
{
    for (const struct tier_unit *unit = history->loops; unit; unit = unit->next_loop) {
        if (unit->loop == loop) {
            history->misses = 0;
            return unit->entry;
        }
    }
    return NULL;
}

static bool can_enter_loops(const struct tiering *tiering, const struct tier_history *history)
{
    return !tiering->options.is_without_osr && history->loop_units < MAX_LOOP_UNITS;
}

const void *tier_heat(const fw_wasm_function *function, uint32_t loop)
{
    fw_wasm_module *module = function->instance->module;
    struct tiering *tiering = module->engine->tiering;
    struct wasm_routine *routine = function->routine;
    install_finished(tiering);
    struct tier_history *history = history_of(module, function->index);
    routine->fuel =
        history && history->is_refused ? INT32_MAX : (int32_t)tiering->options.threshold;
    if (!history || history->is_refused)
        return NULL;
    bool has_loop = loop_entry(history, loop);
    if (history->is_waiting)
        routine->fuel = MIN(routine->fuel, POLLING_FUEL);
    else if (!routine->entry &&
             (!loop || !can_enter_loops(tiering, history) || *routine->counts > FEW_CALLS))
        request(module, function->index, 0);
    else if (!loop || has_loop)
        return loop_entry(history, loop);
    else if (history->loops && history->misses++ < MAX_MISSES)
        routine->fuel = 0;
    else if (can_enter_loops(tiering, history) &&
             (!routine->entry || tiering->options.compiler.is_eager ||
              ++history->lingering >= LINGERING))
        request(module, function->index, loop);
    return loop_entry(history, loop);
}

void tier_note_exit(struct tiering *tiering, struct tier_unit *unit)
{
    struct wasm_routine *routine = &unit->module->routines[unit->function];
    if (++unit->exit_count != MAX_EXITS)
        return;
    routine->history->speculations++;
    routine->fuel = (int32_t)tiering->options.threshold;
    if (routine->entry == unit->entry)
        set_entry(unit->module, unit->function, NULL);
    for (struct tier_unit **link = &routine->history->loops; *link; link = &(*link)->next_loop) {
        if (*link == unit) {
            *link = unit->next_loop;
            break;
        }
    }
}

void tier_compile_all(fw_wasm_module *module)
{
    const struct wasm_module *decoded = &module->decoded;
    for (uint32_t i = decoded->imported[FW_WASM_FUNCTION]; i < decoded->functions.count; i++) {
        const struct tier_history *history = history_of(module, i);
        if (history && !history->is_refused)
            request(module, i, 0);
    }
}
