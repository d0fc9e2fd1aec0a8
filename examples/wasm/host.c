/* Loads a plugin, gives it a function, shares its memory, and survives its trap. */
#include <err.h>
#include <framewright/wasm.h>
#include <stdio.h>
#include <string.h>

#define MUST(call)                                                                                 \
    do {                                                                                           \
        if ((call) != FW_OK)                                                                       \
            errx(1, "%s", error.message);                                                          \
    } while (0)

static fw_status say(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                     fw_error *error)
{
    size_t size;
    const uint8_t *memory = fw_wasm_memory(caller, &size);
    uint32_t address = (uint32_t)values[0].i32;
    if (address >= size || !memchr(memory + address, 0, size - address)) {
        strcpy(error->message, "say: the text is outside the memory");
        return FW_ERROR_ARGUMENT;
    }
    printf("%s says: %s\n", (const char *)context, memory + address);
    return FW_OK;
}

static fw_wasm_function *function_of(const fw_wasm_instance *instance, const char *name)
{
    const fw_wasm_export *export = fw_wasm_find(instance, name);
    return export ? export->function : NULL;
}

int main(int argc, char **argv)
{
    static char bytes[1 << 20];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        errx(2, "usage: wasm_host plugin.wasm");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    fw_wasm *engine;
    fw_wasm_module *module;
    fw_wasm_instance *instance;
    fw_error error;
    MUST(fw_wasm_create(NULL, &engine, &error));
    MUST(fw_wasm_define(engine, "env", "say", "i:", say, "the plugin", &error));
    MUST(fw_wasm_load(engine, argv[1], bytes, size, &module, &error));
    MUST(fw_wasm_instantiate(module, NULL, &instance, &error));

    fw_wasm_value values[2] = {{.i32 = 1000000}, {.i32 = 7}};
    MUST(fw_wasm_call(function_of(instance, "sum_of_shares"), "ii:I", values, &error));
    printf("the sum is %lld\n", (long long)values[0].i64);

    values[0].i32 = 10;
    values[1].i32 = 0;
    if (fw_wasm_call(function_of(instance, "sum_of_shares"), "ii:I", values, &error) ==
        FW_ERROR_TRAP) {
        printf("trap: %s\n", error.message);
        for (const fw_wasm_frame *frame = fw_wasm_last_trap(engine)->innermost; frame;
             frame = frame->caller) {
            if (frame->function)
                printf("  %s at %s:%u\n", frame->function, frame->file, frame->line);
        }
    }
    fw_wasm_destroy(engine);
    return 0;
}
