/* Only running the program's handler tells whether it recovers, so that comes before the report. It
 * may return, jump away, raise the signal again, fault, abort or exit. In the last four we get
 * control again, and report the first signal. */
#include "preload/faults.h"

#include <stdlib.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "base/memory.h"
#include "crash/catcher.h"
#include "crash/guard.h"
#include "crash/install.h"
#include "crash/last_handler.h"
#include "crash/message.h"
#include "crash/report.h"
#include "crash/requeue.h"
#include "preload/agent.h"
#include "preload/masks.h"
#include "preload/signal_stack.h"
#include "preload/signals.h"
#include "preload/threads.h"

enum { EFFECT_PATIENCE_MS = 100 };
enum { FRAME_HEAD_SIZE = 256 }; /* a signal's frame has at most this much before its context */

/* The outermost fatal signal for which this thread has run a handler of the program's. */
static SIGNAL_SAFE_TLS struct {
    enum { NO_HANDLER, STARTING, RUNNING_OR_LEFT, RETURNED } state;
    uint32_t pid;
    uint64_t sp;
    struct incident incident;
} first;

static atomic_uint handled; /* fatal signals for which a handler of the program's was started */

static struct catcher catcher = {.channel = &agent.channels[CATCHER], .next_thread = threads_next};

struct catcher *fw_agent_catcher(uint32_t version)
{
    return version == CHANNEL_VERSION && agent_is_catching() ? &catcher : NULL;
}

bool faults_start(void)
{
    static char path[PATH_MAX], temporary[PATH_MAX];
    const struct channel_settings *settings = &catcher.channel->memory->settings;
    memcpy(path, settings->report_path, sizeof path - 1);
    memcpy(temporary, settings->temporary, sizeof temporary - 1);
    catcher.path = path;
    int number = (unsigned)settings->report_signal < NSIG ? settings->report_signal : 0;
    fw_crash_options options = {sizeof options, path, settings->crash_flags, number, 0};
    if (!install_for_agent(&options, temporary) || atexit(faults_report_exit) != 0 ||
        at_quick_exit(faults_report_exit) != 0)
        return false;
    signals_watch(FATAL_SIGNALS | MARKER_SIGNAL | (number > 0 ? SIGNAL_BIT(number) : 0));
    signals_stand_in_for_all();
    masks_begin();
    return true;
}

void faults_after_fork(void)
{
    atomic_store(&catcher.has_crash_report, false);
}

/* `context` is NULL for the caller. */
static bool is_in_first_handler(const ucontext_t *context)
{
    if (first.state != RUNNING_OR_LEFT || first.pid != kernel_pid())
        return false;
    uintptr_t frame = (uintptr_t)first.incident.fault.ucontext;
    return signal_frame_lies_above(context, frame - FRAME_HEAD_SIZE, FRAME_HEAD_SIZE + 1);
}

/* A signal that a handler raises again arrives as that returns. */
static bool is_first_again(const struct incident *incident)
{
    return first.state == RETURNED && !incident_is_fault(incident) &&
           incident->facts.sender == kernel_pid() &&
           incident->facts.number == first.incident.facts.number &&
           incident->fault.pc == first.incident.fault.pc &&
           context_sp(incident->fault.ucontext) == first.sp;
}

static void write_report(const struct incident *incident, const struct incident *aftermath,
                         bool keeps_threads)
{
    report_write(&(struct report_request){.incident = incident,
                                          .aftermath = aftermath,
                                          .is_crash = true,
                                          .keeps_threads = keeps_threads});
}

static void report_crash(const struct incident *last, bool is_in_handler)
{
    if (is_first_again(last))
        first.incident.fault.ucontext = last->fault.ucontext;
    else if (!is_in_handler)
        first.incident = *last;
    bool is_repeated =
        last->facts.number == first.incident.facts.number && !incident_is_fault(last);
    write_report(&first.incident, is_in_handler && !is_repeated ? last : NULL, true);
}

/* It dies as the handler returns, so a core file has the signal's own registers. */
static void die_on_return(const siginfo_t *info, ucontext_t *context)
{
    signal_set_action(info->si_signo, &(struct kernel_action){0});
    *signals_of(&context->uc_sigmask) = ~SIGNAL_BIT(info->si_signo);
    requeue_signal(info);
}

void faults_crash(siginfo_t *info, ucontext_t *context)
{
    struct incident incident;
    incident_init(&incident, info, context);
    if (agent_is_catching()) {
        last_handler_pass_kill(&incident);
        report_crash(&incident, is_in_first_handler(context));
    }
    die_on_return(info, context);
}

static void enter_handler(void *context)
{
    if (first.state != STARTING)
        return;
    first.incident.fault.ucontext = context;
    first.state = RUNNING_OR_LEFT;
}

