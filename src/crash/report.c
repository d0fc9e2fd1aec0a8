/* Runs the steps of a report, each under a guard, on a stack of its own. */
#include "crash/report.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "arch/signal_frame.h"
#include "base/own_memory.h"
#include "crash/agents.h"
#include "crash/guard.h"
#include "crash/steps.h"
#include "crash/turn.h"

#define REPORT_PATIENCE (30 * (uint64_t)NS_PER_SECOND)

static _Atomic(struct report *) prepared;
static atomic_bool is_configured;
static atomic_uint flags;
static atomic_int signal_number;

bool report_prepare(const char *program)
{
    static struct report *report;
    if (atomic_load(&prepared))
        return true;
    report = report ?: own_memory_allocate(sizeof *report);
    if (!report || !(report->stack = report->stack ?: signal_stack_create()) ||
        !(report->fault_stack = report->fault_stack ?: signal_stack_create()) ||
        !bystanders_prepare())
        return false;
    own_memory_add(signal_stack_extent(report->stack).ss_sp,
                   signal_stack_extent(report->stack).ss_size);
    own_memory_add(signal_stack_extent(report->fault_stack).ss_sp,
                   signal_stack_extent(report->fault_stack).ss_size);
    memcpy(report->settings.program, program,
           strnlen(program, sizeof report->settings.program - 1));
    atomic_store(&prepared, report);
    return true;
}

bool report_configure(const struct report_settings *settings)
{
    if (!report_prepare(settings->program))
        return false;
    struct report *report = atomic_load(&prepared);
    bool has_turn = turn_take();
    report->settings = *settings;
    if (has_turn)
        turn_end();
    atomic_store(&flags, settings->flags);
    atomic_store(&signal_number, settings->signal);
    atomic_store(&is_configured, true);
    return true;
}

unsigned report_flags(void)
{
    return atomic_load(&flags);
}

int report_signal(void)
{
    return atomic_load(&signal_number);
}

bool report_is_of_crash(void)
{
    const struct report *report = atomic_load(&prepared);
    return report->request->is_crash && report->thread.identity.tid == kernel_tid();
}

static void call_step(void *argument)
{
    const struct step *step = argument;
    step->run(step->report);
    if (step->subject && step->run != step_write_bystander)
        lines_flush(&snapshot_of(step->report)->out);
}

static void note_failure(void *argument)
{
    const struct step *step = argument;
    struct json_lines *out = &snapshot_of(step->report)->out;
    line_begin(out, "failure");
    line_string(out, "subject", step->subject);
    line_string(out, "cause",
                step->outcome == STEP_LATE ? "time ran out" : signal_name(step->outcome));
    line_end(out);
}

static void run_step(struct report *report, struct step step)
{
    step.report = report;
    step.outcome = guard_run(call_step, &step, step.patience ?: STEP_PATIENCE);
    proc_close(&report->process.file);
    if (step.outcome != STEP_DONE && step.subject) {
        lines_recover(&snapshot_of(report)->out);
        guard_run(note_failure, &step, SHORT_PATIENCE);
    }
}

static void run_steps(struct report *report, const struct step *steps)
{
    for (; steps->run; steps++)
        run_step(report, *steps);
}

static void write_all(struct report *report, bool has_deadlines)
{
    run_steps(report, steps_before_bystanders);
    for (size_t i = 0; (report->bystander = bystander_at(i)); i++) {
        bool is_late = clock_now(CLOCK_MONOTONIC) - report->began > REPORT_PATIENCE;
        struct step step = {step_write_bystander, is_late ? "the last threads" : "a thread's stack",
                            .report = report, .outcome = STEP_LATE};
        if (is_late) {
            guard_run(note_failure, &step, SHORT_PATIENCE);
            break;
        }
        run_step(report, step);
    }
    run_steps(report, steps_after_bystanders);
    if (report->request->own_file)
        return;
    run_step(report, (struct step){step_announce, .patience = SHORT_PATIENCE});
    const struct incident *incident = incident_of(report);
    agents_run(&(struct agent_run){&snapshot_of(report)->out, &report->file,
                                   incident ? &incident->fault : NULL,
                                   has_deadlines ? report->settings.agent_time : 0});
}

