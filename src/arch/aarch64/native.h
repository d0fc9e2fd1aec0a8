/* See arch/native.h. */
#ifndef ARCH_AARCH64_NATIVE_H
#define ARCH_AARCH64_NATIVE_H

#include <framewright/crash.h>
#include <ucontext.h>

#include "arch/aarch64/aarch64.h"
#include "base/kernel.h"

#define NATIVE_ARCH (&arch_aarch64)
#define NATIVE_EXEC_AGAIN ""

enum {
    NATIVE_DEFERS_TIMERS_FROM = 5016,
    NATIVE_HAS_LINK = true,
    NATIVE_NEEDS_CODE_FLUSH = true,
    NATIVE_MODE_BITS = 0,
    NATIVE_SP = FW_AARCH64_SP,
    NATIVE_FP = FW_AARCH64_FP,
    NATIVE_SECOND_FP = FW_AARCH64_FP,
    NATIVE_TLS_IS_BELOW = false, /* of static blocks, as seen from the thread pointer */
    NATIVE_DTV_OFFSET = 0,       /* where glibc keeps the dynamic thread vector, from there */
};

/* What entry.S stores. */
struct caller_state {
    uint64_t fp, pc, from_x19[10];
};

static inline uint64_t caller_state_sp(const struct caller_state *caller)
{
    return (uintptr_t)(caller + 1);
}

static inline uint64_t caller_state_second_fp(const struct caller_state *caller)
{
    return caller->fp;
}

/* xpaclri strips the signature from lr, and does nothing on a processor that signs nothing. Bit 55
 * is clear in every user address. */
static inline uint64_t native_address_mask(void)
{
    register uint64_t mask __asm__("x30") = ~((uint64_t)1 << 55);
    __asm__("hint #7" : "+r"(mask));
    return mask;
}

static inline void native_registers_of_caller(const struct caller_state *caller,
                                              fw_registers *registers)
{
    registers->pc = caller->pc;
    registers->known = AARCH64_PRESERVED;
    memcpy(&registers->value[19], caller->from_x19, sizeof caller->from_x19);
    registers->value[FW_AARCH64_FP] = caller->fp;
    registers_set(registers, FW_AARCH64_SP, caller_state_sp(caller));
}

static inline void native_position_of_context(const ucontext_t *context, uint64_t *pc, uint64_t *sp,
                                              uint64_t *fp)
{
    *pc = context->uc_mcontext.pc;
    *sp = context->uc_mcontext.sp;
    *fp = context->uc_mcontext.regs[FW_AARCH64_FP];
}

static inline void native_registers_of_context(const ucontext_t *context, fw_registers *registers)
{
    memcpy(registers->value, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    registers->value[FW_AARCH64_SP] = context->uc_mcontext.sp;
    registers->known = UINT32_MAX;
    registers->pc = context->uc_mcontext.pc;
}

static inline unsigned native_conditions(const fw_registers *registers)
{
    (void)registers;
    return 0;
}

static inline uint64_t native_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/* The instruction before is `svc 0`. */
static inline bool native_context_left_kernel(const ucontext_t *context)
{
    uint64_t address = context->uc_mcontext.pc - 4;
    return kernel_page_is_readable(address) && *(const uint32_t *)address == 0xd4000001;
}

static inline uint64_t native_constant_function(uint8_t value)
{
    return 0xd65f03c052800000 | (uint64_t)value << 5;
}

/* From the syndrome, which is one of the records after the registers. */
static inline fw_access native_context_access(const ucontext_t *context)
{
    enum { ESR_MAGIC_WORD = 0x45535201, CLASS_SHIFT = 26, FETCH_ABORT = 0x20, DATA_ABORT = 0x24 };
    enum { WAS_WRITE = 1 << 6, WAS_CACHE_MAINTENANCE = 1 << 8 };
    const mcontext_t *saved = &context->uc_mcontext;
    struct reader records =
        reader_of((struct bytes){(const uint8_t *)saved->__reserved, sizeof saved->__reserved});
    for (uint32_t magic; (magic = read_u32(&records)) != ESR_MAGIC_WORD;) {
        if (magic == 0 || !reader_skip(&records, read_u32(&records) - 2 * sizeof magic))
            return FW_ACCESS_UNKNOWN;
    }
    read_u32(&records);
    uint32_t syndrome = read_u32(&records);
    if (syndrome >> CLASS_SHIFT != DATA_ABORT)
        return syndrome >> CLASS_SHIFT == FETCH_ABORT ? FW_ACCESS_EXECUTE : FW_ACCESS_UNKNOWN;
    return (syndrome & (WAS_WRITE | WAS_CACHE_MAINTENANCE)) == WAS_WRITE ? FW_ACCESS_WRITE
                                                                         : FW_ACCESS_READ;
}

static inline void native_context_set_pc(ucontext_t *context, uint64_t pc)
{
    const uint64_t branch_type = 3 << 10;
    context->uc_mcontext.pc = pc;
    context->uc_mcontext.pstate &= ~branch_type;
}

static inline void native_context_keep_rounding(const ucontext_t *context)
{
    (void)context; /* a handler inherits the floating-point modes */
}

void native_call_on_stack(void *argument, void (*function)(void *), void *stack_top);

#endif
