/* Has LLVM's own JIT link a module, hands the result over, and runs its main: llvm_host FILE.ll
 * LLVM gives the linked object to gdb, so that list is where it is taken from. */
#include <dlfcn.h>
#include <framewright/loader.h>

#include "assembler.h"

void LLVMInitializeX86TargetInfo(void), LLVMInitializeX86Target(void),
    LLVMInitializeX86TargetMC(void), LLVMInitializeX86AsmPrinter(void);
void *LLVMContextCreate(void);
int LLVMCreateMemoryBufferWithContentsOfFile(const char *path, void **buffer, char **message);
int LLVMParseIRInContext(void *context, void *buffer, void **module, char **message);
int LLVMCreateJITCompilerForModule(void **engine, void *module, unsigned level, char **message);
uint64_t LLVMGetFunctionAddress(void *engine, const char *name);

struct entry {
    const struct entry *next, *previous;
    const void *file;
    uint64_t size;
};

struct descriptor {
    uint32_t version, action;
    const struct entry *relevant;
};

void host_print_stack(void)
{
    void *pcs[64];
    fw_jit_frame frame;
    for (int i = 0, count = fw_backtrace(pcs, 64); i < count; i++)
        printf("%s ", fw_jit_lookup((char *)pcs[i] - 1, &frame, 1) ? frame.name : "-");
}

int main(int count, char **arguments)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    void *buffer;
    void *module;
    void *engine;
    char *message;
    EXPECT(!LLVMCreateMemoryBufferWithContentsOfFile(arguments[count - 1], &buffer, &message));
    EXPECT(!LLVMParseIRInContext(LLVMContextCreate(), buffer, &module, &message));
    EXPECT(!LLVMCreateJITCompilerForModule(&engine, module, 2, &message));
    int (*entry)(void) = (int (*)(void))LLVMGetFunctionAddress(engine, "main");
    const struct descriptor *list = dlsym(RTLD_DEFAULT, "__jit_debug_descriptor");
    EXPECT(list && list->relevant);

    fw_jit *jit;
    fw_object *object;
    MUST(fw_jit_create(NULL, &jit, &error));
    MUST(fw_object_create_linked(jit, list->relevant->file, list->relevant->size, NULL, &object,
                                 &error));
    EXPECT(fw_object_symbol(object, "main") == (void *)entry);
    int status = entry();
    fw_object_destroy(object);
    EXPECT(fw_jit_lookup((void *)entry, &(fw_jit_frame){0}, 1) == 0);
    fw_jit_destroy(jit);
    return status;
}