static void describe_own_thread(struct report *report)
{
    const struct report_request *request = report->request;
    if (request->incident)
        thread_state_of_context(own_identity(), request->incident->fault.ucontext, &report->thread);
    else
        report->thread = (struct thread_state){
            own_identity(), walk_in_cursor(request->caller)->frame.registers, .is_at_call = true};
    KERNEL(SYS_prctl, PR_GET_NAME, report->thread_name);
}

/* The thread's alternate stack holds the frames of its handler. The kernel cannot see that from
 * here and would start a fault's over them, so faults get another. */
static void write_on_own_stack(void *argument)
{
    struct report *report = argument;
    stack_t programs = {.ss_flags = SS_DISABLE};
    KERNEL(SYS_sigaltstack, (stack_t[]){signal_stack_extent(report->fault_stack)}, &programs);
    if (incident_of(report))
        signal_frame_open_keys(incident_of(report)->fault.ucontext);
    report->began = clock_now(CLOCK_MONOTONIC);
    report->first_failure = 0;
    report->file.fd = -1;
    report->file.number = 0;
    process_init(&report->process, (struct sink){report_file_write, &report->file});
    describe_own_thread(report);
    bystanders_open();
    write_all(report, guard_open());
    guard_close();
    bystanders_close();
    report_file_close(&report->file);
    KERNEL(SYS_sigaltstack, &programs, NULL);
}

static bool await_turn(const struct report_request *request)
{
    bystander_set_incident(request->is_request ? NULL : request->incident);
    signals_mask(SIG_SETMASK, ~SIGNAL_BIT(COURIER_SIGNAL));
    bool has_turn = turn_take();
    signals_mask(SIG_SETMASK, UINT64_MAX);
    bystander_set_incident(NULL);
    return has_turn;
}

bool report_write(const struct report_request *request)
{
    struct report *report = atomic_load(&prepared);
    if (!report || !(request->own_file || atomic_load(&is_configured)) || guard_is_running())
        return false;
    struct catcher *catcher = request->own_file ? NULL : catcher_find();
    if (catcher && request->is_crash && atomic_load(&catcher->has_crash_report))
        return true;
    uint64_t mask = signals_mask(SIG_SETMASK, UINT64_MAX);
    bool is_written = await_turn(request);
    if (is_written) {
        report->request = request;
        report->catcher = catcher;
        native_call_on_stack(report, write_on_own_stack, signal_stack_top(report->stack));
        is_written = !snapshot_of(report)->out.has_failed;
        if (catcher && request->is_crash)
            atomic_store(&catcher->has_crash_report, true);
        if (request->keeps_threads)
            turn_keep();
        else
            turn_end();
    }
    signals_mask(SIG_SETMASK, mask);
    return is_written;
}

void report_await_other(uint64_t nanoseconds)
{
    struct kernel_interval time = kernel_interval_of(nanoseconds);
    uint64_t mask = signals_mask(SIG_SETMASK, ~SIGNAL_BIT(COURIER_SIGNAL));
    KERNEL(SYS_nanosleep, &time, NULL);
    signals_mask(SIG_SETMASK, mask);
}

bool fw_crash_report(const char *reason, const fw_fault *fault)
{
    int saved = errno;
    fw_cursor caller;
    fw_cursor_init(&caller, FW_WALK_FOREIGN_CODE);
    fw_cursor_step(&caller);
    bool is_written = report_write(&(struct report_request){
        .incident = (const struct incident *)fault, .caller = &caller, .reason = reason});
    errno = saved;
    return is_written;
}
