/* Between compiled code and C: calls in both directions, exits, and faults. */
#include <alloca.h>
#include <framewright/crash.h>
#include <signal.h>
#include <ucontext.h>

#include "base/error.h"
#include "wasm/interp/interp.h"
#include "wasm/runtime/host.h"
#include "wasm/runtime/trap.h"
#include "wasm/tier/tiering.h"

/* The first of each kind also has a result. */
struct registers {
    uint64_t integers[IR_INTEGER_ARGUMENTS], floats[IR_FLOAT_ARGUMENTS];
};

_Static_assert(sizeof(struct registers) == 120 && offsetof(struct registers, floats) == 56 &&
                   offsetof(fw_wasm_function, entry) == 0 &&
                   offsetof(fw_wasm_function, instance) == 8 &&
                   offsetof(fw_wasm_instance, base) == 0,
               "stubs.S knows these");

void tier_enter(const fw_wasm_function *function, const void *code, struct registers *registers);
void tier_leave(void), tier_cross(void), tier_trap(void);
uint64_t tier_call_out(const fw_wasm_function *function, struct registers *registers);

SIGNAL_SAFE_TLS fw_wasm *tier_running;

/* ---- Calls ---- */

/* Where the next argument is. `used` counts those of each kind. */
static uint64_t *place_of(char type, struct registers *registers, unsigned used[2],
                          uint64_t *overflow)
{
    if (wasm_is_float(type))
        return used[1] < IR_FLOAT_ARGUMENTS ? &registers->floats[used[1]++] : overflow;
    return used[0] < IR_INTEGER_ARGUMENTS ? &registers->integers[used[0]++] : overflow;
}

static void take_results(const fw_wasm_function *function, const struct registers *registers,
                         uint64_t *values)
{
    const struct wasm_signature *signature = wasm_function_type(function);
    if (signature->result_count == 0)
        return;
    values[0] = wasm_is_float(*signature->results) ? *registers->floats : *registers->integers;
    for (uint32_t i = 1; i < signature->result_count; i++)
        values[i] = function->instance->overflow[i];
    wasm_narrow(values, signature->results, signature->result_count);
}

/* Returns the first. */
static uint64_t give_results(fw_wasm *engine, const struct wasm_signature *signature,
                             const uint64_t *values)
{
    for (uint32_t i = 1; i < signature->result_count; i++)
        engine->overflow[i] = values[i];
    return signature->result_count > 0 ? *values : 0;
}

static void call_compiled(const fw_wasm_function *function, uint64_t *values)
{
    const struct wasm_signature *signature = wasm_function_type(function);
    struct registers registers;
    unsigned used[2] = {0};
    for (uint32_t i = 0; i < signature->param_count; i++)
        *place_of(signature->params[i], &registers, used, &function->instance->overflow[i]) =
            values[i];
    tier_enter(function, function->entry, &registers);
    take_results(function, &registers, values);
}

static fw_exit *enter_loop(const fw_wasm_function *function, const void *code, uint64_t *values)
{
    struct tiering *tiering = function->instance->engine->tiering;
    struct registers registers = {.integers = {(uintptr_t)values}};
    tier_enter(function, code, &registers);
    fw_exit *exit = tiering->kept_exit;
    tiering->kept_exit = NULL;
    if (!exit)
        take_results(function, &registers, values);
    return exit;
}

uint64_t tier_call_out(const fw_wasm_function *function, struct registers *registers)
{
    const struct wasm_signature *signature = wasm_function_type(function);
    fw_wasm *engine = function->instance->engine;
    uint64_t *values =
        alloca(MAX(signature->param_count, signature->result_count + 1) * sizeof *values);
    unsigned used[2] = {0};
    for (uint32_t i = 0; i < signature->param_count; i++)
        values[i] = *place_of(signature->params[i], registers, used, &engine->overflow[i]);
    wasm_narrow(values, signature->params, signature->param_count);
    interp_call(function, values);
    return give_results(engine, signature, values);
}

/* ---- Exits ---- */

