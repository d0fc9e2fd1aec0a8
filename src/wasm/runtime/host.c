#include "wasm/runtime/host.h"

#include "wasm/runtime/float_mode.h"
#include "wasm/runtime/trap.h"

void wasm_narrow(uint64_t *values, const char *types, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        values[i] = wasm_is_narrow(types[i]) ? (uint32_t)values[i] : values[i];
}

void wasm_call_host(const fw_wasm_function *function, uint64_t *values)
{
    fw_wasm_instance *instance = function->instance;
    fw_error error;
    error.message[0] = 0;
    const struct wasm_host *host = function->host;
    float_mode_switch(host->is_built_in);
    fw_status status = host->call(host->context, instance, (fw_wasm_value *)values, &error);
    float_mode_switch(true);
    if (status != FW_OK)
        wasm_trap_with(instance->engine, FW_WASM_TRAP_HOST_FAILED, error.message);
    const struct wasm_signature *signature = wasm_function_type(function);
    wasm_narrow(values, signature->results, signature->result_count);
}
