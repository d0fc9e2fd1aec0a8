/* Eager exits, one behaviour at a time: exits [NAME] */
#include <setjmp.h>

#include "heap.h"

static unsigned argument(unsigned index)
{
    return argument_registers[index];
}

/* f(n) exits at once, with n and `padding` dead values. */
static void *make_exiting(unsigned padding)
{
    emitter_begin(e, UINT32_MAX, 16, FROM_SP);
    for (unsigned i = 0; i < COUNT(preserved) && preserved[i] < VECTOR; i++)
        emit_set(e, preserved[i], 0xbad);
    emit_stub(e, FW_STUB_EXIT, 1);
    fw_states_frame(e->states, 1, 0);
    fw_states_register(e->states, FW_TYPE_I64, argument(0));
    while (padding-- > 0)
        fw_states_dead(e->states, FW_TYPE_I64);
    return publish(NULL);
}

/* ---- The failure that the design rules out ---- */

typedef double nine_values(int32_t, float, int64_t, double, void *, int32_t, double, int64_t,
                           float);

static fw_exit_end add_nine(void *context, fw_exit *exit)
{
    (void)context;
    const fw_value *v = exit->frames[0].values;
    volatile double locals[64];
    for (size_t i = 0; i < COUNT(locals); i++)
        locals[i] = 0;
    exit->result.vector[0].f64 = v[0].i32 + (double)v[1].f32 + (double)v[2].i64 + v[3].f64 +
                                 *(int *)v[4].reference + v[5].i32 + v[6].f64 + (double)v[7].i64 +
                                 v[8].f32;
    return FW_EXIT_DONE;
}

static volatile long sources[] = {101, 102, 103, 104, 105, 106};
static volatile double fractions[] = {0.5, 0.25};

/* The compiler keeps what lives across the call in preserved registers. */
CALLS_CODE void enter_from_c(nine_values *kernel)
{
    long a = sources[0], b = sources[1], c = sources[2], d = sources[3], f = sources[4],
         g = sources[5];
    double x = fractions[0], y = fractions[1];
    int five = 5;
    EXPECT(kernel(1, 2, 3, 4, &five, 6, 7, 8, 9) == 45);
    EXPECT(a == 101 && b == 102 && c == 103 && d == 104 && f == 105 && g == 106 && x == 0.5 &&
           y == 0.25);
}

static void nine_mixed_values_under_a_c_entry_stub(void)
{
    static const fw_type types[] = {FW_TYPE_I32, FW_TYPE_F32,       FW_TYPE_I64,
                                    FW_TYPE_F64, FW_TYPE_REFERENCE, FW_TYPE_I32,
                                    FW_TYPE_F64, FW_TYPE_I64,       FW_TYPE_F32};
    start_runtime((fw_deopt_options){.resume = add_nine});
    emitter_begin(e, UINT32_MAX, 8 * COUNT(types), FROM_SP);
    for (unsigned i = 0, integers = 0, floats = 0; i < COUNT(types); i++) {
        bool is_float = types[i] == FW_TYPE_F32 || types[i] == FW_TYPE_F64;
        emit_store(e, is_float ? VECTOR + floats++ : argument(integers++), SP, 8 * (int)i);
    }
    emit_set(e, SCRATCH, 0xbad);
    for (unsigned i = 0; i < COUNT(preserved); i++)
        (preserved[i] < VECTOR ? emit_move : emit_to_vector)(e, preserved[i], SCRATCH);
    emit_stub(e, FW_STUB_EXIT, 1);
    fw_states_frame(e->states, 1, 0);
    for (unsigned i = 0; i < COUNT(types); i++)
        fw_states_slot(e->states, types[i], SP, 8 * (ptrdiff_t)i);
    enter_from_c((nine_values *)publish(NULL));
    stop_runtime();
}

/* ---- Results ---- */

typedef float four_floats __attribute__((vector_size(16)));

static fw_exit_end give_wide_result(void *context, fw_exit *exit)
{
    (void)context;
    exit->result.is_extended = exit->frames[0].values[0].i64 == 0;
    if (exit->result.is_extended)
        exit->result.vector[0].extended = 1 + 0x1p-60L;
    else
        memcpy(exit->result.vector[0].bytes, &(four_floats){1, 2, 3, 4}, sizeof(four_floats));
    return FW_EXIT_DONE;
}

