/* See arch/signal_frame.h. The frame is the siginfo, the context, any records that do not fit in
 * that, and a frame record. */
#ifndef ARCH_AARCH64_SIGNAL_FRAME_H
#define ARCH_AARCH64_SIGNAL_FRAME_H

enum { SIGNAL_RED_ZONE = 0, SIGNAL_FRAME_ALIGNMENT = 16, SMALLEST_SIGNAL_STACK = 5120 };
enum { LIBC_SETS_RESTORER = false };

/* One of those that follow the general registers. The first has the vector registers. */
struct context_record {
    uint32_t magic, size;
    uint64_t first_word;
};

static inline bool signal_frame_can_move(const siginfo_t *info, const ucontext_t *context,
                                         const void *cfa)
{
    (void)context;
    register uint64_t lacks_control_stack __asm__("x16") = 1;
    __asm__ volatile("hint #40" : "+r"(lacks_control_stack)); /* chkfeat */
    return cfa == info && lacks_control_stack;
}

static inline uintptr_t signal_frame_start(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return (uintptr_t)info;
}

static inline uintptr_t signal_frame_end(const ucontext_t *context)
{
    return ((uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size) &
           -(uintptr_t)SIGNAL_FRAME_ALIGNMENT;
}

static inline void signal_frame_rebase(ucontext_t *copy, uintptr_t distance)
{
    enum { MAGIC_OF_EXTRA_SPACE = 0x45585401 };
    uint8_t *records = (uint8_t *)copy->uc_mcontext.__reserved;
    size_t last = sizeof copy->uc_mcontext.__reserved - sizeof(struct context_record);
    for (size_t at = 0; at <= last;) {
        struct context_record *record = (struct context_record *)(records + at);
        if (record->magic == MAGIC_OF_EXTRA_SPACE)
            record->first_word += distance;
        if (record->size == 0)
            break;
        at += record->size;
    }
}

static inline void signal_frame_enter(ucontext_t *context, const struct handler_call *call)
{
    mcontext_t *saved = &context->uc_mcontext;
    for (unsigned i = 0; i < 4; i++)
        saved->regs[i] = call->arguments[i];
    saved->regs[FW_AARCH64_FP] = call->end - 2 * sizeof(uint64_t);
    saved->regs[FW_AARCH64_FP + 1] = call->restorer;
    saved->sp = call->start;
    native_context_set_pc(context, call->function);
    /* A handler begins outside streaming mode, so only the first record stays. */
    uint8_t *records = (uint8_t *)saved->__reserved;
    *(struct context_record *)(records + ((struct context_record *)records)->size) =
        (struct context_record){0};
}

static inline void signal_frame_open_keys(const ucontext_t *context)
{
    (void)context; /* permission overlays stay as the kernel sets them */
}

#endif
