#include "preload/signals.h"

#include <errno.h>

#include "codemap/linker.h"
#include "crash/actions.h"
#include "crash/requeue.h"
#include "preload/agent.h"
#include "preload/faults.h"
#include "preload/masks.h"
#include "preload/signal_stack.h"
#include "sample/sampler.h"

#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

/* The flags that the kernel has differently while our handler stands in. */
#define REPLACED_FLAGS ((int)(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND))

static _Atomic uint64_t watched;
static atomic_bool stands_in_for_all;

static signal_handler on_signal;

static bool is_ignored(struct program_action action)
{
    return (uintptr_t)action.handler == (uintptr_t)SIG_IGN;
}

/* The kernel would run a handler that asks for the alternate stack on ours. */
static bool needs_stand_in(int number, struct program_action action)
{
    if (atomic_load(&watched) & SIGNAL_BIT(number))
        return number != SIGIO || !is_ignored(action);
    return handler_is_function(action.handler) &&
           (atomic_load(&stands_in_for_all) || (action.flags & SA_ONSTACK));
}

static int set_kernels(int number, struct program_action action, bool stands_in,
                       struct sigaction *before)
{
    struct sigaction real = {.sa_sigaction = action.handler, .sa_flags = action.flags};
    *signals_of(&real.sa_mask) = stands_in ? UINT64_MAX : action.mask;
    if (stands_in) {
        real.sa_sigaction = on_signal;
        real.sa_flags = (action.flags & ~REPLACED_FLAGS) | SA_SIGINFO | SA_ONSTACK |
                        (handler_is_function(action.handler) ? 0 : SA_RESTART);
    }
    return NEXT(sigaction)(number, &real, before);
}

static int set_action(int number, struct program_action action, struct sigaction *before)
{
    if (atomic_load(&agent.has_withdrawn) || agent_is_in_vfork_child())
        return set_kernels(number, action, false, before);
    actions_set(number, 0, action);
    return set_kernels(number, action, needs_stand_in(number, action), before);
}

/* The kernel has SA_RESTART as `siginterrupt` left it. */
static void show_programs(struct sigaction *kernels, struct program_action programs)
{
    if (kernels->sa_sigaction != on_signal)
        return;
    int own_flags = handler_is_function(programs.handler) ? REPLACED_FLAGS : ~0;
    kernels->sa_sigaction = programs.handler;
    kernels->sa_flags = (kernels->sa_flags & ~own_flags) | (programs.flags & own_flags);
    *signals_of(&kernels->sa_mask) = programs.mask;
    if (!(kernels->sa_flags & KERNEL_SA_RESTORER))
        kernels->sa_restorer = NULL;
}

/* For an action that has reached the kernel without us. */
static void adopt(int number)
{
    struct sigaction kernels;
    if (NEXT(sigaction)(number, NULL, &kernels) == 0 && kernels.sa_sigaction != on_signal &&
        needs_stand_in(number, program_action_of(&kernels)))
        set_action(number, program_action_of(&kernels), NULL);
}

void signals_watch(uint64_t signals)
{
    atomic_fetch_or(&watched, signals);
    for (; signals != 0; signals &= signals - 1)
        adopt(__builtin_ctzll(signals) + 1);
}

void signals_stand_in_for_all(void)
{
    if (atomic_exchange(&stands_in_for_all, true))
        return;
    for (int number = 1; number < NSIG; number++) {
        if (handler_is_function(signal_action(number).handler))
            adopt(number);
    }
}

void signals_withdraw(void)
{
    atomic_store(&watched, 0);
    for (int number = 1; number < NSIG; number++) {
        if (signal_action(number).handler == on_signal)
            set_kernels(number, actions_get(number, 0), false, NULL);
    }
}

/* Telling the kernel to ignore a signal drops it if it is pending. */
static void set_ignored(int number, struct program_action action, bool stands_in)
{
    siginfo_t info;
    uint64_t set = SIGNAL_BIT(number);
    bool is_pending = KERNEL(SYS_rt_sigtimedwait, &set, &info, &(struct kernel_interval){0},
                             KERNEL_SIGSET_SIZE) > 0;
    set_kernels(number, action, stands_in, NULL);
    if (is_pending)
        requeue_as_sent(&info);
}

void signals_expose_ignored(bool is_exposed)
{
    for (uint64_t rest = atomic_load(&watched); rest != 0; rest &= rest - 1) {
        int number = __builtin_ctzll(rest) + 1;
        struct program_action action = actions_get(number, 0);
        if (is_ignored(action) && needs_stand_in(number, action) &&
            (!is_exposed || signal_action(number).handler == on_signal))
            set_ignored(number, action, !is_exposed);
    }
}

static NOINLINE bool is_of_go(signal_handler *handler)
{
    const char note_of_build_id[] = "\4\0\0\0Go\0"; /* its type and its owner */
    struct local_memory memory = {0};
    struct elf_image image;
    struct linker_entry entry;
    if (!linker_find(&memory, (uintptr_t)handler, false, &image, &entry))
        return false;
    for (size_t i = 0; i < elf_segment_count(&image); i++) {
        struct elf_segment segment = elf_segment(&image, i);
        struct bytes notes = elf_bytes_at(&image, segment.address);
        if (segment.type == PT_NOTE && notes.size > 0 &&
            memmem(notes.data, (size_t)MIN(notes.size, segment.file_size), note_of_build_id,
                   sizeof note_of_build_id))
            return true;
    }
    return elf_find_export(&image, "_cgo_topofstack");
}