static void run_watched(int number, siginfo_t *info, void *context, signal_handler *handler)
{
    enter_handler(context);
    handler(number, info, context);
    if (first.incident.fault.ucontext == context)
        first.state = RETURNED;
    signal_stack_rearm(context);
}

static void report_first(void *keeps_threads)
{
    write_report(&first.incident, NULL, keeps_threads != NULL);
}

/* abort() resets the signal behind our back once its handler has returned. */
static void run_and_die(int number, siginfo_t *info, void *context, signal_handler *handler)
{
    enter_handler(context);
    handler(number, info, context);
    signal_stack_rearm(context);
    signal_stack_run(report_first, &first);
    die_on_return(info, context);
}

static handler_runner *prepare_handler(const struct incident *incident, bool is_in_handler)
{
    bool reports_first = report_flags() & FW_CRASH_BEFORE_HANDLERS;
    if (reports_first)
        report_crash(incident, is_in_handler);
    if (!is_in_handler) {
        first.incident = is_first_again(incident) ? first.incident : *incident;
        first.sp = context_sp(incident->fault.ucontext);
        first.pid = kernel_pid();
        first.state = STARTING;
    }
    if (incident->facts.number == SIGABRT)
        message_forget();
    last_handler_note();
    atomic_fetch_add(&handled, 1);
    return reports_first || incident_is_abort(incident) ? run_and_die : run_watched;
}

/* The signal is only hidden. From here on the thread really blocks all that it means to. */
static void put_off(const siginfo_t *info, ucontext_t *context)
{
    *signals_of(&context->uc_sigmask) = masks_seen(*signals_of(&context->uc_sigmask));
    requeue_blocked(info, context);
}

static bool take_fatal(siginfo_t *info, ucontext_t *context, struct program_action action,
                       bool is_blocked, handler_runner **run)
{
    struct incident incident;
    incident_init(&incident, info, context);
    if (guard_take_fatal_signal(&incident, info))
        return true;
    bool is_fault = incident_is_fault(&incident);
    if (is_blocked && !is_fault) {
        put_off(info, context);
        return true;
    }
    if (!is_blocked && handler_is_function(action.handler)) {
        *run = prepare_handler(&incident, is_in_first_handler(context));
        return false;
    }
    bool is_ignored = !is_fault && action.handler && !incident_is_abort(&incident);
    if (!is_ignored)
        faults_crash(info, context);
    return true;
}

bool faults_take(siginfo_t *info, ucontext_t *context, struct program_action action,
                 handler_runner **run)
{
    bool is_blocked = masks_at_arrival(info->si_signo, context) & SIGNAL_BIT(info->si_signo);
    if (FATAL_SIGNALS & SIGNAL_BIT(info->si_signo))
        return take_fatal(info, context, action, is_blocked, run);
    if (is_blocked) {
        put_off(info, context);
        return true;
    }
    if (info->si_signo != report_signal())
        return false;
    struct incident incident;
    incident_init(&incident, info, context);
    report_write(&(struct report_request){.incident = &incident, .is_request = true});
    return !handler_is_function(action.handler);
}

void faults_report_exit(void)
{
    if (!agent_is_catching() || guard_is_running() || !is_in_first_handler(NULL))
        return;
    uint64_t mask = signals_mask(SIG_BLOCK, 0);
    signal_stack_run(report_first, NULL);
    signals_mask(SIG_SETMASK, mask);
}

/* Without us, a fatal signal that a process sends itself has had its effect when the call returns.
 * With us it may first reach a thread that only hides it, or one that has a report to write. */
static int await_effect(int result, pid_t pid, int number, unsigned handled_before)
{
    if (result != 0 || number < 1 || number >= NSIG || !(FATAL_SIGNALS & SIGNAL_BIT(number)) ||
        __libc_single_threaded || !agent_is_catching() || (uint32_t)pid != kernel_pid())
        return result;
    for (unsigned i = 0; i < EFFECT_PATIENCE_MS && atomic_load(&handled) == handled_before; i++)
        KERNEL(SYS_nanosleep, (struct kernel_interval[]){kernel_interval_of(NS_PER_MS)}, NULL);
    return result;
}

INTERPOSER int kill(pid_t pid, int sig)
{
    unsigned before = atomic_load(&handled);
    return await_effect(NEXT(kill)(pid, sig), pid, sig, before);
}

ONLY_FOR_LIBC(kill);

INTERPOSER int sigqueue(pid_t pid, int sig, const union sigval val)
{
    unsigned before = atomic_load(&handled);
    return await_effect(NEXT(sigqueue)(pid, sig, val), pid, sig, before);
}

INTERPOSER void _exit(int status)
{
    faults_report_exit();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

INTERPOSER void _Exit(int status)
{
    _exit(status);
}
