/* See arch/native.h. */
#ifndef ARCH_X86_64_NATIVE_H
#define ARCH_X86_64_NATIVE_H

#include <framewright/crash.h>
#include <ucontext.h>

#include "arch/x86_64/x86_64.h"

#define NATIVE_ARCH (&arch_x86_64)

/* mov (%rsp),%rax; lea 8(%rsp),%rsi; lea 16(%rsp,%rax,8),%rdx; mov 8(%rip),%rdi; mov $59,%eax;
 * syscall; hlt */
#define NATIVE_EXEC_AGAIN                                                                          \
    "\x48\x8b\x04\x24\x48\x8d\x74\x24\x08\x48\x8d\x54\xc4\x10\x48\x8b\x3d\x08\0\0\0\xb8\x3b\0\0\0" \
    "\x0f\x05\xf4"

enum {
    NATIVE_DEFERS_TIMERS_FROM = 5010,
    NATIVE_HAS_LINK = false,
    NATIVE_NEEDS_CODE_FLUSH = false,
    NATIVE_MODE_BITS = 0,
    NATIVE_SECOND_FP = FW_X86_64_RBP,
    NATIVE_SP = FW_X86_64_RSP,
    NATIVE_FP = FW_X86_64_RBP,
    NATIVE_TLS_IS_BELOW = true, /* of static blocks, as seen from the thread pointer */
    NATIVE_DTV_OFFSET = 8,      /* where glibc keeps the dynamic thread vector, from there */
};

/* What entry.S pushes, up to the return address of the call that entered it. */
struct caller_state {
    uint64_t r15, r14, r13, r12, rbx, fp, pc;
};

static inline uint64_t caller_state_sp(const struct caller_state *caller)
{
    return (uintptr_t)(caller + 1);
}

static inline uint64_t caller_state_second_fp(const struct caller_state *caller)
{
    return caller->fp;
}

static inline uint64_t native_address_mask(void)
{
    return UINT64_MAX;
}

static inline unsigned native_conditions(const fw_registers *registers)
{
    (void)registers;
    return 0;
}

static inline uint64_t native_constant_function(uint8_t value)
{
    return 0xc300000000b8 | (uint64_t)value << 8;
}

static inline void native_registers_of_caller(const struct caller_state *caller,
                                              fw_registers *registers)
{
    registers->pc = caller->pc;
    registers->known = 0;
    registers_set(registers, FW_X86_64_RSP, caller_state_sp(caller));
    registers_set(registers, FW_X86_64_RBP, caller->fp);
    registers_set(registers, FW_X86_64_RBX, caller->rbx);
    registers_set(registers, FW_X86_64_R12, caller->r12);
    registers_set(registers, FW_X86_64_R13, caller->r13);
    registers_set(registers, FW_X86_64_R14, caller->r14);
    registers_set(registers, FW_X86_64_R15, caller->r15);
}

static inline void native_registers_of_context(const ucontext_t *context, fw_registers *registers)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    registers->pc = (uint64_t)saved[REG_RIP];
    registers->known = X86_GENERAL;
    for (unsigned number = 0; number < X86_RETURN_COLUMN; number++)
        registers->value[number] = (uint64_t)saved[x86_context_slot[number]];
}

static inline void native_position_of_context(const ucontext_t *context, uint64_t *pc, uint64_t *sp,
                                              uint64_t *fp)
{
    *pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    *sp = (uint64_t)context->uc_mcontext.gregs[REG_RSP];
    *fp = (uint64_t)context->uc_mcontext.gregs[REG_RBP];
}

static inline uint64_t native_thread_pointer(void)
{
    uint64_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* `syscall` leaves its return address in rcx and the flags in r11. A fault sets the resume flag; so
 * does an interrupt inside a string instruction, which the caller's accounting has to absorb. */
static inline bool native_context_left_kernel(const ucontext_t *context)
{
    const greg_t resume_flag = 1 << 16;
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_RCX] == saved[REG_RIP] || (saved[REG_EFL] & resume_flag);
}

static inline fw_access native_context_access(const ucontext_t *context)
{
    const greg_t page_fault = 14, was_write = 1 << 1, was_fetch = 1 << 4;
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_TRAPNO] != page_fault ? FW_ACCESS_UNKNOWN
           : saved[REG_ERR] & was_fetch    ? FW_ACCESS_EXECUTE
           : saved[REG_ERR] & was_write    ? FW_ACCESS_WRITE
                                           : FW_ACCESS_READ;
}

static inline void native_context_set_pc(ucontext_t *context, uint64_t pc)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}

/* The kernel resets both control words for a handler. */
static inline void native_context_keep_rounding(const ucontext_t *context)
{
    fpregset_t saved = context->uc_mcontext.fpregs;
    if (saved)
        __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(saved->mxcsr), "m"(saved->cwd));
}

void native_call_on_stack(void *argument, void (*function)(void *), void *stack_top);

#endif
