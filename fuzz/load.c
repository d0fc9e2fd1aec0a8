/* Loads the input as an object, and takes it as a linked one. None of its code runs. */
#include <framewright/loader.h>
#include <stdlib.h>

#include "fuzz.h"

enum { CAPACITY = 16 << 20 };

static void *resolve(void *context, const char *symbol)
{
    return symbol[0] == 'x' ? NULL : context;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static fw_jit *jit;
    if (!jit &&
        fw_jit_create(&(fw_jit_options){sizeof(fw_jit_options), CAPACITY, FW_JIT_GDB}, &jit, NULL))
        abort();
    fw_object_options options = {sizeof options, "input", resolve, &jit,
                                 .flags = FW_OBJECT_NO_CONSTRUCTORS};
    for (int is_linked = 0; is_linked < 2; is_linked++) {
        fw_object *object;
        fw_error error = {0};
        fw_status status = (is_linked ? fw_object_create_linked : fw_object_create)(
            jit, data, size, &options, &object, &error);
        if (status == FW_OK)
            fw_jit_lookup(fw_object_symbol(object, "main"), &(fw_jit_frame){0}, 1);
        else if (object || !error.message[0] || (status == FW_ERROR_FORMAT && error.offset > size))
            abort();
        fw_object_destroy(object);
    }
    /* This succeeds only if nothing is left. */
    void *all;
    if (fw_jit_reserve(jit, CAPACITY, &all, NULL) || fw_jit_release(jit, all, NULL))
        abort();
    return 0;
}
