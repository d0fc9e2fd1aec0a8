#include "preload/signal_stack.h"

#include <errno.h>
#include <setjmp.h>

#include "base/memory.h"
#include "crash/incident.h"
#include "preload/agent.h"
#include "preload/signals.h"

#define AUTODISARM ((int)(1u << 31))

static SIGNAL_SAFE_TLS struct {
    stack_t own;      /* its size is 0 if the thread has none */
    stack_t programs; /* likewise; its flags are AUTODISARM or 0 */
} self;

static atomic_bool is_lent;

static bool is_own(stack_t stack)
{
    return self.own.ss_size > 0 && stack.ss_sp == self.own.ss_sp;
}

static uintptr_t top_of(stack_t stack)
{
    return (uintptr_t)stack.ss_sp + stack.ss_size;
}

/* As the kernel judges it. */
static bool is_running_on(stack_t stack, uintptr_t sp)
{
    return !(stack.ss_flags & AUTODISARM) && stack_holds(stack, sp - 1);
}

static stack_t kernels_stack(void)
{
    stack_t stack = {.ss_flags = SS_DISABLE};
    KERNEL(SYS_sigaltstack, NULL, &stack);
    return stack;
}

/* A signal may come between the stores. */
static void set_programs(stack_t stack)
{
    self.programs.ss_size = 0;
    atomic_signal_fence(memory_order_seq_cst);
    self.programs.ss_sp = stack.ss_sp;
    self.programs.ss_flags = stack.ss_flags & AUTODISARM;
    atomic_signal_fence(memory_order_seq_cst);
    self.programs.ss_size = stack.ss_size;
}

/* A sanitizer's runtime may have set a stack already. */
void signal_stack_enter(stack_t own)
{
    stack_t before;
    if (KERNEL(SYS_sigaltstack, &own, &before) != 0)
        return;
    self.own = own;
    set_programs(before);
}

bool signal_stack_leave(void)
{
    stack_t programs = self.programs;
    programs.ss_flags |= programs.ss_size > 0 ? 0 : SS_DISABLE;
    if (is_own(kernels_stack()) && KERNEL(SYS_sigaltstack, &programs, NULL) != 0)
        return false;
    self.own = self.programs = (stack_t){0};
    return true;
}

void signal_stack_lend(void)
{
    atomic_store(&is_lent, true);
}

/* Returns 0 or a negated errno value, as the kernel would. */
static long change_programs(const stack_t *wanted, bool is_in_use)
{
    int mode = wanted->ss_flags & ~AUTODISARM;
    if (is_in_use)
        return -EPERM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
        return -EINVAL;
    if (mode != SS_DISABLE && wanted->ss_size < SMALLEST_SIGNAL_STACK)
        return -ENOMEM;
    if (wanted->ss_flags & AUTODISARM)
        signals_stand_in_for_all();
    set_programs(mode == SS_DISABLE ? (stack_t){.ss_flags = wanted->ss_flags} : *wanted);
    return 0;
}

INTERPOSER int sigaltstack(const stack_t *restrict ss, stack_t *restrict oss)
{
    if (atomic_load(&agent.has_withdrawn))
        signal_stack_leave();
    if (self.own.ss_size == 0 || !is_own(kernels_stack()) || (ss && agent_is_in_vfork_child()))
        return agent_libc_result(KERNEL(SYS_sigaltstack, ss, oss));
    stack_t before = self.programs;
    bool is_in_use = is_running_on(before, (uintptr_t)__builtin_frame_address(0));
    before.ss_flags |= before.ss_size == 0 ? SS_DISABLE : is_in_use ? SS_ONSTACK : 0;
    long result = ss ? change_programs(ss, is_in_use) : 0;
    if (oss && result == 0)
        *oss = before;
    return agent_libc_result(result);
}

/* What longjmp means under _FORTIFY_SOURCE. It allows a jump to a lower address only from an
 * alternate stack, and asks the kernel about that. */
INTERPOSER void __longjmp_chk(sigjmp_buf env, int val);
void __longjmp_chk(sigjmp_buf env, int val)
{
    bool leaves_stack = stack_holds(self.programs, (uintptr_t)__builtin_frame_address(0));
    void (*jump)(sigjmp_buf, int) = agent_next(leaves_stack ? NEXT_siglongjmp : NEXT___longjmp_chk);
    jump(env, val);
}

/* It asks the kernel to write the mask there, which also makes the main stack grow. */
static bool is_writable(uintptr_t address)
{
    return KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, address, KERNEL_SIGSET_SIZE) == 0;
}

static bool has_room(uintptr_t start, uintptr_t end)
{
    for (uintptr_t page = (uintptr_t)page_start(end - 1); page > start; page -= MIN_PAGE_SIZE) {
        if (!is_writable(MIN(page, end - KERNEL_SIGSET_SIZE)))
            return false;
    }
    return start < end && is_writable(start);
}

enum frame_move signal_stack_move_frame(const siginfo_t *info, const ucontext_t *context, int flags,
                                        struct handler_call *call)
{
    stack_t kernels = context->uc_stack;
    uintptr_t sp = (uintptr_t)context_sp(context);
    bool is_virtual = is_own(kernels) && !atomic_load(&is_lent);
    if (!stack_holds(kernels, (uintptr_t)context) || stack_holds(kernels, sp) ||
        (!is_virtual && (flags & SA_ONSTACK)))
        return FRAME_STAYS;

    stack_t programs = is_virtual ? self.programs : (stack_t){0};
    bool is_nested = is_running_on(programs, sp);
    bool switches = (flags & SA_ONSTACK) && programs.ss_size > 0 && !is_nested;
    uintptr_t start = signal_frame_start(info, context);
    uintptr_t end = signal_frame_end(context);
    uintptr_t distance = ((switches ? top_of(programs) : sp - SIGNAL_RED_ZONE) - end) &
                         -(uintptr_t)SIGNAL_FRAME_ALIGNMENT;
    call->start = start + distance;
    call->end = end + distance;
    if (((switches || is_nested) && !stack_holds(programs, call->start - 1)) ||
        !has_room(call->start, call->end))
        return FRAME_HAS_NO_ROOM;

    memcpy(pointer_at(call->start), pointer_at(start), end - start);
    ucontext_t *copy = pointer_at((uintptr_t)context + distance);
    signal_frame_rebase(copy, distance);
    call->arguments[0] = (uintptr_t)info->si_signo;
    call->arguments[1] = (uintptr_t)info + distance;
    call->arguments[2] = (uintptr_t)copy;
    if (is_virtual && signal_stack_disarms()) {
        copy->uc_stack = programs;
        set_programs((stack_t){0});
    }
    return FRAME_MOVED;
}

bool signal_stack_disarms(void)
{
    return self.programs.ss_size > 0 && (self.programs.ss_flags & AUTODISARM);
}

/* The kernel sets the alternate stack from the context as the handler returns. */
void signal_stack_rearm(ucontext_t *context)
{
    if (self.own.ss_size == 0 || !(context->uc_stack.ss_flags & AUTODISARM))
        return;
    set_programs(context->uc_stack);
    context->uc_stack = self.own;
}

void signal_stack_run(void (*function)(void *), void *argument)
{
    signals_mask(SIG_SETMASK, UINT64_MAX);
    if (self.own.ss_size == 0 || stack_holds(self.own, (uintptr_t)__builtin_frame_address(0)))
        function(argument);
    else
        native_call_on_stack(argument, function, pointer_at(top_of(self.own)));
}
