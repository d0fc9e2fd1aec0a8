/* Crosses between the tiers, the host and two instances while it is single-stepped. Besides the
 * stepper's checks, the guest's frames must be a start of the alphabet at each instruction. */
#include <framewright/crash.h>
#include <framewright/deopt.h>
#include <framewright/wasm.h>
#include <signal.h>
#include <stdlib.h>

#include "../unwind/stepping/shadow.h"
#include "base/file.h"

enum { DEPTH = 64, LETTERS = 7 };

static fw_wasm_function *first;
static struct sigaction stepper;
static unsigned depths_seen;

static void must(bool holds)
{
    if (!holds)
        abort();
}

static fw_status call_back(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                           fw_error *error)
{
    (void)context;
    return fw_wasm_call(fw_wasm_find(caller, "e")->function, "i:i", values, error);
}

static fw_wasm_instance *instantiate(fw_wasm *engine, const char *variable)
{
    struct bytes bytes;
    fw_wasm_module *module;
    fw_wasm_instance *instance;
    must(file_map(getenv(variable), &bytes, NULL) == FW_OK &&
         fw_wasm_load(engine, variable, bytes.data, bytes.size, &module, NULL) == FW_OK &&
         fw_wasm_instantiate(module, NULL, &instance, NULL) == FW_OK);
    return instance;
}

static void run(int rounds)
{
    fw_wasm_value values[] = {{.i32 = rounds}, {.i32 = 5}};
    must(fw_wasm_call(first, "ii:i", values, NULL) == FW_OK && values[0].i32 == rounds * 107);
}

/* Before the stepping begins, so that it does not go through the compiler. */
__attribute__((constructor)) static void prepare(void)
{
    fw_wasm *engine;
    fw_wasm_options options = {sizeof options, .jit = getenv("OPTIONS")};
    must(fw_wasm_create(&options, &engine, NULL) == FW_OK &&
         fw_wasm_define(engine, "host", "e", "i:i", call_back, NULL, NULL) == FW_OK &&
         fw_wasm_register(instantiate(engine, "OTHER"), "other", NULL) == FW_OK);
    first = fw_wasm_find(instantiate(engine, "CHAIN"), "a")->function;
    run(100);
}

/* There two frames are gone, which the stepper learns only from the jump. tests/deopt checks it. */
static bool is_end_of_exit(const void *context)
{
    fw_cursor cursor;
    uint64_t start, end;
    fw_cursor_init_context(&cursor, context, 0);
    return fw_cursor_function(&cursor, &start, &end) &&
           start == (uintptr_t)fw_deopt_stub(FW_STUB_EXIT) && fw_cursor_pc(&cursor) + 1 == end;
}

static void check_letters(int number, siginfo_t *info, void *context)
{
    const void *addresses[DEPTH];
    char next = 'a';
    for (int i = fw_fault_backtrace(&(fw_fault){.ucontext = context}, addresses, DEPTH); i-- > 0;) {
        fw_jit_frame frames[LETTERS];
        for (int j = fw_jit_lookup(addresses[i], frames, LETTERS); j-- > 0;) {
            if (*frames[j].function != '[' && *frames[j].function != next++)
                shadow_complain((uintptr_t)addresses[0], "letters");
        }
    }
    depths_seen |= 1U << (next - 'a');
    if (!is_end_of_exit(context))
        stepper.sa_sigaction(number, info, context);
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = check_letters, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGTRAP, NULL, &stepper);
    sigaction(SIGTRAP, &action, NULL);
    run(6);
    must(depths_seen >> LETTERS == 1);
    return 0;
}
