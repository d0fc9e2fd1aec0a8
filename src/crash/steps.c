#include "crash/steps.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "crash/message.h"

static bool write_header(struct report *report)
{
    struct snapshot *snapshot = snapshot_of(report);
    process_init(&report->process, (struct sink){report_file_write, &report->file});
    report->process.channel = report->file.channel;
    snapshot_begin(snapshot, report->request->is_crash ? "crash" : "request", kernel_pid());
    line_string(&snapshot->out, "program", report->settings.program);
    process_describe(&report->process);
    line_end(&snapshot->out);
    snapshot_write_thread(snapshot, report->thread.identity.tid, report->thread_name, NULL);
    if (incident_of(report))
        snapshot_write_signal(snapshot, &incident_of(report)->facts);
    return lines_flush(&snapshot->out);
}

/* Under `catch`, never. */
static bool may_write_to_stderr(const struct report *report)
{
    struct stat now;
    return !report->catcher && fstat(STDERR_FILENO, &now) == 0 &&
           (S_ISCHR(now.st_mode) || (now.st_dev == report->settings.errors.device &&
                                     now.st_ino == report->settings.errors.inode));
}

static void open_file(struct report *report)
{
    if (report->request->own_file) {
        report->file = (struct report_file){.fd = *report->request->own_file};
        write_header(report);
        return;
    }
    if (report->catcher && report_file_create_by_catcher(&report->file, report->catcher->channel,
                                                         report->settings.program)) {
        write_header(report);
        return;
    }
    report_file_find_descriptors(report->request->keeps_threads);
    for (size_t i = 0; i < COUNT_OF(report->settings.places); i++) {
        if (report_file_create(&report->file, &report->settings.places[i], report->settings.program,
                               kernel_pid()) &&
            write_header(report))
            return;
        report->first_failure = report->first_failure ?: report->file.number;
        report_file_discard(&report->file);
    }
    report->file = (struct report_file){.fd = may_write_to_stderr(report) ? STDERR_FILENO : -1};
    write_header(report);
}

/* The agent's list needs no descriptor, so the program is at rest before the report takes one. */
static void stop_threads(struct report *report)
{
    report->listing = 0;
    if (report->catcher)
        bystanders_ask_known(report->catcher->next_thread);
    else if (!report->request->own_file)
        report->listing = bystanders_ask();
}

static bool is_sigabrt(const struct incident *incident)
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
    if (is_sigabrt(incident_of(report)) && request->incident->message)
        message_write(snapshot, request->incident->message);
    else if (is_sigabrt(incident_of(report)))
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

static void await_known_threads(struct report *report)
{
    if (!report->catcher)
        return;
    bystanders_await_quietly();
    if (report->request->keeps_threads)
        report_file_find_descriptors(true);
    bystanders_ask();
}

static void await_threads(struct report *report)
{
    if (report->listing < 0)
        snapshot_write_note(snapshot_of(report), "the other threads are missing",
                            "/proc/self/task could not be read");
    else if (!report->request->own_file)
        bystanders_await();
}

void step_write_bystander(struct report *report)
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

void step_announce(struct report *report)
{
    const struct report_file *file = &report->file;
    if (!may_write_to_stderr(report))
        return;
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

const struct step steps_before_bystanders[] = {
    {.run = open_file},
    {.run = stop_threads},
    {write_message, "the message", .patience = SHORT_PATIENCE},
    {find_journals, .subject = "the search for other copies of the library"},
    {write_phases, .subject = "the phases"},
    {write_stack, .subject = "the stack"},
    {.run = await_known_threads},
    {write_registers, .subject = "the registers"},
    {write_aftermath, .subject = "the handler's stack"},
    {write_annotations, .subject = "the annotations"},
    {write_events, .subject = "the events"},
    {await_threads, .subject = "stopping the other threads"},
    {0},
};

const struct step steps_after_bystanders[] = {
    {write_modules, .subject = "the modules"},
    {write_environment, .subject = "the environment"},
    {finish, .subject = "the images of generated code"},
    {0},
};
