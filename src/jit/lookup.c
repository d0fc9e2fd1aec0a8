#include <framewright/jit.h>

#include "codemap/description.h"
#include "codemap/generated.h"

int fw_jit_lookup(const void *address, fw_jit_frame *frames, int max)
{
    struct generated found;
    struct description description;
    if (max <= 0 || !generated_find((uintptr_t)address, &found) ||
        !description_open(generated_description(&found), &description))
        return 0;
    struct stored_source source =
        description_source_at(&description, (uintptr_t)address - found.function.start);
    unsigned flags =
        description.header.flags & DESCRIPTION_INTERPRETED ? FW_FUNCTION_INTERPRETED : 0;
    int count = 0;
    do {
        uint32_t name = description_site(&description, source.site).callee.name;
        frames[count++] = (fw_jit_frame){description_string(&description, name) ?: "",
                                         description_string(&description, source.file), source.line,
                                         source.column, .flags = flags};
    } while (count < max && description_leave_site(&description, &source));
    /* If the function has been retired meanwhile, what was read may be another's. */
    uint64_t serial = found.function.serial;
    atomic_thread_fence(memory_order_acquire);
    return generated_find((uintptr_t)address, &found) && found.function.serial == serial ? count
                                                                                         : 0;
}
