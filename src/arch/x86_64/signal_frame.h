/* See arch/signal_frame.h. The frame is the return address, the context, the siginfo, and then the
 * state of the vector registers. */
#ifndef ARCH_X86_64_SIGNAL_FRAME_H
#define ARCH_X86_64_SIGNAL_FRAME_H

#include <string.h>

enum { SIGNAL_RED_ZONE = 128, SIGNAL_FRAME_ALIGNMENT = 64, SMALLEST_SIGNAL_STACK = 2048 };
enum { LIBC_SETS_RESTORER = true };

/* What the kernel says of the state that follows the 512 bytes of fxsave. */
struct xsave_summary {
    uint32_t magic, size;
    uint64_t features;
};

static inline struct xsave_summary xsave_summary_of(const ucontext_t *context)
{
    enum { FXSAVE_SIZE = 512, SUMMARY_OFFSET = 464, XSAVE_MAGIC = 0x46505853 };
    struct xsave_summary summary = {0};
    if (context->uc_mcontext.fpregs)
        memcpy(&summary, (const uint8_t *)context->uc_mcontext.fpregs + SUMMARY_OFFSET,
               sizeof summary);
    return summary.magic == XSAVE_MAGIC ? summary : (struct xsave_summary){.size = FXSAVE_SIZE};
}

static inline bool signal_frame_can_move(const siginfo_t *info, const ucontext_t *context,
                                         const void *cfa)
{
    (void)info;
    uint64_t shadow_stack = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_stack)); /* a nop where there is none */
    return cfa == context && context->uc_mcontext.fpregs && shadow_stack == 0;
}

static inline uintptr_t signal_frame_start(const siginfo_t *info, const ucontext_t *context)
{
    (void)info;
    return (uintptr_t)context - sizeof(void *);
}

static inline uintptr_t signal_frame_end(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.fpregs + xsave_summary_of(context).size;
}

static inline void signal_frame_rebase(ucontext_t *copy, uintptr_t distance)
{
    copy->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)copy->uc_mcontext.fpregs + distance);
}

static inline void signal_frame_enter(ucontext_t *context, const struct handler_call *call)
{
    const greg_t trap_flag = 1 << 8, direction_flag = 1 << 10, resume_flag = 1 << 16;
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RIP] = (greg_t)call->function;
    registers[REG_RSP] = (greg_t)call->start;
    registers[REG_RDI] = (greg_t)call->arguments[0];
    registers[REG_RSI] = (greg_t)call->arguments[1];
    registers[REG_RDX] = (greg_t)call->arguments[2];
    registers[REG_RCX] = (greg_t)call->arguments[3];
    registers[REG_RAX] = 0;
    registers[REG_EFL] &= ~(trap_flag | direction_flag | resume_flag);
    context->uc_mcontext.fpregs = NULL; /* the kernel then resets them, as it does for a handler */
}

/* The kernel restores the thread's own rights as the handler returns. */
static inline void signal_frame_open_keys(const ucontext_t *context)
{
    const uint64_t has_keys = 1 << 9;
    if (xsave_summary_of(context).features & has_keys)
        __asm__ volatile("wrpkru" : : "a"(0), "c"(0), "d"(0) : "memory");
}

#endif
