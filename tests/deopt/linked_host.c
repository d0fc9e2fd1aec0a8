/* Prints the result of a module's main, which LLVM's own JIT has linked: linked_host FILE.ll */
#include "client.h"
#include "llvm_jit.h"

void LLVMAddSymbol(const char *name, const void *address);

static fw_exit_end interpret(void *context, fw_exit *exit)
{
    (void)context;
    exit->result.integer[0] = exit->frames[0].values[0].bits + exit->reason;
    return FW_EXIT_DONE;
}

int main(int count, char **arguments)
{
    const struct entry *linked;
    fw_unit *unit;
    start_runtime((fw_deopt_options){.resume = interpret});
    LLVMAddSymbol("__llvm_deoptimize", fw_deopt_stub(FW_STUB_LLVM));
    const void *code = link_with_llvm(arguments[count - 1], &linked);
    MUST(fw_deopt_load_linked(deopt, linked->file, linked->size, NULL, NULL, &unit, &error));
    printf("%llu\n", (unsigned long long)call_code(code, 40));
    stop_runtime();
    return 0;
}
