/* Fails each allocation of a whole run in turn. It gives the right result or an error, and leaks
 * nothing. */
#include <err.h>
#include <framewright/wasm.h>

#include "base/file.h"
#include "support/failing_allocations.h"

static fw_status echo(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                      fw_error *error)
{
    (void)context, (void)caller, (void)values, (void)error;
    return FW_OK;
}

static fw_status run(struct bytes bytes, fw_wasm **engine, fw_error *error)
{
    fw_wasm_options options = {sizeof options, .jit = "sync,threshold=5,deopt-every=9"};
    fw_wasi_options wasi = {sizeof wasi, (const char *[]){"name", NULL},
                            .folders = (const char *[]){".", NULL}};
    fw_wasm_module *module;
    fw_wasm_instance *instance;
    fw_wasm_value value = {.i32 = 10};
    fw_status status = fw_wasm_create(&options, engine, error);
    status = status ?: fw_wasm_define(*engine, "host", "call", "i:i", echo, NULL, error);
    status = status ?: fw_wasm_load(*engine, "embedded", bytes.data, bytes.size, &module, error);
    status = status ?: fw_wasm_instantiate(module, &wasi, &instance, error);
    status = status ?: fw_wasm_register(instance, "embedded", error);
    status = status ?: fw_wasm_call(fw_wasm_find(instance, "fib")->function, "i:i", &value, error);
    if (status == FW_OK && value.i32 != 55)
        errx(1, "the result is %d", value.i32);
    return status;
}

int main(int argc, char **argv)
{
    struct bytes bytes;
    if (argc != 2 || file_map(argv[1], &bytes, NULL) != FW_OK)
        return 2;
    long failures = 0;
    for (long failing = 0, kept = 0; countdown <= 0; failing++) {
        fw_wasm *engine;
        fw_error error;
        countdown = failing;
        fw_status status = run(bytes, &engine, &error);
        fw_wasm_destroy(engine);
        kept = failing == 0 ? live_blocks : kept;
        failures += status != FW_OK;
        if (live_blocks != kept || (status != FW_OK && !strstr(error.message, "memory")))
            errx(1, "allocation %ld: %ld blocks leak; %s", failing, live_blocks - kept,
                 status == FW_OK ? "it ran" : error.message);
    }
    return failures < 30;
}
