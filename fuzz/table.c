/* Publishes each function of the input, an .eh_frame. What is accepted goes to libgcc, and its copy
 * must be valid too. */
#include <framewright/jit.h>

#include "fuzz.h"
#include "jit/batch.h"
#include "jit/ready_table.h"

enum { CODE_SIZE = 1 << 20 };

const void *find_fde(const void *pc, void *bases[3]) __asm__("_Unwind_Find_FDE");

static void check_copy(const fw_code *published)
{
    const uint8_t *fde = function_fde(&published->functions[0]);
    uint32_t header[2];
    memcpy(header, fde, sizeof header);
    const uint8_t *cie = fde + sizeof header[0] - header[1];
    struct bytes copy = {cie, (size_t)(fde - cie) + header[0] + 2 * sizeof header[0]};
    struct ready_table table = {0};
    void *bases[3];
    if (ready_table_open(&table, copy, (uintptr_t)cie, NULL) != FW_OK ||
        find_fde(pointer_at(published->functions[0].start), bases) != fde)
        abort();
    ready_table_close(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static fw_jit *jit;
    static void *code;
    if (!jit && (fw_jit_create(&(fw_jit_options){sizeof(fw_jit_options), .tools = FW_JIT_GDB}, &jit,
                               NULL) ||
                 fw_jit_allocate(jit, CODE_SIZE, &code, NULL)))
        abort();
    const uint8_t *address = (uint8_t *)code + CODE_SIZE / 2;
    struct ready_table table = {0};
    bool is_valid =
        ready_table_open(&table, (struct bytes){data, size}, (uintptr_t)address, NULL) == FW_OK;
    for (size_t i = 0; is_valid && i < table.fdes.count; i++) {
        const struct ready_fde *fde = &table.fdes.items[i];
        fw_function function = {
            sizeof function, "f", pointer_at(fde->start), (size_t)fde->size, .eh_frame = data, size,
            address};
        fw_code *published;
        if (fde->start - (uintptr_t)code < CODE_SIZE &&
            fw_jit_publish(jit, &function, 1, &published, NULL) == FW_OK) {
            check_copy(published);
            fw_jit_retire(jit, published);
        }
    }
    ready_table_close(&table);
    return 0;
}
