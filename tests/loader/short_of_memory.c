/* Fails each allocation of publishing and loading in turn: short_of_memory FILE...
 * Prints how many it has failed. */
#include <framewright/loader.h>

#include "assembler.h"
#include "failing_allocations.h"

static fw_status publish_built(fw_jit *jit, fw_error *error)
{
    static struct assembler a;
    void *code;
    fw_status status = fw_jit_allocate(jit, 256, &code, error) ?: fw_frame_create(&a.frame, error);
    if (status != FW_OK)
        return status;
    assemble_caller(&a, 0, 1);
    fw_frame_set_personality(a.frame, abort, NULL);
    fw_frame_catch(a.frame, 1, 5, 6, NULL);
    fw_code *published[3] = {0};
    for (size_t i = 0; i < 3 && status == FW_OK; i++) {
        fw_function function = function_at((char *)code + 64 * i, a.size, "built", a.frame);
        function.file = "built.js";
        status = fw_jit_publish(jit, &function, 1, &published[i], error);
        EXPECT(fw_jit_lookup(function.code, &(fw_jit_frame){0}, 1) == (status == FW_OK));
    }
    for (size_t i = 0; i < 3; i++)
        fw_jit_retire(jit, published[i]);
    fw_frame_destroy(a.frame);
    MUST(fw_jit_release(jit, code, &error));
    return status;
}

static void *resolve_all(void *context, const char *symbol)
{
    (void)symbol;
    return context;
}

static fw_status load(fw_jit *jit, const char *path, fw_error *error)
{
    static char bytes[1 << 16];
    size_t size = read_file(path, bytes, sizeof bytes);
    fw_object_options options = {sizeof options, path, resolve_all, bytes,
                                 .flags = FW_OBJECT_NO_CONSTRUCTORS};
    fw_object *object;
    fw_status status = fw_object_create(jit, bytes, size, &options, &object, error);
    EXPECT(status != FW_OK || fw_object_symbol(object, "main"));
    fw_object_destroy(object);
    return status;
}

int main(int count, char **arguments)
{
    for (long number = 1;; number++) {
        countdown = number;
        fw_jit *jit;
        fw_error error = {0};
        fw_jit_options options = {sizeof options, .tools = FW_JIT_GDB | FW_JIT_JITDUMP};
        fw_status status = fw_jit_create(&options, &jit, &error) ?: publish_built(jit, &error);
        for (int i = 1; i < count && status == FW_OK; i++)
            status = load(jit, arguments[i], &error);
        fw_jit_destroy(jit);
        EXPECT(status == FW_OK || (status == FW_ERROR_MEMORY && strstr(error.message, "memory")));
        EXPECT(live_blocks <= 0);
        if (countdown > 0)
            return printf("%ld\n", number - 1) < 0 || status != FW_OK;
    }
}
