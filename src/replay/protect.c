/* A compilation as a protected call, whose failure leaves a report in memory. */
#include <framewright/replay.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "codemap/journal.h"
#include "crash/install.h"
#include "crash/report.h"
#include "replay/phases.h"

struct attempt {
    fw_compiler *compile;
    void *context;
    const fw_phase *outside;
    bool wants_report, has_failed;
    int report; /* a file in memory, or -1 */
    fw_error failure;
    jmp_buf landing;
};

static SIGNAL_SAFE_TLS struct attempt *current;

static void note_failure(struct attempt *attempt, const char *kind, const char *cause,
                         struct report_request request)
{
    /* The report may fault again, if the compilation has broken what it reads. */
    if (attempt->has_failed)
        return;
    attempt->has_failed = true;
    attempt->failure = (fw_error){.offset = FW_NO_OFFSET};
    struct writer out = writer_of(attempt->failure.message, sizeof attempt->failure.message - 1);
    phases_write(&out, attempt->outside);
    write_text(&out, kind);
    write_text(&out, *kind ? ": " : "");
    write_bytes(&out, cause, strnlen(cause, out.capacity - out.size));
    if (!attempt->wants_report)
        return;
    attempt->report = (int)KERNEL(SYS_memfd_create, "report", MFD_CLOEXEC);
    request.reason = attempt->failure.message;
    request.own_file = &attempt->report;
    if (attempt->report >= 0)
        report_write(&request);
}

static fw_verdict on_fault(void *attempt, fw_fault *fault)
{
    const struct incident *incident = (const struct incident *)fault;
    note_failure(attempt, signal_name(fault->signal), signal_cause(&incident->facts) ?: "a fault",
                 (struct report_request){.incident = incident});
    return FW_FAULT_RETURN;
}

void fw_replay_fail(const char *format, ...)
{
    if (!current)
        __builtin_trap();
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fw_cursor caller;
    fw_cursor_init(&caller, 0);
    fw_cursor_step(&caller);
    note_failure(current, "", cause, (struct report_request){.caller = &caller});
    journal_thread.innermost = current->outside;
    longjmp(current->landing, 1);
}

static void run(void *argument)
{
    struct attempt *attempt = argument;
    if (setjmp(attempt->landing) == 0)
        attempt->compile(attempt->context);
}

static fw_replay *dump_of(const char *name, const struct attempt *attempt)
{
    const char *failure = attempt->failure.message;
    struct bytes report;
    file_map_descriptor(attempt->report, &report);
    fw_replay *dump;
    if (fw_replay_create(name, attempt->compile, &dump, NULL) != FW_OK ||
        fw_replay_add(dump, "failure", failure, strlen(failure), NULL) != FW_OK ||
        (report.size > 0 &&
         fw_replay_add(dump, "report", report.data, report.size, NULL) != FW_OK)) {
        fw_replay_destroy(dump);
        dump = NULL;
    }
    file_unmap(report);
    return dump;
}

fw_status fw_replay_protect(const char *name, fw_compiler *compile, void *context, fw_replay **dump,
                            fw_error *error)
{
    struct attempt attempt = {compile, context, journal_thread.innermost,
                              .wants_report = dump && install_own_reports(), .report = -1};
    struct attempt *outer = current;
    current = &attempt;
    fw_status status = fw_protected_call(run, on_fault, &attempt, error);
    current = outer;
    if (dump)
        *dump = attempt.has_failed ? dump_of(name, &attempt) : NULL;
    if (attempt.report >= 0)
        close(attempt.report);
    return attempt.has_failed ? FAIL(error, FW_ERROR_FAULT, "%s", attempt.failure.message) : status;
}
