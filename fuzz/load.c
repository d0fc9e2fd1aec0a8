/* Loads the input as an object, and takes it as a linked one. None of its code runs. */
#include <elf.h>
#include <framewright/loader.h>
#include <stdlib.h>

#include "fuzz.h"
#include "loader/link_arch.h"

enum { CAPACITY = 16 << 20 };

static void *resolve(void *context, const char *symbol)
{
    return symbol[0] == 'x' ? NULL : context;
}

/* An object for another architecture is refused before its relocations, so the last bytes stand for
 * one. */
static void relocate_for_aarch64(struct bytes input)
{
    struct relocation_values values;
    uint16_t type;
    if (input.size < sizeof values + sizeof type)
        return;
    memcpy(&values, input.data + input.size - sizeof values, sizeof values);
    memcpy(&type, input.data + input.size - sizeof values - sizeof type, sizeof type);
    type %= R_AARCH64_COPY;
    const struct relocation_kind *kind = link_arch_aarch64.kind_of(type);
    uint8_t *field = kind && !kind->unsupported && kind->size > 0 ? calloc(1, kind->size) : NULL;
    if (field)
        link_arch_aarch64.apply(type, field, &values);
    free(field);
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
    relocate_for_aarch64((struct bytes){data, size});
    /* This succeeds only if nothing is left. */
    void *all;
    if (fw_jit_reserve(jit, CAPACITY, &all, NULL) || fw_jit_release(jit, all, NULL))
        abort();
    return 0;
}
