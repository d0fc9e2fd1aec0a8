/* See arch/signal_frame.h. The frame is the siginfo and the context, and points nowhere. */
#ifndef ARCH_ARM_SIGNAL_FRAME_H
#define ARCH_ARM_SIGNAL_FRAME_H

enum { SIGNAL_RED_ZONE = 0, SIGNAL_FRAME_ALIGNMENT = 8, SMALLEST_SIGNAL_STACK = 2048 };
enum { LIBC_SETS_RESTORER = true };

static inline bool signal_frame_can_move(const siginfo_t *info, const ucontext_t *context,
                                         const void *cfa)
{
    (void)context;
    return cfa == info;
}

static inline uintptr_t signal_frame_start(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return (uintptr_t)info;
}

static inline uintptr_t signal_frame_end(const ucontext_t *context)
{
    return (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
}

static inline void signal_frame_rebase(ucontext_t *copy, uintptr_t distance)
{
    (void)copy;
    (void)distance;
}

static inline void signal_frame_enter(ucontext_t *context, const struct handler_call *call)
{
    mcontext_t *saved = &context->uc_mcontext;
    saved->arm_r0 = call->arguments[0];
    saved->arm_r1 = call->arguments[1];
    saved->arm_r2 = call->arguments[2];
    saved->arm_r3 = call->arguments[3];
    saved->arm_lr = call->restorer;
    saved->arm_sp = call->start;
    native_context_set_pc(context, call->function);
}

static inline void signal_frame_open_keys(const ucontext_t *context)
{
    (void)context; /* it has no protection keys */
}

#endif
