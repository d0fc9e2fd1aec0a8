/* A poll and an exit, with a walk at each instruction: stepped [once]
 * On x86-64 the trap flag stops at each. On AArch64 a timer does, until it has seen all of the
 * stubs.
 */
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

#include "canaries.h"

enum { MAX_FRAMES = 64, STUB_REACH = 1024 };

const void *caller_code, *function_code; /* gdb reads these */
static uint64_t callers_sp, walks;
static volatile bool is_stepping;
static volatile bool is_seen[2][STUB_REACH];

static fw_exit_end interpret(void *context, fw_exit *exit)
{
    (void)context;
    exit->result.integer[0] = exit->frames[0].values[0].bits;
    return FW_EXIT_DONE;
}

static bool is_in(const fw_cursor *cursor, const void *function)
{
    uint64_t start, end;
    return fw_cursor_function(cursor, &start, &end) && start == (uintptr_t)function;
}

static void expect_canaries(const fw_cursor *cursor)
{
    for (size_t i = 0; i < COUNT(preserved) && preserved[i] < VECTOR; i++) {
        uint64_t value;
        EXPECT(fw_cursor_register(cursor, preserved[i], &value) && value == given.preserved[i]);
    }
}

static void check_walk(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    fw_cursor cursor;
    void *pcs[MAX_FRAMES];
    int count = fw_backtrace_context(context, pcs, MAX_FRAMES);
    fw_cursor_init_context(&cursor, context, 0);
    uint64_t sp = fw_cursor_sp(&cursor);
    for (int i = 0; i < 2; i++) {
        uint64_t offset = fw_cursor_pc(&cursor) - (uintptr_t)fw_deopt_stub((fw_stub)i);
        is_seen[i][offset < STUB_REACH ? offset : STUB_REACH - 1] = true;
    }
    bool has_caller = false;
    int depth = 1;
    for (; fw_cursor_step(&cursor); depth++) {
        EXPECT(depth < count && fw_cursor_pc(&cursor) == (uintptr_t)pcs[depth]);
        EXPECT(fw_cursor_found_by(&cursor) == FW_FOUND_BY_TABLE || !has_caller);
        if (is_in(&cursor, caller_code)) {
            has_caller = true;
            callers_sp = callers_sp ?: fw_cursor_sp(&cursor);
            EXPECT(fw_cursor_sp(&cursor) == callers_sp);
            expect_canaries(&cursor);
        }
    }
    EXPECT(fw_cursor_end(&cursor) == FW_END_OUTERMOST && depth == count);
    EXPECT(has_caller || sp >= callers_sp);
    walks += has_caller;
#ifdef __x86_64__
    const greg_t trap_flag = 1 << 8;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = is_stepping ? *flags | trap_flag : *flags & ~trap_flag;
#endif
}

static void *make_function(uint32_t saved, enum frame_style style)
{
    emitter_begin(e, saved, 16, style);
    emit_set(e, SCRATCH, 0xbad);
    for (unsigned i = 0; i < COUNT(preserved); i++) {
        if (e->saved >> i & 1)
            (preserved[i] < VECTOR ? emit_move : emit_to_vector)(e, preserved[i], SCRATCH);
    }
    emit_stub(e, FW_STUB_POLL, 0);
    emit_stub(e, FW_STUB_EXIT, 1);
    fw_states_frame(e->states, 1, 0);
    fw_states_register(e->states, FW_TYPE_I64, argument_registers[0]);
    return publish(NULL);
}

/* The two stubs are alike, and between them they run every instruction. */
static bool has_seen_all(void)
{
#ifdef __x86_64__
    return true;
#else
    size_t size = (size_t)((const char *)fw_deopt_stub(FW_STUB_POLL) -
                           (const char *)fw_deopt_stub(FW_STUB_EXIT));
    const uint32_t *words = fw_deopt_stub(FW_STUB_EXIT);
    for (size_t at = 0; at < size; at += 4) {
        if (!is_seen[0][at] && !is_seen[1][at] && words[at / 4] != 0xd503201f)
            return false;
    }
    return true;
#endif
}

static void start_stepping(void)
{
    struct sigaction action = {.sa_sigaction = check_walk, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    is_stepping = true;
#ifdef __x86_64__
    raise(SIGTRAP);
#else
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1500}, {0, 1500}}, NULL);
#endif
}

int main(int count, char **arguments)
{
    (void)arguments;
    start_runtime((fw_deopt_options){.resume = interpret});
    const void *functions[] = {make_function(0x55555, FROM_SP),
                               make_function(0xaaaaa, FROM_FP_WITH_ALLOCA)};
    function_code = functions[0];
    caller_code = make_caller();
    forget_arguments();
    call_among_canaries(caller_code, function_code); /* the first exit allocates */
    if (count == 1)
        start_stepping();
    do {
        for (size_t i = 0; i < COUNT(functions); i++) {
            call_among_canaries(caller_code, function_code = functions[i]);
            EXPECT(found.integers[0] == given.integers[0]);
        }
    } while (count == 1 && !has_seen_all());
    is_stepping = false;
    printf("%llu\n", (unsigned long long)walks);
    return 0;
}