static fw_exit_end resume(void *context, fw_exit *exit)
{
    struct tiering *tiering = context;
    struct tier_unit *unit = exit->unit_context;
    if (exit->reason == IR_REASON_FORCED)
        interp_instance_of(exit)->countdown = tiering->engine->deopt_every;
    else
        tier_note_exit(tiering, unit);
    if (unit->loop) {
        tiering->kept_exit = exit;
        return FW_EXIT_KEEP;
    }
    const struct wasm_signature *signature =
        wasm_signature_of(&unit->module->decoded, unit->function);
    uint64_t *values = alloca((signature->result_count + 1) * sizeof *values);
    interp_resume(exit, values);
    exit->result.integer[0] = give_results(tiering->engine, signature, values);
    memcpy(exit->result.vector[0].bytes, exit->result.integer, sizeof(uint64_t));
    return FW_EXIT_DONE;
}

static void fail_to_resume(void *context, fw_exit *exit, fw_status status, const fw_error *error)
{
    (void)context, (void)exit, (void)status;
    wasm_trap_with(tier_running, FW_WASM_TRAP_OUT_OF_MEMORY, error->message);
}

/* ---- Faults, of code that leaves its bounds checks to guard pages ---- */

static bool is_guest_access(const fw_fault *fault, uintptr_t instance_register)
{
    fw_jit_frame frame;
    if (!tier_running || fault->signal != SIGSEGV || fw_jit_lookup(fault->pc, &frame, 1) == 0)
        return false;
    LIST_FOR_EACH (fw_wasm_instance, instance, &tier_running->instances) {
        if ((uintptr_t)instance == instance_register)
            return instance->base &&
                   (uintptr_t)fault->address - (uintptr_t)instance->base < WASM_RESERVATION;
    }
    return false;
}

/* Goes on as if the access had called the stub. Compiled code keeps nothing below rsp. */
static UNSANITIZED fw_verdict claim(void *context, fw_fault *fault)
{
    (void)context;
    greg_t *registers = ((ucontext_t *)fault->ucontext)->uc_mcontext.gregs;
    if (!is_guest_access(fault, (uintptr_t)registers[REG_R14]))
        return FW_FAULT_PASS;
    registers[REG_RSP] -= (greg_t)sizeof(uintptr_t);
    *(uintptr_t *)registers[REG_RSP] = (uintptr_t)fault->pc + 1;
    registers[REG_RSI] = FW_WASM_TRAP_MEMORY_BOUNDS;
    fw_fault_set_pc(fault, (const void *)tier_trap);
    return FW_FAULT_RESUME;
}

/* All engines share one claim. */
static fw_status count_claimants(int change, fw_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int count;
    pthread_mutex_lock(&lock);
    fw_status status = count == 0 ? fw_fault_claim(claim, NULL, error) : FW_OK;
    count += status == FW_OK ? change : 0;
    if (count == 0)
        fw_fault_unclaim(claim, NULL);
    pthread_mutex_unlock(&lock);
    return status;
}

fw_status tier_open_crossings(struct tiering *tiering, fw_error *error)
{
    static const char *const reasons[] = {
        "invalidated", [IR_REASON_COLD] = "cold path", [IR_REASON_TARGET] = "other target",
        [IR_REASON_FORCED] = "forced", NULL};
    fw_wasm *engine = tiering->engine;
    engine->tiers = (struct wasm_tiers){tier_heat, call_compiled, enter_loop};
    engine->stubs = (struct wasm_stubs){(const void *)tier_leave, (const void *)tier_cross,
                                        (const void *)tier_trap, fw_deopt_stub(FW_STUB_EXIT)};
    fw_deopt_options options = {sizeof options, resume, fail_to_resume, .reason_names = reasons,
                                .storage_limit = 1 << 28};
    TRY(fw_deopt_create(engine->jit, &options, &tiering->deopt, error));
    TRY(count_claimants(1, error));
    tiering->has_claim = true;
    return FW_OK;
}

void tier_close_crossings(struct tiering *tiering)
{
    if (tiering->has_claim)
        count_claimants(-1, NULL);
    fw_deopt_destroy(tiering->deopt);
}