INTERPOSER int sigaction(int sig, const struct sigaction *restrict act,
                         struct sigaction *restrict oact)
{
    if (!agent.path || sig < 1 || sig >= NSIG)
        return NEXT(sigaction)(sig, act, oact);
    struct program_action before = actions_get(sig, 0);
    int result;
    if (act) {
        struct program_action action = program_action_of(act);
        action.mask &= ~UNBLOCKABLE;
        action.flags |= LIBC_SETS_RESTORER ? KERNEL_SA_RESTORER : 0;
        if (sig == SIGSEGV && handler_is_function(action.handler) && (action.flags & SA_ONSTACK) &&
            is_of_go(action.handler)) {
            signal_stack_lend();
            masks_stop_hiding();
        }
        result = set_action(sig, action, oact);
        if (is_ignored(action) && needs_stand_in(sig, action))
            signals_discard(SIGNAL_BIT(sig));
    } else {
        result = NEXT(sigaction)(sig, NULL, oact);
    }
    if (oact && result == 0)
        show_programs(oact, before);
    return result;
}

/* libc's other functions for this call the kernel themselves. */
static sighandler_t set_through(sighandler_t (*set)(int, sighandler_t), int number,
                                sighandler_t handler)
{
    if (!agent.path || number < 1 || number >= NSIG)
        return set(number, handler);
    struct program_action before = actions_get(number, 0);
    sighandler_t old = set(number, handler);
    if (old != SIG_ERR && !atomic_load(&agent.has_withdrawn) &&
        (atomic_load(&stands_in_for_all) || number == SIGIO))
        adopt(number);
    return (uintptr_t)old == (uintptr_t)on_signal ? (sighandler_t)(uintptr_t)before.handler : old;
}

#define DEFINE_SETTER(name, next)                                                                  \
    INTERPOSER sighandler_t stand_in_for_##name(int number, sighandler_t handler) __asm__(#name);  \
    sighandler_t stand_in_for_##name(int number, sighandler_t handler)                             \
    {                                                                                              \
        return set_through((__typeof__(&signal))agent_next(NEXT_##next), number, handler);         \
    }

DEFINE_SETTER(signal, signal)
DEFINE_SETTER(sigset, sigset)
DEFINE_SETTER(sysv_signal, sysv_signal)
DEFINE_SETTER(__sysv_signal, sysv_signal) /* what `signal` means in strict ISO C */
ONLY_FOR_LIBC(sigset);

/* ---- Delivery ---- */

static void run_and_rearm(int number, siginfo_t *info, void *context, signal_handler *handler)
{
    handler(number, info, context);
    signal_stack_rearm(context);
}

/* What our handler is to call where it is. */
struct local_call {
    handler_runner *run; /* or NULL */
    signal_handler *handler;
};

static void run_alone(int number, siginfo_t *info, void *context, signal_handler *handler)
{
    handler(number, info, context);
}

/* The kernel gives a thread SIGSEGV if its stack has no room for a signal's frame. */
static void fail_for_room(siginfo_t *info, ucontext_t *context)
{
    siginfo_t forced = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    uint64_t blocked = *signals_of(&context->uc_sigmask);
    if (info->si_signo == SIGSEGV || (blocked & SIGNAL_BIT(SIGSEGV)))
        faults_crash(info->si_signo == SIGSEGV ? info : &forced, context);
    else
        requeue_signal(&forced);
}

/* The program's handler gets a copy of our frame. Our own frame then returns to that handler's
 * first instruction, so the kernel sets its stack and its mask in one step. */
static struct local_call start_handler(siginfo_t *info, ucontext_t *context,
                                       struct program_action action, handler_runner *run,
                                       uintptr_t restorer)
{
    int number = info->si_signo;
    struct handler_call call = {.restorer = restorer};
    uint64_t mask = masks_at_arrival(number, context) | action.mask |
                    (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
    *signals_of(&context->uc_sigmask) = masks_seen(*signals_of(&context->uc_sigmask));
    run = !run && signal_stack_disarms() ? run_and_rearm : run;
    enum frame_move move =
        restorer ? signal_stack_move_frame(info, context, action.flags, &call) : FRAME_STAYS;
    if (move == FRAME_HAS_NO_ROOM) {
        fail_for_room(info, context);
        return (struct local_call){0};
    }
    if (action.flags & SA_RESETHAND)
        set_action(number, (struct program_action){NULL, action.mask, action.flags}, NULL);
    mask = masks_for_handler(number, mask);
    if (move == FRAME_STAYS) {
        signals_mask(SIG_SETMASK, mask);
        return (struct local_call){run ? run : run_alone, action.handler};
    }
    call.function = run ? (uintptr_t)run : (uintptr_t)action.handler;
    call.arguments[3] = (uintptr_t)action.handler;
    signal_frame_enter(context, &call);
    *signals_of(&context->uc_sigmask) = mask;
    return (struct local_call){0};
}

/* `restorer` is 0 if the frame cannot move. */
static NOINLINE struct local_call deliver(int number, siginfo_t *info, ucontext_t *context,
                                          uintptr_t restorer)
{
    struct program_action action = actions_get(number, 0);
    bool has_handler = handler_is_function(action.handler);
    handler_runner *run = NULL;
    if ((number == SIGIO && sampler_caused_sigio(info, has_handler)) ||
        (agent_is_catching() && faults_take(info, context, action, &run)))
        return (struct local_call){0};
    if (has_handler)
        return start_handler(info, context, action, run, restorer);
    if (!is_ignored(action)) {
        set_kernels(number, action, false, NULL);
        requeue_signal(info);
    }
    return (struct local_call){0};
}

/* All signals are blocked. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    bool can_move = signal_frame_can_move(info, context, __builtin_dwarf_cfa());
    int saved = errno;
    struct local_call call =
        deliver(number, info, context, can_move ? (uintptr_t)__builtin_return_address(0) : 0);
    errno = saved;
    if (call.run)
        call.run(number, info, context, call.handler);
}
