#include "wasm/runtime/trap.h"

#include <framewright/crash.h>
#include <setjmp.h>

#include "base/error.h"

enum { MAX_INLINED = 64 };

struct wasm_catcher {
    jmp_buf target;
    fw_wasm *engine;
    struct wasm_catcher *outer;
    struct interp_frame *innermost;
};

static const char *const causes[] = {
    [FW_WASM_TRAP_UNREACHABLE] = "unreachable",
    [FW_WASM_TRAP_MEMORY_BOUNDS] = "out of bounds memory access",
    [FW_WASM_TRAP_TABLE_BOUNDS] = "out of bounds table access",
    [FW_WASM_TRAP_UNDEFINED_ELEMENT] = "undefined element: an indirect call is outside its table",
    [FW_WASM_TRAP_NULL_ELEMENT] = "uninitialized element: an indirect call of null",
    [FW_WASM_TRAP_SIGNATURE_MISMATCH] = "indirect call type mismatch",
    [FW_WASM_TRAP_DIVIDE_BY_ZERO] = "integer divide by zero",
    [FW_WASM_TRAP_OVERFLOW] = "integer overflow",
    [FW_WASM_TRAP_INVALID_CONVERSION] = "invalid conversion to integer",
    [FW_WASM_TRAP_STACK_EXHAUSTED] = "call stack exhausted",
    [FW_WASM_TRAP_OUT_OF_MEMORY] = "out of memory",
    [FW_WASM_TRAP_HOST_FAILED] = "a host function failed",
};

static _Noreturn void leave(fw_wasm *engine, fw_wasm_trap trap)
{
    engine->last.trap = trap;
    engine->last.trap.message = engine->last.error.message;
    engine->innermost = engine->catcher->innermost;
    longjmp(engine->catcher->target, 1);
}

void wasm_trap_with(fw_wasm *engine, fw_wasm_cause cause, const char *message)
{
    struct wasm_trap_record *last = &engine->last;
    error_set(&last->error, FW_NO_OFFSET, "%s", *message ? message : causes[cause]);
    last->address_count = fw_fault_backtrace(NULL, last->addresses, WASM_TRAP_DEPTH);
    leave(engine, (fw_wasm_trap){cause, .is_cut = last->address_count == WASM_TRAP_DEPTH});
}

void wasm_trap(fw_wasm_instance *instance, fw_wasm_cause cause)
{
    wasm_trap_with(instance->engine, cause, "");
}

void wasm_exit(fw_wasm_instance *instance, uint32_t code)
{
    struct wasm_trap_record *last = &instance->engine->last;
    error_set(&last->error, FW_NO_OFFSET, "the program has exited with status %u", code);
    last->address_count = 0;
    leave(instance->engine, (fw_wasm_trap){FW_WASM_TRAP_EXITED, .exit_code = code});
}

/* False if some are left out. */
static bool add_frames(struct wasm_trap_record *last, const void *address)
{
    fw_jit_frame found[MAX_INLINED];
    int count = fw_jit_lookup(address, found, MAX_INLINED);
    /* The host's first frames are those of the trap itself. */
    if (count == 0 || (!found->file && strcmp(found->function, WASM_EXITED_NAME) == 0))
        return last->frames.count == 0 ||
               vector_push(&last->frames, (fw_wasm_frame){.address = address});
    for (int i = 0; i < count; i++) {
        fw_wasm_frame frame = {NULL,
                               found[i].function,
                               found[i].file,
                               found[i].line,
                               found[i].column,
                               found[i].flags & FW_FUNCTION_INTERPRETED,
                               i + 1 < count || count == MAX_INLINED,
                               address};
        if (!vector_push(&last->frames, frame))
            return false;
    }
    return count < MAX_INLINED;
}

static void name_frames(struct wasm_trap_record *last)
{
    bool is_whole = true;
    last->frames.count = 0;
    for (int i = 0; is_whole && i < last->address_count; i++)
        is_whole = add_frames(last, last->addresses[i]);
    last->trap.is_cut |= !is_whole;
    for (size_t i = last->frames.count; i-- > 0;) {
        last->frames.items[i].caller = last->trap.innermost;
        last->trap.innermost = &last->frames.items[i];
    }
}

static void end_catcher(struct wasm_catcher *catcher)
{
    catcher->engine->innermost = catcher->innermost;
    catcher->engine->catcher = catcher->outer;
}

static NOINLINE bool completes(struct wasm_catcher *catcher, void (*body)(void *), void *argument)
{
    if (setjmp(catcher->target))
        return false;
    body(argument);
    return true;
}

fw_status wasm_try(fw_wasm *engine, void (*body)(void *argument), void *argument, fw_error *error)
{
    __attribute__((cleanup(end_catcher))) struct wasm_catcher catcher;
    catcher.engine = engine;
    catcher.outer = engine->catcher;
    catcher.innermost = engine->innermost;
    engine->catcher = &catcher;
    if (completes(&catcher, body, argument))
        return FW_OK;
    name_frames(&engine->last);
    return FAIL(error, FW_ERROR_TRAP, "%s", engine->last.error.message);
}

const fw_wasm_trap *fw_wasm_last_trap(const fw_wasm *engine)
{
    return &engine->last.trap;
}
