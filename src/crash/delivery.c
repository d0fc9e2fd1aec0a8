/* Only running the program's handler tells whether it recovers, so that comes before the report. It
 * may return, jump away, raise the signal again, fault, abort or exit. In the last four we get
 * control again inside it, and report the first signal. */
#include "crash/delivery.h"

#include <errno.h>

#include "base/signal_stack.h"
#include "crash/actions.h"
#include "crash/catcher.h"
#include "crash/guard.h"
#include "crash/hotspot.h"
#include "crash/last_handler.h"
#include "crash/message.h"
#include "crash/recovery.h"
#include "crash/report.h"
#include "crash/requeue.h"

enum {
    MAX_RAISES = 8,
    HANDLER_REACH = 1 << 30, /* of stack that a handler may use */
    OVERFLOW_REACH = 64 << 10,
};

struct delivery {
    uintptr_t check;
    struct delivery *outer; /* the one whose handlers this has interrupted */
    siginfo_t *info;
    struct incident incident;
    uint32_t pid;
    unsigned level; /* of the program's handler */
    bool is_offering;
};

static SIGNAL_SAFE_TLS struct {
    struct delivery *current; /* it dangles once a handler has jumped away */
    bool is_dying;
} self;

/* The crash has its report, and HotSpot is writing its log before it aborts. */
static atomic_bool is_left_to_hotspot;

static ucontext_t *context_of(const struct delivery *delivery)
{
    return delivery->incident.fault.ucontext;
}

/* The delivery that the code at `sp` runs inside. `context` is that code's, or NULL for the caller.
 */
static UNSANITIZED struct delivery *delivery_around(uint64_t sp, const ucontext_t *context)
{
    uint64_t address = (uintptr_t)self.current;
    if (address == 0 || address - sp > HANDLER_REACH)
        return NULL;
    stack_t alternate = signal_stack_current();
    bool is_live = stack_holds(alternate, address)
                       ? stack_holds(alternate, sp)
                       : signal_frame_lies_above(context, address, HANDLER_REACH);
    return is_live && kernel_page_is_readable(address) && self.current->check == ~(uintptr_t)address
               ? self.current
               : NULL;
}

/* The kernel then starts again from the top, over the frames of the handler that overflowed. */
static bool has_overflowed_signal_stack(const struct delivery *delivery)
{
    if (!delivery->incident.facts.is_overflow)
        return false;
    stack_t stack = signal_stack_current();
    return stack_holds(stack, (uintptr_t)self.current) &&
           (uintptr_t)stack.ss_sp - context_sp(context_of(delivery)) < OVERFLOW_REACH;
}

/* The program's handler may be that of another copy of the library. The copies speak through the
 * mask that the context returns to, in which the kernel leaves this bit clear and ignores it. */
#define IS_REPORTED SIGNAL_BIT(SIGKILL)

static uint64_t *mask_on_return(const struct delivery *delivery)
{
    return signals_of(&context_of(delivery)->uc_sigmask);
}

static bool is_given_up(const struct delivery *delivery)
{
    return (*mask_on_return(delivery) | IS_REPORTED) == ~SIGNAL_BIT(delivery->info->si_signo);
}

/* It dies as the handler returns, so a core file has the signal's own registers. The action is set
 * through libc, so that the agent gets the signal if there is no report yet. */
static void die_on_return(const struct delivery *delivery)
{
    int number = delivery->incident.facts.number;
    self.is_dying = true;
    if (catcher_find())
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    else
        signal_set_action(number, &(struct kernel_action){0});
    *mask_on_return(delivery) = (*mask_on_return(delivery) | ~IS_REPORTED) & ~SIGNAL_BIT(number);
    requeue_signal(delivery->info);
}

static const struct delivery *first_of(const struct delivery *delivery)
{
    while (delivery->outer)
        delivery = delivery->outer;
    return delivery;
}

static void report_crash(const struct delivery *last, bool threads_go_on)
{
    const struct delivery *first = first_of(last);
    bool is_repeated = context_of(first) == context_of(last) ||
                       (first->incident.facts.number == last->incident.facts.number &&
                        !incident_is_fault(&last->incident));
    struct report_request request = {.incident = &first->incident,
                                     .aftermath = is_repeated ? NULL : &last->incident,
                                     .is_crash = true,
                                     .keeps_threads = !threads_go_on};
    if (!(*mask_on_return(first) & IS_REPORTED) && !atomic_load(&is_left_to_hotspot) &&
        report_write(&request))
        *mask_on_return(first) |= IS_REPORTED;
}

