/* Invalidation, polls and parking, on many threads: lazy [NAME] */
#include <semaphore.h>
#include <unistd.h>

#include "heap.h"

enum { INTERPRETED = 1000, WORKERS = 4 };

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)

static sem_t arrived, may_go;

/* Each frame is a cell and a number. Interpreting it adds both to INTERPRETED. */
static fw_exit_end interpret(void *context, fw_exit *exit)
{
    (void)context;
    const fw_value *values = exit->frames[0].values;
    fw_deopt_safepoint(self);
    exit->result.integer[0] = INTERPRETED + number_in(values[0].reference) + values[1].bits;
    return FW_EXIT_DONE;
}

static void describe(unsigned number_register)
{
    fw_states_frame(e->states, 1, 0);
    fw_states_register(e->states, FW_TYPE_REFERENCE, preserved[0]);
    fw_states_register(e->states, FW_TYPE_I64, number_register);
}

/* f(cell) returns callee(cell). With a flag it tests that, and else it has a nop. */
static void *make_caller(const void *callee, const uint32_t *flag, fw_unit **unit)
{
    emitter_begin(e, 1, 0, FROM_SP);
    emit_move(e, preserved[0], argument_registers[0]);
    size_t call = emit_call(e, callee);
    size_t branch = flag ? emit_branch_if_set(e, flag) : (emit_reserved_nop(e), 0);
    emit_return(e);
    size_t pad = e->size;
    if (flag)
        land_here(branch);
    emit_stub(e, FW_STUB_EXIT, FW_REASON_INVALIDATED);
    fw_states_after_call(e->states, call, flag ? 0 : pad);
    describe(RESULT);
    return publish(unit);
}

/* f(cell) loops for ever, with 5 in a scratch register and the cell in another as well. */
static void *make_loop(const uint32_t *poll, fw_unit **unit)
{
    const unsigned number = argument_registers[2], copy = argument_registers[3];
    emitter_begin(e, 1, 0, FROM_FP);
    emit_move(e, preserved[0], argument_registers[0]);
    emit_move(e, copy, argument_registers[0]);
    emit_set(e, number, 5);
    size_t top = e->size;
    emit_move(e, preserved[0], copy);
    size_t branch = emit_branch_if_set(e, poll);
    land_at(e, emit_jump(e), top);
    land_here(branch);
    emit_stub(e, FW_STUB_POLL, 9);
    describe(number);
    fw_states_roots(e->states);
    fw_states_register(e->states, FW_TYPE_REFERENCE, copy);
    land_at(e, emit_jump(e), top);
    return publish(unit);
}

