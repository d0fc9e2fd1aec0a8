/* A poll and an exit, with a walk at each instruction: stepped [once]
 * On x86-64 the trap flag stops at each. On AArch64 a breakpoint stops at each of the stubs' in
 * turn.
 */
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "canaries.h"

enum { MAX_FRAMES = 64 };

const void *caller_code, *function_code; /* gdb reads these */
static uint64_t callers_sp, walks;

#ifdef __x86_64__
static volatile bool is_stepping;
#else
static uint32_t *broken, original;

static void write_word(uint32_t word)
{
    *broken = word;
    __builtin___clear_cache((char *)broken, (char *)(broken + 1));
}
#endif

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
#else
    write_word(original);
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

static const void *functions[2];

static void call_functions(void)
{
    for (size_t i = 0; i < COUNT(functions); i++) {
        call_among_canaries(caller_code, function_code = functions[i]);
        EXPECT(found.integers[0] == given.integers[0]);
    }
}

#ifdef __x86_64__
static void step_through(void)
{
    is_stepping = true;
    raise(SIGTRAP);
    call_functions();
    is_stepping = false;
}
#else
/* The two stubs are equally long, and one follows the other. */
static void step_through(void)
{
    const uint32_t brk = 0xd4200000;
    uint32_t *first = (uint32_t *)fw_deopt_stub(FW_STUB_EXIT);
    size_t count = 2 * (size_t)((const uint32_t *)fw_deopt_stub(FW_STUB_POLL) - first);
    size_t skipped = (uintptr_t)first % (size_t)getpagesize();
    EXPECT(!mprotect((char *)first - skipped, skipped + count * sizeof brk,
                     PROT_READ | PROT_WRITE | PROT_EXEC));
    for (broken = first; broken < first + count; broken++) {
        original = *broken;
        for (size_t i = 0; i < COUNT(functions); i++) {
            write_word(brk);
            call_among_canaries(caller_code, function_code = functions[i]);
            EXPECT(found.integers[0] == given.integers[0]);
            write_word(original);
        }
    }
}
#endif

int main(int count, char **arguments)
{
    (void)arguments;
    start_runtime((fw_deopt_options){.resume = interpret});
    functions[0] = make_function(0x55555, FROM_SP);
    functions[1] = make_function(0xaaaaa, FROM_FP_WITH_ALLOCA);
    function_code = functions[0];
    caller_code = make_caller();
    forget_arguments();
    call_among_canaries(caller_code, function_code); /* the first exit allocates */
    struct sigaction action = {.sa_sigaction = check_walk, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    if (count == 1)
        step_through();
    else
        call_functions();
    printf("%llu\n", (unsigned long long)walks);
    return 0;
}