CALLS_CODE void a_result_may_be_a_long_double_or_a_whole_vector(void)
{
    start_runtime((fw_deopt_options){.resume = give_wide_result});
    void *code = make_exiting(0);
    for (int i = 0; i < 20; i++) { /* more than the x87 stack holds */
        EXPECT(((long double (*)(long))code)(0) == 1 + 0x1p-60L);
        EXPECT(((four_floats(*)(long))code)(1)[3] == 4);
    }
    stop_runtime();
}

/* ---- Nesting, and room ---- */

static const void *recursive;
static fw_status failure_status;
static fw_error failure;
static jmp_buf landing;

static fw_exit_end sum_down(void *context, fw_exit *exit)
{
    (void)context;
    const fw_value *n = &exit->frames[0].values[0];
    if (n->i64 < 0)
        longjmp(landing, 1);
    uint64_t rest = n->i64 > 0 ? call_code(recursive, n->bits - 1) : 0;
    exit->result.integer[0] = n->bits + rest;
    return FW_EXIT_DONE;
}

static void note_failure(void *context, fw_exit *exit, fw_status status, const fw_error *error)
{
    (void)context;
    EXPECT(exit->frame_count == 0);
    failure_status = status;
    failure = *error;
    exit->result.integer[0] = 1000000;
}

static void exits_nest_and_recurse(void)
{
    start_runtime((fw_deopt_options){.resume = sum_down});
    recursive = make_exiting(3);
    EXPECT(call_code(recursive, 1000) == 500500);
    EXPECT(fw_deopt_exit_count(deopt, 1) == 1001);
    stop_runtime();
}

static void no_room_is_an_error_and_the_outer_frames_are_whole(void)
{
    start_runtime((fw_deopt_options){.resume = sum_down, note_failure, .storage_limit = 50000});
    recursive = make_exiting(1000);
    EXPECT(call_code(recursive, 10) == 10 + 9 + 8 + 1000000);
    EXPECT(failure_status == FW_ERROR_MEMORY && strstr(failure.message, "\"compiled\": no room"));
    EXPECT(call_code(recursive, 2) == 3);
    stop_runtime();
}

CALLS_CODE void jump_out_at_each_depth(unsigned depth) /* NOLINT(misc-no-recursion) */
{
    if (setjmp(landing) == 0)
        call_code(recursive, (uint64_t)-1);
    if (depth > 0)
        jump_out_at_each_depth(depth - 1);
    __asm__ volatile("");
}

static void frames_that_a_longjmp_has_left_take_no_room(void)
{
    start_runtime((fw_deopt_options){.resume = sum_down, .storage_limit = 50000});
    recursive = make_exiting(1000);
    jump_out_at_each_depth(100);
    stop_runtime();
}

static fw_exit *kept;

static fw_exit_end keep(void *context, fw_exit *exit)
{
    (void)context;
    static const void *first_depth;
    first_depth = first_depth ?: __builtin_frame_address(0);
    EXPECT(first_depth == __builtin_frame_address(0));
    EXPECT((uintptr_t)exit->return_address - (uintptr_t)call_code < 256);
    kept = exit;
    return FW_EXIT_KEEP;
}

/* As a loop that is entered from the interpreter's frames, which end only afterwards. */
static void a_million_exits_to_a_waiting_interpreter_take_constant_room(void)
{
    start_runtime((fw_deopt_options){.resume = keep, .storage_limit = 2000});
    const void *code = make_exiting(15);
    fw_exit *current = NULL;
    for (int i = 0; i < 1000000; i++) {
        call_code(code, current ? current->frames[0].values[0].bits + 1 : 1);
        fw_exit_release(current);
        current = kept;
    }
    EXPECT(current->frames[0].values[0].i64 == 1000000 && current->count == 1000000);
    stop_runtime();
}

