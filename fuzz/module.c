/* The input as a WebAssembly module. One that is valid is translated for the interpreter, compiled
 * with the verifier on, and described from its DWARF; it is not run, since it may never end. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"
#include "wasm/interp/code.h"

static void warn(void *context, const char *message)
{
    (void)context;
    if (strstr(message, "fails to compile") && !strstr(message, "budget")) {
        fprintf(stderr, "%s\n", message);
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fw_wasm_options options = {sizeof options, FW_WASM_TIER_JIT, "all,verify,eager", .warn = warn};
    fw_wasm *engine;
    fw_wasm_module *module;
    if (fw_wasm_create(&options, &engine, NULL) != FW_OK)
        abort();
    if (fw_wasm_load(engine, "input", data, size, &module, NULL) == FW_OK) {
        fw_wasm_instance *instance = wasm_instance_create(module);
        for (uint32_t i = module->decoded.imported[FW_WASM_FUNCTION];
             i < module->decoded.functions.count; i++) {
            interp_translate(instance, i, false);
            interp_translate(instance, i, true);
        }
    }
    fw_wasm_destroy(engine);
    return 0;
}
