/* Collections and releases that cannot see every activation, and forks: fibers [NAME] */
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "heap.h"

enum { FIBER_SIZE = 256 << 10, INTERPRETED = 1000 };

/* Calls the function with sp at `top`. The first says that it has no caller, as makecontext does,
 * and the second has no unwind table. */
void switch_with_table(void (*function)(void), void *top);
void switch_without_table(void (*function)(void), void *top);

static ucontext_t home, fiber;

static void start_fiber(void (*function)(void), char *stack)
{
    EXPECT(getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_SIZE};
    fiber.uc_link = &home;
    makecontext(&fiber, function, 0);
    EXPECT(swapcontext(&home, &fiber) == 0);
}

static void suspend_fiber(void)
{
    EXPECT(swapcontext(&fiber, &home) == 0);
}

static void finish_fiber(void)
{
    EXPECT(swapcontext(&home, &fiber) == 0);
}

static void (*while_interpreting)(void);

static fw_exit_end interpret(void *context, fw_exit *exit)
{
    (void)context;
    void (*interlude)(void) = while_interpreting;
    while_interpreting = NULL;
    if (interlude)
        interlude();
    exit->result.integer[0] = INTERPRETED + number_in(exit->frames[0].values[0].reference);
    return FW_EXIT_DONE;
}

/* f(cell) calls `callee`, if there is one, and then exits with the cell. */
static void *make_caller(void (*callee)(void), fw_unit **unit)
{
    emitter_begin(e, 1, 0, FROM_SP);
    emit_move(e, preserved[0], argument_registers[0]);
    size_t call = callee ? emit_call(e, (const void *)callee) : 0;
    emit_stub(e, FW_STUB_EXIT, 1);
    if (callee)
        fw_states_after_call(e->states, call, 0);
    fw_states_frame(e->states, 1, 0);
    fw_states_register(e->states, FW_TYPE_REFERENCE, preserved[0]);
    return publish(unit);
}

static void call_with_cell(const void *code, uint64_t number)
{
    EXPECT(call_code(code, (uintptr_t)new_cell(number)) == INTERPRETED + number);
}

static fw_unit *unit;

static void expect_no_collection_or_release(void)
{
    fw_error why;
    EXPECT(fw_deopt_collect(self, copy_heap, NULL, &why) == FW_ERROR_UNSUPPORTED);
    MUST(fw_unit_invalidate(unit, &error));
    fw_deopt_safepoint(self);
    EXPECT(fw_deopt_reclaim(deopt) == 1 && released_count() == 0);
}

