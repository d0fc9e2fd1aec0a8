/* Has LLVM's own JIT link a module. LLVM gives the linked object to gdb, so that list is where it
 * is taken from. */
#ifndef LLVM_JIT_H
#define LLVM_JIT_H

#include <dlfcn.h>
#include <stdint.h>

#include "expect.h"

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

/* Returns the address of its main. */
static inline void *link_with_llvm(const char *path, const struct entry **linked)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    void *buffer;
    void *module;
    void *engine;
    char *message;
    EXPECT(!LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message));
    EXPECT(!LLVMParseIRInContext(LLVMContextCreate(), buffer, &module, &message));
    EXPECT(!LLVMCreateJITCompilerForModule(&engine, module, 2, &message));
    void *entry = (void *)LLVMGetFunctionAddress(engine, "main");
    const struct descriptor *list = dlsym(RTLD_DEFAULT, "__jit_debug_descriptor");
    EXPECT(list && list->relevant);
    *linked = list->relevant;
    return entry;
}

#endif