static void wait_for(void *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

static void join(void *thread)
{
    EXPECT(pthread_join(*(pthread_t *)thread, NULL) == 0);
}

static void begin(void)
{
    sem_init(&arrived, 0, 0);
    sem_init(&may_go, 0, 0);
    start_runtime((fw_deopt_options){.resume = interpret});
}

/* ---- One thread ---- */

static fw_unit *victim;
static uint32_t victim_flag;

static uint64_t invalidate_caller(void)
{
    victim_flag = 1;
    MUST(fw_unit_invalidate(victim, &error));
    MUST(fw_unit_invalidate(victim, &error));
    collect();
    EXPECT(released_count() == 0 && fw_deopt_reclaim(deopt) == 1);
    fw_deopt_safepoint(self);
    EXPECT(poll_word == 0);
    return 30;
}

static void a_callee_invalidates_its_caller_by_patch_or_by_flag(void)
{
    for (int by_flag = 0; by_flag < 2; by_flag++) {
        begin();
        victim_flag = 0;
        const void *inner =
            make_caller((const void *)invalidate_caller, by_flag ? &victim_flag : NULL, &victim);
        const void *outer = make_caller(inner, NULL, NULL);
        EXPECT(call_code(outer, (uintptr_t)new_cell(7)) == INTERPRETED + 7 + 30);
        EXPECT(poll_word == 1 && released_count() == 0);
        fw_deopt_safepoint(self);
        EXPECT(released_count() == 1 && fw_deopt_exit_count(deopt, FW_REASON_INVALIDATED) == 1);
        stop_runtime();
    }
}

static unsigned turns;

static void invalidate_and_answer(void)
{
    EXPECT(turns++ == 0);
    MUST(fw_unit_invalidate(victim, &error));
    for (int i = 0; i < 1000; i++)
        fw_deopt_safepoint(self);
}

static void a_safepoint_in_a_callee_does_not_take_its_callers_poll(void)
{
    for (int loops = 0; loops < 2; loops++) {
        begin();
        turns = 0;
        emitter_begin(e, 1, 0, FROM_SP);
        emit_move(e, preserved[0], argument_registers[0]);
        size_t top = e->size;
        fw_states_begin(e->states, emit_call(e, invalidate_and_answer), 0);
        if (!loops)
            emit_return(e);
        emit_set(e, RESULT, 5);
        size_t branch = emit_branch_if_set(e, &poll_word);
        land_at(e, emit_jump(e), top);
        land_here(branch);
        emit_stub(e, FW_STUB_POLL, 9);
        describe(RESULT);
        uint64_t result = call_code(publish(&victim), (uintptr_t)new_cell(7));
        EXPECT(!loops || result == INTERPRETED + 7 + 5);
        for (int i = 0; i < 256; i++)
            fw_deopt_safepoint(self);
        EXPECT(poll_word == 0 && released_count() == 1);
        stop_runtime();
    }
}

static void attaching_again_clears_the_poll_word(void)
{
    begin();
    make_caller((const void *)abort, NULL, &victim);
    MUST(fw_unit_invalidate(victim, &error));
    fw_deopt_detach(self);
    attach();
    EXPECT(poll_word == 0);
    stop_runtime();
}

/* ---- Another thread ---- */

static const void *shared_code;
static uint64_t outcome;

static void announce_and_wait(void *unused)
{
    (void)unused;
    sem_post(&arrived);
    wait_for(&may_go);
}

static uint64_t block(void)
{
    fw_deopt_park(self, announce_and_wait, NULL);
    return 30;
}

static void *call_shared(void *unused)
{
    attach();
    outcome = call_code(shared_code, (uintptr_t)new_cell(7));
    block();
    return unused; /* its end detaches it */
}

static void a_parked_thread_delays_nobody_and_leaves_when_it_returns(void)
{
    pthread_t thread;
    fw_unit *unit, *unrelated;
    begin();
    make_caller((const void *)block, NULL, &unrelated);
    shared_code = make_caller((const void *)block, NULL, &unit);
    EXPECT(pthread_create(&thread, NULL, call_shared, NULL) == 0);
    fw_deopt_park(self, wait_for, &arrived);
    MUST(fw_unit_invalidate(unit, &error));
    MUST(fw_unit_invalidate(unrelated, &error));
    collect();
    EXPECT(released_count() == 1);
    sem_post(&may_go);
    fw_deopt_park(self, wait_for, &arrived);
    EXPECT(outcome == INTERPRETED + 7 + 30 && released_count() == 2);
    sem_post(&may_go);
    fw_deopt_park(self, join, &thread);
    collect();
    stop_runtime();
}

static void *run_loop(void *unit)
{
    attach();
    const void *code = make_loop(&poll_word, unit);
    struct cell *cell = new_cell(7);
    sem_post(&arrived);
    outcome = call_code(code, (uintptr_t)cell);
    fw_deopt_detach(self);
    return NULL;
}

static void a_loop_stops_for_collections_and_leaves_at_its_poll(void)
{
    pthread_t thread;
    fw_unit *unit;
    begin();
    EXPECT(pthread_create(&thread, NULL, run_loop, (void *)&unit) == 0);
    fw_deopt_park(self, wait_for, &arrived);
    for (int i = 0; i < 101; i++)
        collect();
    EXPECT(heap.used == 1);
    MUST(fw_unit_invalidate(unit, &error));
    fw_deopt_park(self, join, &thread);
    EXPECT(outcome == INTERPRETED + 7 + 5 && released_count() == 1);
    EXPECT(fw_deopt_exit_count(deopt, FW_REASON_INVALIDATED) == 1 &&
           fw_deopt_exit_count(deopt, 9) == 0);
    stop_runtime();
}

static void *stay_busy(void *unused)
{
    attach();
    announce_and_wait(NULL);
    fw_deopt_detach(self);
    return unused;
}

static void code_outlasts_a_thread_that_has_not_answered(void)
{
    pthread_t thread;
    fw_unit *unit;
    begin();
    make_caller((const void *)block, NULL, &unit);
    EXPECT(pthread_create(&thread, NULL, stay_busy, NULL) == 0);
    fw_deopt_park(self, wait_for, &arrived);
    MUST(fw_unit_invalidate(unit, &error));
    fw_deopt_safepoint(self);
    EXPECT(fw_deopt_reclaim(deopt) == 1);
    sem_post(&may_go);
    fw_deopt_park(self, join, &thread);
    EXPECT(released_count() == 1);
    stop_runtime();
}

static void *poll_until_cancelled(void *unused)
{
    attach();
    sem_post(&arrived);
    for (;;) {
        fw_deopt_safepoint(self);
        pthread_testcancel();
    }
    return unused;
}

static void cancel_and_wait(void *thread, void **const *references, size_t count)
{
    (void)references, (void)count;
    EXPECT(pthread_cancel(*(pthread_t *)thread) == 0);
    usleep(20000);
}

static void a_thread_is_not_cancelled_while_it_waits_for_a_collection(void)
{
    pthread_t thread;
    begin();
    EXPECT(pthread_create(&thread, NULL, poll_until_cancelled, NULL) == 0);
    fw_deopt_park(self, wait_for, &arrived);
    MUST(fw_deopt_collect(self, cancel_and_wait, &thread, &error));
    fw_deopt_park(self, join, &thread);
    stop_runtime();
}

/* ---- Everything at once ---- */

static bool is_over;
static unsigned long lazy_exits;
static __thread unsigned depth, calls;

static uint64_t call_newest(void)
{
    uint64_t number = 1 + calls % 100;
    uint64_t result = call_code(LOAD(shared_code), (uintptr_t)new_cell(number));
    EXPECT(result == 30 || result == INTERPRETED + number + 30);
    __atomic_fetch_add(&lazy_exits, result != 30, __ATOMIC_RELAXED);
    return 30;
}

static void call_back(void *unused)
{
    (void)unused;
    call_newest();
}

static void do_native_work(void *unused)
{
    if (calls % 3 == 0)
        fw_deopt_unpark(self, call_back, unused);
    sched_yield();
}

static uint64_t work_inside(const struct cell *cell) /* NOLINT(misc-no-recursion) */
{
    EXPECT(number_in(cell) > 0);
    calls++;
    if (depth++ < 4 && calls % 2 == 0)
        fw_deopt_park(self, do_native_work, NULL);
    else if (depth < 4)
        call_newest();
    if (calls % 500 == 0)
        collect();
    fw_deopt_safepoint(self);
    depth--;
    return 30;
}

static void *work(void *unused)
{
    attach();
    while (!LOAD(is_over))
        call_newest();
    fw_deopt_detach(self);
    return unused;
}

static void nap(void *unused)
{
    (void)unused;
    usleep(200);
}

static void threads_run_while_their_code_is_replaced_and_their_objects_move(void)
{
    enum { ROUNDS = 300 };
    pthread_t threads[WORKERS];
    fw_unit *unit;
    begin();
    shared_code = make_caller((const void *)work_inside, NULL, &unit);
    for (int i = 0; i < WORKERS; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < ROUNDS; i++) {
        fw_unit *old = unit;
        fw_deopt_park(self, nap, NULL);
        STORE(shared_code, make_caller((const void *)work_inside, NULL, &unit));
        MUST(fw_unit_invalidate(old, &error));
    }
    STORE(is_over, true);
    for (int i = 0; i < WORKERS; i++)
        fw_deopt_park(self, join, &threads[i]);
    EXPECT(released_count() == ROUNDS && lazy_exits > ROUNDS / 4);
    EXPECT(fw_deopt_exit_count(deopt, FW_REASON_INVALIDATED) == lazy_exits);
    stop_runtime();
}

int main(int count, char **arguments)
{
    static const struct named_test tests[] = {
        TEST(a_callee_invalidates_its_caller_by_patch_or_by_flag),
        TEST(a_safepoint_in_a_callee_does_not_take_its_callers_poll),
        TEST(attaching_again_clears_the_poll_word),
        TEST(a_thread_is_not_cancelled_while_it_waits_for_a_collection),
        TEST(a_parked_thread_delays_nobody_and_leaves_when_it_returns),
        TEST(a_loop_stops_for_collections_and_leaves_at_its_poll),
        TEST(code_outlasts_a_thread_that_has_not_answered),
        TEST(threads_run_while_their_code_is_replaced_and_their_objects_move),
    };
    (void)count;
    return run_tests(tests, COUNT(tests), arguments);
}
