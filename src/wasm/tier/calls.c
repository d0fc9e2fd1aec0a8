/* What runs guest code: a call from the host, and instantiation. */
#include <errno.h>

#include "base/error.h"
#include "wasm/interp/interp.h"
#include "wasm/runtime/float_mode.h"
#include "wasm/runtime/host.h"
#include "wasm/runtime/trap.h"
#include "wasm/tier/tiering.h"
#include "wasm/wasi/wasi.h"

/* What is left below the limit is for host functions, the compiler, the trap itself, and libdw,
 * which takes over half of it to read a table of lines. */
enum { STACK_RESERVE = 256 << 10, MIN_STACK = 384 << 10, MAX_STACK = 256 << 20 };

static _Thread_local struct bytes stack;

static fw_status find_stack_limit(uintptr_t *limit, fw_error *error)
{
    pthread_attr_t attributes;
    if (!stack.data) {
        if ((errno = pthread_getattr_np(pthread_self(), &attributes)) != 0)
            return FAIL_ERRNO(error, "finding the thread's stack, which takes /proc and memory");
        pthread_attr_getstack(&attributes, (void **)&stack.data, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    uintptr_t low = (uintptr_t)stack.data;
    if ((uintptr_t)__builtin_frame_address(0) - low >= stack.size)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "the call is not on the thread's own stack");
    if (stack.size < MIN_STACK)
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "the thread's stack has %zu KB, and a guest needs %d", stack.size >> 10,
                    MIN_STACK >> 10);
    *limit = low + stack.size - MIN(stack.size, MAX_STACK) + STACK_RESERVE;
    return FW_OK;
}

/* The outermost call of an engine attaches the thread. */
struct session {
    fw_wasm *engine, *outer;
    bool is_attached;
    fw_deopt_thread *thread;
};

static fw_status attach(struct session *session, uintptr_t limit, fw_error *error)
{
    fw_wasm *engine = session->engine;
    if (limit != engine->stack_limit) {
        engine->stack_limit = limit;
        LIST_FOR_EACH (fw_wasm_instance, instance, &engine->instances)
            instance->stack_limit = limit;
    }
    fw_interpreter layout = interp_layout(engine);
    TRY(fw_jit_attach(engine->jit, &layout, error));
    session->is_attached = true;
    fw_deopt_thread_options options = {sizeof options, .context = engine->tiering,
                                       .stack_top = stack.data + stack.size};
    return engine->tiering->deopt
               ? fw_deopt_attach(engine->tiering->deopt, &options, &session->thread, error)
               : FW_OK;
}

static void end_session(const struct session *session)
{
    fw_deopt_detach(session->thread);
    if (session->is_attached)
        fw_jit_detach(session->engine->jit, (const void *)&session->engine->innermost);
    tier_running = session->outer;
}

static fw_status run_guest(fw_wasm *engine, void (*body)(void *), void *argument, fw_error *error)
{
    __attribute__((cleanup(end_session))) struct session session = {engine, .outer = tier_running};
    tier_running = engine;
    uintptr_t limit;
    TRY(find_stack_limit(&limit, error));
    if (!engine->catcher)
        TRY(attach(&session, limit, error));
    else if (limit != engine->stack_limit)
        return FAIL(error, FW_ERROR_BUSY, "a call of this engine is running on another thread");
    IN_GUESTS_FLOAT_MODE();
    return wasm_try(engine, body, argument, error);
}

struct call {
    const fw_wasm_function *function;
    uint64_t *values;
};

static void make_call(void *argument)
{
    const struct call *call = argument;
    fw_wasm_instance *instance = call->function->instance;
    if ((uintptr_t)__builtin_frame_address(0) < instance->stack_limit)
        wasm_trap(instance, FW_WASM_TRAP_STACK_EXHAUSTED);
    interp_call(call->function, call->values);
}

fw_status fw_wasm_call(fw_wasm_function *function, const char *signature, fw_wasm_value *values,
                       fw_error *error)
{
    if (!function)
        return FAIL(error, FW_ERROR_ARGUMENT, "there is no function to call");
    const struct wasm_signature *type = wasm_function_type(function);
    if (strcmp(signature, type->params) != 0)
        return FAIL(error, FW_ERROR_ARGUMENT, "the function's signature is '%.200s', not '%.200s'",
                    type->params, signature);
    struct call call = {function, values ? (uint64_t *)values : &(uint64_t){0}};
    wasm_narrow(call.values, type->params, type->param_count);
    return run_guest(function->instance->engine, make_call, &call, error);
}

static void start(void *argument)
{
    fw_wasm_instance *instance = argument;
    uint32_t function = instance->module->decoded.start;
    wasm_instance_fill(instance);
    if (function != NO_INDEX)
        make_call(&(struct call){wasm_function_at(instance, function)->self, &(uint64_t){0}});
}

static fw_status set_up(fw_wasm_instance *instance, const fw_wasi_options *wasi, fw_error *error)
{
    if (wasi)
        TRY(wasi_create(wasi, &instance->wasi, error));
    TRY(wasm_link(instance, wasi ? wasi_provide : NULL, error));
    TRY(wasm_instance_allocate(instance, error));
    return run_guest(instance->engine, start, instance, error);
}

fw_status fw_wasm_instantiate(fw_wasm_module *module, const fw_wasi_options *wasi,
                              fw_wasm_instance **instance, fw_error *error)
{
    *instance = wasm_instance_create(module);
    fw_status status = *instance ? set_up(*instance, wasi, error) : FAIL_MEMORY(error);
    if (status != FW_OK) {
        fw_wasm_instance_destroy(*instance);
        *instance = NULL;
    }
    return status;
}

void fw_wasm_instance_destroy(fw_wasm_instance *instance)
{
    if (!instance || instance->is_shared)
        return;
    wasi_destroy(instance->wasi);
    wasm_instance_destroy(instance);
}
