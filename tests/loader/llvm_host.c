/* Has LLVM's own JIT link a module, hands the result over, and runs its main: llvm_host FILE.ll */
#include <framewright/loader.h>

#include "assembler.h"
#include "llvm_jit.h"

void host_print_stack(void)
{
    void *pcs[64];
    fw_jit_frame frame;
    for (int i = 0, count = fw_backtrace(pcs, 64); i < count; i++)
        printf("%s ", fw_jit_lookup((char *)pcs[i] - 1, &frame, 1) ? frame.function : "-");
}

int main(int count, char **arguments)
{
    const struct entry *linked;
    int (*entry)(void) = (int (*)(void))link_with_llvm(arguments[count - 1], &linked);
    fw_jit *jit;
    fw_object *object;
    MUST(fw_jit_create(NULL, &jit, &error));
    MUST(fw_object_create_linked(jit, linked->file, linked->size, NULL, &object, &error));
    EXPECT(fw_object_symbol(object, "main") == (void *)entry);
    int status = entry();
    fw_object_destroy(object);
    EXPECT(fw_jit_lookup((void *)entry, &(fw_jit_frame){0}, 1) == 0);
    fw_jit_destroy(jit);
    return status;
}
