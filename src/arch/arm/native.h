/* See arch/native.h. */
#ifndef ARCH_ARM_NATIVE_H
#define ARCH_ARM_NATIVE_H

#include <framewright/crash.h>
#include <ucontext.h>

#include "arch/arm/arm.h"
#include "base/kernel.h"

#define NATIVE_ARCH (&arch_arm)
#define NATIVE_EXEC_AGAIN ""

enum {
    NATIVE_DEFERS_TIMERS_FROM = INT32_MAX,
    NATIVE_HAS_LINK = true,
    NATIVE_NEEDS_CODE_FLUSH = true,
    NATIVE_MODE_BITS = 1,
    NATIVE_SP = FW_ARM_SP,
    NATIVE_FP = ARM_R11,
    NATIVE_SECOND_FP = ARM_R7,
    NATIVE_TLS_IS_BELOW = false, /* of static blocks, as seen from the thread pointer */
    NATIVE_DTV_OFFSET = 0,       /* where glibc keeps the dynamic thread vector, from there */
};

/* What entry.S pushes. */
struct caller_state {
    uint32_t padding, r4, r5, r6, second_fp, r8, r9, r10, fp, pc;
};

static inline uint64_t caller_state_sp(const struct caller_state *caller)
{
    return (uintptr_t)(caller + 1);
}

static inline uint64_t caller_state_second_fp(const struct caller_state *caller)
{
    return caller->second_fp;
}

static inline uint64_t native_address_mask(void)
{
    return UINT64_MAX;
}

static inline void native_registers_of_caller(const struct caller_state *caller,
                                              fw_registers *registers)
{
    uint32_t words[sizeof *caller / sizeof(uint32_t)];
    memcpy(words, caller, sizeof words);
    registers->pc = caller->pc;
    registers->known = ARM_PRESERVED;
    for (unsigned number = 4; number <= ARM_R11; number++)
        registers->value[number] = words[number - 3];
    registers_set(registers, FW_ARM_SP, caller_state_sp(caller));
}

/* getcontext leaves the CPSR alone. It stores lr, with its state bit, as the pc too. Where a signal
 * finds the two equal, that state is right as well, and no flags outlast the call. */
static inline uint32_t context_status(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
    return saved->arm_pc == saved->arm_lr ? saved->arm_pc % 2 << ARM_CPSR_THUMB_BIT
                                          : saved->arm_cpsr;
}

static inline void native_position_of_context(const ucontext_t *context, uint64_t *pc, uint64_t *sp,
                                              uint64_t *fp)
{
    *pc = context->uc_mcontext.arm_pc | (context_status(context) >> ARM_CPSR_THUMB_BIT & 1);
    *sp = context->uc_mcontext.arm_sp;
    *fp = context->uc_mcontext.arm_fp;
}

static inline void native_registers_of_context(const ucontext_t *context, fw_registers *registers)
{
    uint32_t words[FW_ARM_CPSR];
    memcpy(words, (const uint8_t *)context + ARM_CONTEXT_REGISTERS, sizeof words);
    for (unsigned number = 0; number < FW_ARM_CPSR; number++)
        registers->value[number] = words[number];
    registers->value[FW_ARM_CPSR] = context_status(context);
    registers->known = ARM_GENERAL;
    registers->pc = words[FW_ARM_PC] | (context_status(context) >> ARM_CPSR_THUMB_BIT & 1);
}

/* What a frame's rule may depend on beside its pc: the flags. */
static inline unsigned native_conditions(const fw_registers *registers)
{
    return (uint32_t)registers->value[FW_ARM_CPSR] >> ARM_CPSR_FLAGS_BIT;
}

static inline uint64_t native_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/* The instruction before is `svc 0`. */
static inline bool native_context_left_kernel(const ucontext_t *context)
{
    bool is_in_thumb = context->uc_mcontext.arm_cpsr >> ARM_CPSR_THUMB_BIT & 1;
    uint32_t address = context->uc_mcontext.arm_pc - (is_in_thumb ? 2 : 4);
    return kernel_page_is_readable(address) &&
           (is_in_thumb ? *(const uint16_t *)address == 0xdf00
                        : *(const uint32_t *)address == 0xef000000);
}

/* The code of a function that returns `value`. */
static inline uint64_t native_constant_function(uint8_t value)
{
    return 0xe12fff1ee3a00000 | value;
}

/* The error code is the fault status register. */
static inline fw_access native_context_access(const ucontext_t *context)
{
    const uint32_t page_fault = 14, was_write = 1 << 11, was_fetch = 1u << 31;
    const mcontext_t *saved = &context->uc_mcontext;
    return saved->trap_no != page_fault    ? FW_ACCESS_UNKNOWN
           : saved->error_code & was_fetch ? FW_ACCESS_EXECUTE
           : saved->error_code & was_write ? FW_ACCESS_WRITE
                                           : FW_ACCESS_READ;
}

static inline void native_context_set_pc(ucontext_t *context, uint64_t pc)
{
    const uint32_t if_then_state = 0x0600fc00;
    mcontext_t *saved = &context->uc_mcontext;
    saved->arm_pc = (uint32_t)pc & ~1u;
    saved->arm_cpsr &= ~(if_then_state | 1u << ARM_CPSR_THUMB_BIT);
    saved->arm_cpsr |= (uint32_t)is_thumb(pc) << ARM_CPSR_THUMB_BIT;
}

static inline void native_context_keep_rounding(const ucontext_t *context)
{
    (void)context; /* a handler inherits the floating-point modes */
}

void native_call_on_stack(void *argument, void (*function)(void *), void *stack_top);

#endif