static uint64_t mask_for(const struct program_action *action, int number, const ucontext_t *context)
{
    return *signals_of(&context->uc_sigmask) | action->mask |
           (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
}

/* Returns whether it has raised the signal again. */
static bool call_program(struct delivery *delivery, struct program_action action)
{
    int number = delivery->incident.facts.number;
    bool may_displace_us = actions_is_in_front(number);
    if (action.flags & SA_RESETHAND)
        actions_set(number, delivery->level, (struct program_action){0});
    if (number == SIGABRT)
        message_forget();
    last_handler_note();

    uint64_t own_mask = signals_mask(SIG_SETMASK, mask_for(&action, number, context_of(delivery)));
    action.handler(number, delivery->info, context_of(delivery));
    if (self.is_dying)
        return false;

    if (may_displace_us)
        actions_retake(number, delivery->level);
    bool has_raised = signals_discard(SIGNAL_BIT(number));
    signals_mask(SIG_SETMASK, own_mask);
    return has_raised;
}

static bool program_recovers(struct delivery *delivery)
{
    const struct incident *incident = &delivery->incident;
    for (unsigned raises = 0; raises < MAX_RAISES; raises++) {
        struct program_action action = actions_get(incident->facts.number, delivery->level);
        bool goes_on = action.handler && !incident_is_fault(incident);
        if (handler_is_function(action.handler))
            goes_on = !call_program(delivery, action);
        if (!self.is_dying && is_given_up(delivery))
            break;
        if (goes_on)
            return self.is_dying || !incident_is_abort(incident);
        if (!handler_is_function(action.handler))
            break;
    }
    return false;
}

/* Whether HotSpot's handler has passed the signal on, and will now write its log if it recurs. */
static NOINLINE bool hand_back_to_hotspot(const struct delivery *delivery)
{
    struct sigaction front;
    if (delivery->outer || sigaction(delivery->info->si_signo, NULL, &front) != 0 ||
        front.sa_sigaction == deliver_fatal_signal || !hotspot_stop_chaining(front.sa_sigaction))
        return false;
    report_crash(delivery, true);
    atomic_store(&is_left_to_hotspot, true);
    if (!incident_is_fault(&delivery->incident))
        requeue_signal(delivery->info);
    return true;
}

static void crash(const struct delivery *delivery)
{
    last_handler_pass_kill(&delivery->incident);
    if (hand_back_to_hotspot(delivery))
        return;
    report_crash(delivery, false);
    die_on_return(delivery);
}

static void pass_to_program(struct delivery *delivery)
{
    bool reports_first = report_flags() & FW_CRASH_BEFORE_HANDLERS;
    if (reports_first && handler_is_function(actions_get(delivery->info->si_signo, 0).handler)) {
        report_crash(delivery, false);
        program_recovers(delivery);
        die_on_return(delivery);
    } else if (!program_recovers(delivery)) {
        crash(delivery);
    }
}

static bool runtime_recovers(struct delivery *delivery)
{
    const struct delivery *outer = delivery->outer;
    struct protection *call;
    delivery->is_offering = true;
    fw_verdict verdict = recovery_offer(&delivery->incident,
                                        !outer               ? REACH_ALL
                                        : outer->is_offering ? REACH_FAULT_HANDLER
                                                             : REACH_HANDLER,
                                        &call);
    delivery->is_offering = false;
    if (verdict != FW_FAULT_PASS && delivery->incident.facts.number == SIGABRT)
        message_forget();
    if (verdict == FW_FAULT_RETURN) {
        self.current = delivery->outer;
        recovery_return(call, &delivery->incident);
    }
    return verdict == FW_FAULT_RESUME;
}

static void deliver(struct delivery *delivery, bool is_hopeless)
{
    const struct incident *incident = &delivery->incident;
    const struct delivery *outer = delivery->outer;
    bool is_chained_back = outer && context_of(outer) == context_of(delivery);
    if (is_chained_back)
        delivery->level = outer->level + 1;

    if (is_hopeless)
        crash(delivery);
    else if (is_chained_back || !incident_is_own(incident) || !runtime_recovers(delivery))
        pass_to_program(delivery);
}

static UNSANITIZED struct delivery *find_outer(const struct delivery *delivery)
{
    const ucontext_t *context = context_of(delivery);
    struct delivery *outer = delivery_around(context_sp(context), context);
    if (!outer && (uintptr_t)self.current > (uintptr_t)delivery &&
        (uintptr_t)self.current < (uintptr_t)context) {
        outer = delivery_around((uintptr_t)delivery, NULL); /* a handler has called ours back */
        outer = outer && context_of(outer) == context ? outer : NULL;
    }
    return outer && outer->pid == delivery->pid ? outer : NULL;
}

/* A sanitizer would move the delivery off the stack. */
UNSANITIZED void deliver_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    int saved = errno;
    struct delivery delivery = {~(uintptr_t)&delivery, .info = info, .pid = kernel_pid()};
    incident_init(&delivery.incident, info, context);
    if (guard_take_fatal_signal(&delivery.incident, info))
        return;
    bool is_hopeless = has_overflowed_signal_stack(&delivery);
    delivery.outer = is_hopeless ? NULL : find_outer(&delivery);
    self.current = &delivery;
    deliver(&delivery, is_hopeless);
    self.current = delivery.outer;
    errno = saved;
}

void deliver_report_signal(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    struct incident incident;
    incident_init(&incident, info, context);
    if (report_signal() == number)
        report_write(&(struct report_request){.incident = &incident, .is_request = true});
    errno = saved;
    struct program_action action = actions_get(number, 0);
    if (handler_is_function(action.handler)) {
        signals_mask(SIG_SETMASK, mask_for(&action, number, context));
        action.handler(number, info, context);
    }
}

void delivery_report_exit(void)
{
    if (guard_is_running() && report_is_of_crash())
        guard_abandon(STEP_EXITED);
    const struct delivery *delivery = delivery_around((uintptr_t)__builtin_frame_address(0), NULL);
    if (delivery && delivery->pid == kernel_pid() && !self.is_dying && !guard_is_running()) {
        self.is_dying = true;
        report_crash(delivery, true);
    }
}