static void mistakes_that_only_show_at_the_exit_are_handed_to_the_client(void)
{
    start_runtime((fw_deopt_options){.resume = sum_down, .fail = note_failure});
    emitter_begin(e, 0, 16, FROM_SP);
    emit_call(e, fw_deopt_stub(FW_STUB_EXIT));
    EXPECT(call_code(publish(NULL), 0) == 1000000 && strstr(failure.message, "has no state"));

    emitter_begin(e, 0, 16, FROM_FP_WITH_ALLOCA);
    emit_stub(e, FW_STUB_EXIT, 1);
    fw_states_frame(e->states, 1, 0);
    fw_states_slot(e->states, FW_TYPE_I64, FP, -4096);
    EXPECT(call_code(publish(NULL), 0) == 1000000 && strstr(failure.message, "outside its frame"));

    const void *code = make_exiting(0);
    fw_deopt_detach(self);
    EXPECT(call_code(code, 0) == 1000000 && strstr(failure.message, "not attached"));
    attach();
    stop_runtime();
}

/* ---- Objects and references ---- */

static void *allocate_moving(void *context, const fw_exit_object *object)
{
    (void)context;
    collect();
    return object->shape != 0 ? new_cell(0) : NULL;
}

static void fill_moving(void *context, const fw_exit_object *object)
{
    (void)context;
    collect();
    struct cell *cell = object->reference;
    cell->number = object->shape + object->fields[0].bits;
    cell->links[0] = object->fields[1].reference;
    cell->links[1] = object->fields[2].reference;
}

static fw_exit_end check_objects(void *context, fw_exit *exit)
{
    (void)context;
    collect();
    const fw_value *outer = exit->frames[0].values;
    const fw_value *inner = exit->frames[1].values;
    const struct cell *first = outer[0].reference;
    const struct cell *second = inner[1].reference;
    EXPECT(number_in(first) == 101 && number_in(second) == 202 && inner[0].reference == first);
    EXPECT(first->links[0] == second && second->links[0] == first && second->links[1] == second);
    EXPECT(number_in(outer[1].reference) == 7 && first->links[1] == outer[1].reference);
    exit->result.integer[0] = (uintptr_t)first;
    return FW_EXIT_DONE;
}

static void *make_with_objects(uint64_t second_shape)
{
    emitter_begin(e, 1, 16, FROM_SP);
    emit_move(e, preserved[0], argument(0));
    emit_store(e, argument(0), SP, 0);
    emit_stub(e, FW_STUB_EXIT, 1);
    fw_states_object(e->states, 100);
    fw_states_constant(e->states, FW_TYPE_I32, 1);
    fw_states_virtual(e->states, 1);
    fw_states_slot(e->states, FW_TYPE_REFERENCE, SP, 0);
    fw_states_frame(e->states, 1, 0);
    fw_states_virtual(e->states, 0);
    fw_states_register(e->states, FW_TYPE_REFERENCE, preserved[0]);
    fw_states_frame(e->states, 2, 0);
    fw_states_virtual(e->states, 0);
    fw_states_virtual(e->states, 1);
    fw_states_object(e->states, second_shape);
    fw_states_constant(e->states, FW_TYPE_I32, 2);
    fw_states_virtual(e->states, 0);
    fw_states_virtual(e->states, 1);
    return publish(NULL);
}

static void shared_and_cyclic_objects_are_rebuilt_while_a_collector_moves_them(void)
{
    start_runtime((fw_deopt_options){
        .resume = check_objects, note_failure, allocate_moving, .fill = fill_moving});
    unsigned long before = heap.collections;
    EXPECT(number_in((void *)call_code(make_with_objects(200), (uintptr_t)new_cell(7))) == 101);
    EXPECT(heap.collections == before + 5);
    EXPECT(call_code(make_with_objects(0), (uintptr_t)new_cell(7)) == 1000000);
    EXPECT(strstr(failure.message, "could not be allocated"));
    stop_runtime();
}

static void expect_moved(void *in_register, void *in_slot, void *hidden, const char *derived)
{
    EXPECT(in_register == own_root && in_slot == own_root && hidden == own_root);
    EXPECT(derived == (char *)own_root + 1000 && number_in(own_root) == 7);
}

/* f(cell) calls `callee` with the cell in each kind of place, and then expects them all to agree.
 */
