/* The report is written in guarded steps, the most important first, on a stack of its own. */
#include "crash/report.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/signal_stack.h"
#include "base/text.h"
#include "crash/agents.h"
#include "crash/bystanders.h"
#include "crash/guard.h"
#include "crash/message.h"
#include "crash/process.h"
#include "crash/turn.h"

#define STEP_PATIENCE (10 * (uint64_t)NS_PER_SECOND)
#define SHORT_PATIENCE ((uint64_t)NS_PER_SECOND)
#define REPORT_PATIENCE (30 * (uint64_t)NS_PER_SECOND)

struct report {
    struct signal_stack *stack, *fault_stack;
    struct report_settings settings;
    const struct report_request *request;
    uint64_t began;
    struct thread_state thread;
    char thread_name[16];
    const struct bystander *bystander; /* the one at hand */
    long listing;                      /* what bystanders_ask returned */
    int first_failure;                 /* the errno value that ruled out the wanted place */
    struct report_file file;
    struct own_process process;
};

static _Atomic(struct report *) prepared;
static atomic_bool is_configured;
static atomic_uint flags;
static atomic_int signal_number;

bool report_prepare(const char *program)
{
    static struct report *report;
    if (atomic_load(&prepared))
        return true;
    report = report ?: kernel_allocate(sizeof *report);
    if (!report || !(report->stack = report->stack ?: signal_stack_create()) ||
        !(report->fault_stack = report->fault_stack ?: signal_stack_create()) ||
        !bystanders_prepare())
        return false;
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

/* ---- The steps ---- */

static struct snapshot *snapshot_of(struct report *report)
{
    return &report->process.snapshot;
}

/* NULL for a report that was asked for. */
static const struct incident *incident_of(const struct report *report)
{
    return report->request->is_request ? NULL : report->request->incident;
}

static bool write_header(struct report *report)
{
    struct snapshot *snapshot = snapshot_of(report);
    process_init(&report->process, (struct sink){report_file_write, &report->file});
    snapshot_begin(snapshot, report->request->is_crash ? "crash" : "request", kernel_pid());
    line_string(&snapshot->out, "program", report->settings.program);
    process_describe(&report->process);
    line_end(&snapshot->out);
    snapshot_write_thread(snapshot, report->thread.identity.tid, report->thread_name, NULL);
    if (incident_of(report))
        snapshot_write_signal(snapshot, &incident_of(report)->facts);
    return lines_flush(&snapshot->out);
}

static void open_file(struct report *report)
{
    if (report->request->own_file) {
        report->file = (struct report_file){.fd = *report->request->own_file};
        write_header(report);
        return;
    }
    report_file_find_descriptors(report->request->keeps_threads);
    for (size_t i = 0; i < COUNT_OF(report->settings.places); i++) {
        if (report_file_create(&report->file, &report->settings.places[i],
                               report->settings.program) &&
            write_header(report))
            return;
        report->first_failure = report->first_failure ?: report->file.number;
        report_file_discard(&report->file);
    }
    report->file = (struct report_file){.fd = STDERR_FILENO};
    write_header(report);
}

static void stop_threads(struct report *report)
{
    report->listing = report->request->own_file ? 0 : bystanders_ask();
}

static bool is_abort(const struct incident *incident)
{
    return incident && incident->facts.number == SIGABRT;
}

static void write_message(struct report *report)
{
    const struct report_request *request = report->request;
    struct snapshot *snapshot = snapshot_of(report);
    const char *reason = request->is_request
                             ? signal_name(request->incident->facts.number) ?: "a signal"
                             : request->reason;
    if (reason) {
        line_begin(&snapshot->out, "reason");
        line_string(&snapshot->out, "text", reason);
        line_end(&snapshot->out);
    }
    if (is_abort(incident_of(report)) && request->incident->message)
        message_write(snapshot, request->incident->message);
    else if (is_abort(incident_of(report)))
        message_write_exception(snapshot, request->incident->fault.ucontext);
}

static void find_journals(struct report *report)
{
    process_find_journals(&report->process);
}

static void write_phases(struct report *report)
{
    snapshot_write_phases(snapshot_of(report), report->thread.identity.pointer);
}

static void write_stack(struct report *report)
{
    snapshot_write_stack(snapshot_of(report), &report->thread);
}

static void write_registers(struct report *report)
{
    const struct incident *incident = incident_of(report);
    if (!incident)
        return;
    snapshot_write_registers(snapshot_of(report), &report->thread.registers);
    snapshot_write_code_at(snapshot_of(report), incident->facts.address);
    process_write_mappings(&report->process, &report->thread.registers, incident->facts.address);
}

static void write_aftermath(struct report *report)
{
    const struct incident *aftermath = report->request->aftermath;
    struct snapshot *snapshot = snapshot_of(report);
    struct thread_state thread;
    if (!aftermath)
        return;
    thread_state_of_context(report->thread.identity, aftermath->fault.ucontext, &thread);
    snapshot_write_thread(snapshot, thread.identity.tid, report->thread_name, NULL);
    snapshot_write_signal(snapshot, &aftermath->facts);
    snapshot_write_stack(snapshot, &thread);
}

static void write_annotations(struct report *report)
{
    snapshot_write_annotations(snapshot_of(report));
    process_write_command(&report->process);
}

static void write_events(struct report *report)
{
    snapshot_write_events(snapshot_of(report), clock_now(CLOCK_MONOTONIC_COARSE));
}

static void await_threads(struct report *report)
{
    if (report->listing < 0)
        snapshot_write_note(snapshot_of(report), "the other threads are missing",
                            "/proc/self/task could not be read");
    else if (!report->request->own_file)
        bystanders_await();
}

static void write_bystander(struct report *report)
{
    const struct bystander *other = report->bystander;
    struct snapshot *snapshot = snapshot_of(report);
    uint32_t state = atomic_load(&other->state);
    if (state == GONE)
        return;
    snapshot_write_thread(snapshot, other->identity.tid, other->name,
                          state == STOPPED ? NULL : other->excuse ?: "it did not answer in time");
    if (state != STOPPED)
        return;
    struct thread_state thread;
    thread_state_of_context(other->identity, other->ucontext, &thread);
    if (other->incident)
        snapshot_write_signal(snapshot, &other->incident->facts);
    snapshot_write_phases(snapshot, thread.identity.pointer);
    snapshot_write_stack(snapshot, &thread);
}

static void write_modules(struct report *report)
{
    process_write_modules(&report->process);
}

static void write_environment(struct report *report)
{
    if (report->settings.flags & FW_CRASH_WITH_ENVIRONMENT)
        process_write_environment(&report->process);
}

static void finish(struct report *report)
{
    snapshot_finish(snapshot_of(report));
}

static void write_failure(struct writer *out, int number)
{
    static const char *const texts[] = {
        [ENOENT] = "no such folder",      [EACCES] = "permission denied",
        [EMFILE] = "too many open files", [EFBIG] = "file too large",
        [ENOSPC] = "no space left",       [EROFS] = "read-only file system"};
    const char *text = (size_t)number < COUNT_OF(texts) ? texts[number] : NULL;
    write_text(out, text ?: "error ");
    if (!text)
        write_decimal(out, (uint64_t)number);
}

static void announce(struct report *report)
{
    const struct report_file *file = &report->file;
    uint8_t line[8 * sizeof file->path];
    struct writer out = writer_of(line, sizeof line);
    write_text(&out, "framewright: ");
    write_text(&out, report->settings.program);
    write_text(&out, report->request->is_crash ? " has crashed; the report is " : "'s report is ");
    write_text(&out, file->path[0] ? "in " : "above");
    text_write(&out, bytes_of_string(file->path));
    if (file->number != 0) {
        write_text(&out, "; it is cut short: ");
        write_failure(&out, file->number);
    }
    if (report->first_failure != 0) {
        write_text(&out, " (not in ");
        text_write(&out, bytes_of_string(report->settings.places[0].path));
        write_text(&out, ": ");
        write_failure(&out, report->first_failure);
        write_text(&out, ")");
    }
    write_text(&out, "\n");
    report_file_write(&(struct report_file){.fd = STDERR_FILENO}, line, out.size);
}

static void tell_catcher(struct report *report)
{
    if (report->settings.on_written && report->file.path[0])
        report->settings.on_written(report->file.path);
}

/* ---- Running them ---- */

struct step {
    void (*run)(struct report *report);
    const char *subject; /* for the note that it is missing; NULL if it writes no line */
    uint64_t patience;
    struct report *report;
    int outcome;
};

static void call_step(void *argument)
{
    const struct step *step = argument;
    step->run(step->report);
    if (step->subject && step->run != write_bystander)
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

static void run_steps(struct report *report, const struct step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        run_step(report, steps[i]);
}

static void write_all(struct report *report, bool has_deadlines)
{
    static const struct step before[] = {
        {.run = open_file},
        {.run = stop_threads},
        {write_message, "the message", .patience = SHORT_PATIENCE},
        {find_journals, .subject = "the search for other copies of the library"},
        {write_phases, .subject = "the phases"},
        {write_stack, .subject = "the stack"},
        {write_registers, .subject = "the registers"},
        {write_aftermath, .subject = "the handler's stack"},
        {write_annotations, .subject = "the annotations"},
        {write_events, .subject = "the events"},
        {await_threads, .subject = "stopping the other threads"},
    };
    static const struct step after[] = {
        {write_modules, .subject = "the modules"},
        {write_environment, .subject = "the environment"},
        {finish, .subject = "the images of generated code"},
    };
    run_steps(report, before, COUNT_OF(before));
    for (size_t i = 0; (report->bystander = bystander_at(i)); i++) {
        bool is_late = clock_now(CLOCK_MONOTONIC) - report->began > REPORT_PATIENCE;
        struct step step = {write_bystander, is_late ? "the last threads" : "a thread's stack",
                            .report = report, .outcome = STEP_LATE};
        if (is_late) {
            guard_run(note_failure, &step, SHORT_PATIENCE);
            break;
        }
        run_step(report, step);
    }
    run_steps(report, after, COUNT_OF(after));
    if (report->request->own_file)
        return;
    run_step(report, (struct step){announce, .patience = SHORT_PATIENCE});
    const struct incident *incident = incident_of(report);
    agents_run(&(struct agent_run){&snapshot_of(report)->out, &report->file,
                                   incident ? &incident->fault : NULL,
                                   has_deadlines ? report->settings.agent_time : 0});
    run_step(report, (struct step){.run = tell_catcher});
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
    stack_t programs = signal_stack_current();
    KERNEL(SYS_sigaltstack, (stack_t[]){signal_stack_extent(report->fault_stack)}, NULL);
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
    uint64_t mask = signals_mask(SIG_SETMASK, UINT64_MAX);
    bool is_written = await_turn(request);
    if (is_written) {
        report->request = request;
        native_call_on_stack(report, write_on_own_stack, signal_stack_top(report->stack));
        is_written = !snapshot_of(report)->out.has_failed;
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
