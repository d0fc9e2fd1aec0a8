/* Neither the host's floating-point mode nor its signals reach a guest, and the guest leaves both
 * as they are: host_state MODULE */
#include <fenv.h>
#include <fpu_control.h>
#include <framewright/wasm.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "support/expect.h"

enum { FLUSHES_SUBNORMALS = 0x8040, CALLS = 30, MEMORY_SIZE = 1 << 16 };

/* The bits of doubles, as IEEE 754 gives them when it rounds to nearest. */
#define ONE UINT64_C(0x3ff0000000000000)
#define TWO UINT64_C(0x4000000000000000)
#define THREE UINT64_C(0x4008000000000000)
#define A_THIRD UINT64_C(0x3fd5555555555555)
#define INFINITE UINT64_C(0x7ff0000000000000)

static fw_wasm *engine;
static fw_wasm_instance *instance;
static void (*in_host_function)(void);

/* The exception flags are a part of it. */
static uint64_t float_mode(void)
{
    fpu_control_t x87;
    _FPU_GETCW(x87);
    return (uint64_t)x87 << 32 | _mm_getcsr();
}

static uint64_t hosts_mode;

static fw_status meddle(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                        fw_error *error)
{
    (void)context, (void)caller, (void)values, (void)error;
    EXPECT(float_mode() == hosts_mode);
    if (in_host_function)
        in_host_function();
    hosts_mode = float_mode();
    return FW_OK;
}

static fw_status call(const char *name, fw_wasm_value *values)
{
    const fw_wasm_export *export = fw_wasm_find(instance, name);
    hosts_mode = float_mode();
    fw_status status = fw_wasm_call(export->function, export->type, values, NULL);
    EXPECT(float_mode() == hosts_mode);
    return status;
}

static uint64_t result_of(const char *name, uint64_t first, uint64_t second)
{
    fw_wasm_value values[] = {{first}, {second}};
    EXPECT(call(name, values) == FW_OK);
    return values[0].bits;
}

static void expect_the_specifications_answers(void)
{
    for (int i = 0; i < CALLS; i++) {
        EXPECT(result_of("third", 0, 0) == A_THIRD);
        EXPECT(result_of("divide", ONE, THREE) == A_THIRD);
        EXPECT(result_of("divide", ONE, 0) == INFINITE);
        EXPECT(result_of("divide", 6, TWO) == 3); /* subnormals */
        EXPECT(result_of("load", MEMORY_SIZE - 4, 0) == 0);
        EXPECT(call("load", &(fw_wasm_value){MEMORY_SIZE - 3}) == FW_ERROR_TRAP);
        EXPECT(fw_wasm_last_trap(engine)->cause == FW_WASM_TRAP_MEMORY_BOUNDS);
    }
}

static void round_upward(void)
{
    fesetround(FE_UPWARD);
}

static void flush_subnormals(void)
{
    _mm_setcsr(_mm_getcsr() | FLUSHES_SUBNORMALS);
}

static void unmask_exceptions(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
}

static void call_the_guest_again(void)
{
    round_upward();
    EXPECT(result_of("third", 0, 0) == A_THIRD);
}

static void refuse_fault(int number)
{
    _exit(number);
}

static void replace_handlers(void)
{
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        signal(faults[i], refuse_fault);
}

static void block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

static void remove_alternate_stack(void)
{
    EXPECT(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

static char bytes[4096];
static size_t size;

static void start(fw_wasm_tier tier, const char *jit)
{
    fw_wasm_module *module;
    fw_wasm_options options = {sizeof options, tier, .jit = jit};
    MUST(fw_wasm_create(&options, &engine, &error));
    MUST(fw_wasm_define(engine, "host", "meddle", ":", meddle, NULL, &error));
    MUST(fw_wasm_load(engine, "host_state", bytes, size, &module, &error));
    MUST(fw_wasm_instantiate(module, NULL, &instance, &error));
}

static void try_change(void (*change)(void), fw_wasm_tier tier, bool is_in_host_function)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    start(tier, "threshold=5");
    in_host_function = is_in_host_function ? change : NULL;
    if (!is_in_host_function)
        change();
    expect_the_specifications_answers();
    fw_wasm_destroy(engine);
    fesetenv(FE_DFL_ENV);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* The signal would end the process if the compiler's thread could take it. */
static void wait_for_a_signal_beside_the_compiler(void)
{
    start(FW_WASM_TIER_AUTO, "threshold=1");
    in_host_function = NULL;
    expect_the_specifications_answers();
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGUSR1);
    fw_wasm_destroy(engine);
    EXPECT(sigwaitinfo(&wanted, NULL) == SIGUSR1);
}

int main(int count, char **arguments)
{
    static void (*const changes[])(void) = {
        round_upward,     flush_subnormals, unmask_exceptions,     call_the_guest_again,
        replace_handlers, block_signals,    remove_alternate_stack};
    EXPECT(count == 2);
    size = read_file(arguments[1], bytes, sizeof bytes);
    wait_for_a_signal_beside_the_compiler();
    for (size_t i = 0; i < sizeof changes / sizeof changes[0]; i++) {
        for (fw_wasm_tier tier = 0; tier <= FW_WASM_TIER_JIT; tier++) {
            try_change(changes[i], tier, false);
            try_change(changes[i], tier, true);
        }
    }
    return 0;
}