static void *make_holder(const void *callee, unsigned index, enum frame_style style)
{
    unsigned reg = preserved[index];
    emitter_begin(e, 1U << index, 32, style);
    emit_move(e, reg, argument(0));
    emit_store(e, reg, e->base, slot_at(e, 0));
    emit_store(e, reg, e->base, slot_at(e, 1));
    emit_move(e, SCRATCH, reg);
    emit_add(e, SCRATCH, 1000);
    emit_store(e, SCRATCH, e->base, slot_at(e, 2));
    fw_states_begin(e->states, emit_call(e, callee), 0);
    for (int i = 0; i < 2; i++) {
        fw_states_frame(e->states, 1, 0);
        fw_states_register(e->states, FW_TYPE_REFERENCE, reg);
        fw_states_slot(e->states, FW_TYPE_REFERENCE, e->base, slot_at(e, 0));
    }
    fw_states_roots(e->states);
    fw_states_slot(e->states, FW_TYPE_REFERENCE, e->base, slot_at(e, 1));
    fw_states_slot(e->states, FW_TYPE_I64, e->base, slot_at(e, 2));
    emit_move(e, argument(0), reg);
    for (int i = 0; i < 3; i++)
        emit_load(e, argument(1 + (unsigned)i), e->base, slot_at(e, i));
    emit_call(e, (const void *)expect_moved);
    emit_return(e);
    return publish(NULL);
}

static fw_exit_end collect_inside(void *context, fw_exit *exit)
{
    (void)context, (void)exit;
    collect();
    return FW_EXIT_DONE;
}

/* gcc says where such a frame saves registers by expressions. */
static __attribute__((noinline)) void collect_in_realigned_frame(void)
{
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char variable[sources[0]];
    __builtin_unwind_init();
    aligned[0] = variable[0] = 0;
    collect();
    EXPECT(aligned[0] == variable[0]);
}

static void references_move_wherever_a_callee_has_saved_them(void)
{
    start_runtime((fw_deopt_options){.resume = collect_inside});
    const void *callees[] = {(const void *)collect, (const void *)collect_in_realigned_frame,
                             make_exiting(0)};
    for (size_t i = 0; i < COUNT(callees); i++) {
        const void *code = callees[i];
        for (unsigned depth = 0; depth < 9; depth++)
            code = make_holder(code, 2 + depth / 2 % 4, (enum frame_style)(depth % 3));
        own_root = new_cell(7);
        const struct cell *before = own_root;
        call_code(code, (uintptr_t)own_root);
        EXPECT(own_root != before);
    }
    stop_runtime();
}

static void expect_no_collection(void)
{
    EXPECT_REFUSAL(fw_deopt_collect(self, NULL, NULL, &error), FW_ERROR_ARGUMENT, "has no state");
}

static void a_call_without_a_state_stops_the_collection(void)
{
    start_runtime((fw_deopt_options){.resume = collect_inside});
    emitter_begin(e, 0, 0, FROM_SP);
    emit_call(e, (const void *)expect_no_collection);
    emit_stub(e, FW_STUB_EXIT, 1);
    fw_states_frame(e->states, 1, 0);
    call_code(publish(NULL), 0);
    stop_runtime();
}

int main(int count, char **arguments)
{
    static const struct named_test tests[] = {
        TEST(nine_mixed_values_under_a_c_entry_stub),
        TEST(a_result_may_be_a_long_double_or_a_whole_vector),
        TEST(exits_nest_and_recurse),
        TEST(no_room_is_an_error_and_the_outer_frames_are_whole),
        TEST(frames_that_a_longjmp_has_left_take_no_room),
        TEST(a_million_exits_to_a_waiting_interpreter_take_constant_room),
        TEST(mistakes_that_only_show_at_the_exit_are_handed_to_the_client),
        TEST(shared_and_cyclic_objects_are_rebuilt_while_a_collector_moves_them),
        TEST(references_move_wherever_a_callee_has_saved_them),
        TEST(a_call_without_a_state_stops_the_collection),
    };
    (void)count;
    return run_tests(tests, COUNT(tests), arguments);
}