static void expect_release(void)
{
    fw_deopt_reclaim(deopt);
    fw_deopt_safepoint(self);
    EXPECT(released_count() == 1);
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

static sem_t arrived, may_go;

static void announce_and_wait(void *unused)
{
    (void)unused;
    sem_post(&arrived);
    wait_for(&may_go);
}

static void park_until_told(void)
{
    fw_deopt_park(self, announce_and_wait, NULL);
}

/* ---- A compiled frame is on the thread's own stack, and the thread is on a fiber ---- */

enum { BY_MAKECONTEXT, BY_HAND_WITH_TABLE, BY_HAND_WITHOUT_TABLE, SWITCH_COUNT };
enum { BELOW, ABOVE, INSIDE, PLACE_COUNT };

static struct {
    int way, place;
    bool has_top;
    void (*on_fiber)(void);
    char *stack;
} trial;

/* A thread's stack, with a guard and a fiber's stack on either side. */
static char *stacks;
enum { GUARD_SIZE = 64 << 10, THREAD_STACK_SIZE = 1 << 20 };
#define THREAD_STACK (stacks + FIBER_SIZE + GUARD_SIZE)
#define UPPER_STACK (THREAD_STACK + THREAD_STACK_SIZE + GUARD_SIZE)

static pthread_t start_between_fibers(void *(*run)(void *))
{
    if (!stacks) {
        stacks = mmap(NULL, 2 * (FIBER_SIZE + GUARD_SIZE) + THREAD_STACK_SIZE,
                      PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        EXPECT(stacks != MAP_FAILED);
        EXPECT(mprotect(THREAD_STACK - GUARD_SIZE, GUARD_SIZE, PROT_NONE) == 0);
        EXPECT(mprotect(UPPER_STACK - GUARD_SIZE, GUARD_SIZE, PROT_NONE) == 0);
    }
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, THREAD_STACK, THREAD_STACK_SIZE);
    EXPECT(pthread_create(&thread, &attributes, run, NULL) == 0);
    return thread;
}

static void visit_fiber_and_collect(void)
{
    if (trial.way == BY_MAKECONTEXT)
        start_fiber(trial.on_fiber, trial.stack);
    else if (trial.way == BY_HAND_WITH_TABLE)
        switch_with_table(trial.on_fiber, trial.stack + FIBER_SIZE);
    else
        switch_without_table(trial.on_fiber, trial.stack + FIBER_SIZE);
    collect();
}

CALLS_CODE void attach_and_call(void)
{
    fw_deopt_thread_options options = {sizeof options, .poll = &poll_word};
    if (trial.has_top)
        options.stack_top = __builtin_frame_address(0);
    MUST(fw_deopt_attach(deopt, &options, &self, &error));
    call_with_cell(make_caller(visit_fiber_and_collect, &unit), 7);
}

/* It ends above `stack_top`, which is no reason to refuse anything. */
static void *run_trial(void *unused)
{
    _Alignas(16) char inside[FIBER_SIZE];
    char *const places[] = {[BELOW] = stacks, [ABOVE] = UPPER_STACK, [INSIDE] = inside};
    trial.stack = places[trial.place];
    attach_and_call();
    trial.stack = NULL;
    collect();
    fw_deopt_reclaim(deopt);
    fw_deopt_safepoint(self);
    fw_deopt_detach(self);
    return unused;
}

static void try_each_kind_of_fiber(void (*on_fiber)(void))
{
    trial.on_fiber = on_fiber;
    for (int i = 0; i < SWITCH_COUNT * PLACE_COUNT * 2; i++) {
        trial.has_top = i % 2;
        trial.way = i / 2 % SWITCH_COUNT;
        trial.place = i / 2 / SWITCH_COUNT;
        start_runtime((fw_deopt_options){.resume = interpret});
        pthread_t thread = start_between_fibers(run_trial);
        if (on_fiber == park_until_told) {
            fw_deopt_park(self, wait_for, &arrived);
            expect_no_collection_or_release();
            sem_post(&may_go);
        }
        fw_deopt_park(self, join, &thread);
        expect_release();
        stop_runtime();
    }
}

static void a_thread_on_a_fiber_neither_collects_nor_releases_until_it_is_back(void)
{
    try_each_kind_of_fiber(expect_no_collection_or_release);
}

static void a_thread_that_is_parked_on_a_fiber_holds_the_others_back(void)
{
    try_each_kind_of_fiber(park_until_told);
}

/* ---- A compiled frame is on a suspended fiber, and the thread is on its own stack ---- */

static const void *fibers_code;
static _Alignas(16) char static_stack[FIBER_SIZE];

static void call_fibers_code(void)
{
    call_with_cell(fibers_code, 7);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void park_and_suspend(void)
{
    fw_deopt_park(self, do_nothing, NULL);
    suspend_fiber();
}

/* The exit on the thread's own stack, at a higher address, must not free the fiber's frames. */
static void frames_that_were_seen_on_a_fiber_are_not_forgotten_while_it_is_suspended(void)
{
    for (int has_exited = 0; has_exited < 2; has_exited++) {
        start_runtime((fw_deopt_options){.resume = interpret});
        fibers_code = make_caller(has_exited ? NULL : park_and_suspend, &unit);
        while_interpreting = has_exited ? suspend_fiber : NULL;
        start_fiber(call_fibers_code, static_stack);
        call_with_cell(make_caller(NULL, NULL), 8);
        expect_no_collection_or_release();
        finish_fiber();
        fw_deopt_detach(self);
        attach();
        expect_release();
        collect();
        stop_runtime();
    }
}

static void run_a_whole_runtime(void)
{
    start_runtime((fw_deopt_options){.resume = interpret});
    call_with_cell(make_caller(collect, NULL), 7);
    stop_runtime();
}

static void a_thread_that_attaches_on_a_fiber_collects_there(void)
{
    start_fiber(run_a_whole_runtime, static_stack);
}

static fw_deopt_thread *attached_early;

/* It runs from the dynamic linker's entry point, like a library's constructor. */
static void attach_before_main(void)
{
    start_runtime((fw_deopt_options){.resume = interpret});
    attached_early = self;
}

static void (*const early_start)(void)
    __attribute__((section(".preinit_array"), used)) = attach_before_main;

static void a_thread_that_attached_in_a_constructor_collects_in_main(void)
{
    MUST(fw_deopt_collect(attached_early, copy_heap, NULL, &error));
}

/* ---- Forks ---- */

static void *hold_unit_without_parking(void *code)
{
    attach();
    call_with_cell(code, 7);
    return NULL;
}

static void wait_without_parking(void)
{
    announce_and_wait(NULL);
}

static void a_child_of_fork_does_not_wait_for_its_parents_threads(void)
{
    start_runtime((fw_deopt_options){.resume = interpret});
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, hold_unit_without_parking,
                          make_caller(wait_without_parking, &unit)) == 0);
    fw_deopt_park(self, wait_for, &arrived);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        call_with_cell(make_caller(collect, NULL), 8);
        MUST(fw_unit_invalidate(unit, &error));
        expect_release();
        _exit(0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    sem_post(&may_go);
    fw_deopt_park(self, join, &thread);
    stop_runtime();
}

int main(int count, char **arguments)
{
    (void)count;
    static const struct named_test tests[] = {
        TEST(a_thread_on_a_fiber_neither_collects_nor_releases_until_it_is_back),
        TEST(a_thread_that_is_parked_on_a_fiber_holds_the_others_back),
        TEST(frames_that_were_seen_on_a_fiber_are_not_forgotten_while_it_is_suspended),
        TEST(a_thread_that_attaches_on_a_fiber_collects_there),
        TEST(a_thread_that_attached_in_a_constructor_collects_in_main),
        TEST(a_child_of_fork_does_not_wait_for_its_parents_threads),
    };
    sem_init(&arrived, 0, 0);
    sem_init(&may_go, 0, 0);
    return run_tests(tests, sizeof tests / sizeof tests[0], arguments);
}
