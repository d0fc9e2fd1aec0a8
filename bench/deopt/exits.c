/* Prints lines of a name and its figures, which run.py explains. Times are in nanoseconds. */
#include <time.h>

#include "deopt/runtime.h"
#include "random.h"
#include "work_in_c.h"

enum { ROUNDS = 31, SLOTS = 48, EXITS = 20 };

void throw_through_three_frames(void);

static uint64_t seed = 1;
static const void *code;
static uint32_t guard_fails;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double time_of(void (*function)(void), int calls)
{
    double start = now();
    for (int i = 0; i < calls; i++)
        function();
    return (now() - start) / calls;
}

static fw_exit_end resume(void *context, fw_exit *exit)
{
    return exit->return_address ? FW_EXIT_DONE : finish_item(context, exit);
}

/* Of ten values, five are in slots, three in registers, one is constant and one dead. */
static void add_value(uint64_t *state)
{
    fw_type type = (fw_type)random_below(state, FW_TYPE_REFERENCE + 1);
    uint32_t kind = random_below(state, 10);
    uint32_t number = random_below(state, 1000);
    if (kind < 5)
        fw_states_slot(e->states, type, e->base, slot_at(e, (int)number % SLOTS));
    else if (kind < 8)
        fw_states_register(e->states, type,
                           type_is_float(type) ? VECTOR + number % 16 : preserved[number % 6]);
    else if (kind < 9)
        fw_states_constant(e->states, FW_TYPE_I32, number);
    else
        fw_states_dead(e->states, type);
}

/* Its guard leads to the last exit. With `shares`, all exits are inlined at the same place. */
static fw_unit *make_function(uint32_t values, int exits, bool shares)
{
    fw_unit *unit;
    emitter_begin(e, UINT32_MAX, 8 * SLOTS, FROM_SP);
    size_t guard = emit_branch_if_set(e, &guard_fails);
    emit_return(e);
    for (int i = 0; i < exits; i++) {
        uint64_t outer_seed = 1;
        land_here(guard);
        emit_stub(e, FW_STUB_EXIT, 1);
        for (uint32_t frame = 0; frame < 3; frame++) {
            uint64_t *state = shares && frame < 2 ? &outer_seed : &seed;
            fw_states_frame(e->states, (uintptr_t)&seed + frame, random_below(state, 500));
            for (uint32_t j = frame; j < values; j += 3)
                add_value(state);
        }
    }
    code = publish(&unit);
    return unit;
}

static void call_compiled(void)
{
    call_code(code, 0);
}

static double time_of_items(fw_unit *kernel, size_t items)
{
    fw_area *area = begin_job(items, 1024, 1);
    double start = now();
    run_job(area, kernel, launch_in_c);
    double time = now() - start;
    end_job(area);
    return time / (double)items;
}

static size_t state_table_size(const struct state_table *table)
{
    return table->bytes.size + table->states.count * sizeof(uint32_t) +
           table->calls.count * sizeof(struct call_entry) +
           table->layouts.count * sizeof(struct layout) + table->names.count * sizeof(uint64_t);
}

int main(void)
{
    start_runtime((fw_deopt_options){.resume = resume});
    for (int shares = 0; shares < 2; shares++)
        printf("%s %f\n", shares ? "shared" : "distinct",
               (double)state_table_size(&make_function(16, EXITS, shares)->table) / (16 * EXITS));
    guard_fails = 1;
    for (int i = 0; i < ROUNDS; i++)
        printf("exit %f %f\n", time_of(call_compiled, 20000),
               time_of(throw_through_three_frames, 2000));
    const void *sized[2];
    for (int i = 0; i < 2; i++) {
        make_function(i ? 1600 : 160, 1, false);
        sized[i] = code;
    }
    for (int i = 0; i < 2 * ROUNDS; i++) {
        code = sized[!(i % 2)];
        printf(i % 2 ? " %f\n" : "values %f", time_of(call_compiled, 1000) / (i % 2 ? 160 : 1600));
    }
    fw_unit *kernel = publish_work();
    for (int i = 0; i < 7; i++)
        printf("items %f %f\n", time_of_items(kernel, 1000000), time_of_items(kernel, 100000));
    stop_runtime();
    return 0;
}
