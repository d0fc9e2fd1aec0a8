#include "launch/catching.h"

#include <stdio.h>

#include "base/error.h"
#include "base/kernel.h"
#include "launch/agent_calls.h"
#include "launch/supervisor.h"
#include "launch/tracing.h"

#define NO_HANDLER                                                                                 \
    "it cannot be watched; use `stack --core` on its core file, or let it report by itself "       \
    "through <framewright/crash.h>"

/* Naming a report's frames can take seconds, and the agents must be served meanwhile. */
struct showing {
    const struct catching_options *options;
    struct stored_file *report;
    struct showing *earlier;
    pthread_t thread;
};

struct catching {
    const struct catching_options *options;
    bool has_started;
    size_t shown_notes;
    struct report_store store;
    struct showing *last_showing;
    struct tracing tracing;
    struct supervisor supervisor;
};

static void await_showing(struct showing *showing)
{
    if (showing)
        pthread_join(showing->thread, NULL);
    free(showing);
}

static void *show(void *argument)
{
    const struct showing *showing = argument;
    await_showing(showing->earlier);
    showing->options->on_report(showing->options->context, showing->report);
    stored_file_destroy(showing->report);
    return NULL;
}

static void close_file(struct catching *catching, uint64_t number)
{
    struct stored_file *stored = report_store_take(&catching->store, number);
    if (!stored || !stored->is_report) {
        stored_file_destroy(stored);
        return;
    }
    struct showing wanted = {catching->options, stored, .earlier = catching->last_showing};
    struct showing *showing = catching->last_showing = malloc(sizeof *showing);
    if (showing)
        *showing = wanted;
    if (showing && pthread_create(&showing->thread, NULL, show, showing) == 0)
        return;
    free(showing);
    catching->last_showing = NULL;
    show(&wanted);
}

static void note(void *context, const char *text)
{
    struct catching *catching = context;
    if (catching->has_started)
        return;
    catching->options->on_note(catching->options->context, text);
    catching->shown_notes = catching->supervisor.notes.keys.count;
}

static void take_record(void *context, const struct record *record, struct bytes encoded)
{
    (void)context; /* the agent sends only requests and notes */
    (void)record;
    (void)encoded;
}

static void create_file(struct catching *catching, const struct request_record *request)
{
    struct report_store *store = &catching->store;
    char text[PATH_MAX];
    request_text(request, text);
    int number = request->value == 0 ? report_store_create(store, text, (uint32_t)request->pid)
                                     : report_store_create_beside(store, request->value, text);
    supervisor_reply(&catching->supervisor, request, number,
                     number > 0 ? report_store_at(store, (uint64_t)number)->file.path : "");
}

/* "" if the file is out of reach. */
static const char *keep_module(struct catching *catching, struct peer peer, uint64_t address)
{
    struct module_record module = {.path = bytes_of_string("")};
    if (peer.pid != 0)
        kept_files_claim(catching->supervisor.files, peer, address, &module);
    return (const char *)module.path.data;
}

static void take_request(void *context, const struct request_record *request)
{
    struct catching *catching = context;
    struct supervisor *supervisor = &catching->supervisor;
    struct peers *peers = &supervisor->peers;
    int result = 0;
    const char *text = "";
    switch (request->kind) {
    case REQUEST_CREATE:
        create_file(catching, request);
        return;
    case REQUEST_WRITE:
        result =
            report_store_write(&catching->store, request->value, request->detail, request->data);
        break;
    case REQUEST_CLOSE:
        close_file(catching, request->value);
        break;
    case REQUEST_PATH:
        text = keep_module(catching, peers_identify(peers, request), request->value);
        break;
    case REQUEST_UNTRACE:
        tracing_release(&catching->tracing, peers_identify(peers, request).tid);
        break;
    default:
        return;
    }
    supervisor_reply(supervisor, request, result, text);
}

static const char *trace(void *context, uint32_t tid)
{
    return tracing_attach(&((struct catching *)context)->tracing, tid);
}

static bool take_stop(void *context, pid_t tid, int wait_status)
{
    return tracing_take_status(&((struct catching *)context)->tracing, (uint32_t)tid, wait_status);
}

static void store_traced_report(void *context, const struct process *process, struct bytes raw)
{
    struct catching *catching = context;
    const struct subject *subject = &process->subject;
    for (size_t i = 0; i < subject->modules.count; i++)
        keep_module(catching, (struct peer){process->pid, process->member},
                    subject->modules.items[i].first.start);
    int number = report_store_create(&catching->store, process->status.name, process->pid);
    if (number < 0) {
        supervisor_note(&catching->supervisor, "a report on %s is lost: %s", process->status.name,
                        strerror(-number));
        return;
    }
    report_store_write(&catching->store, (uint64_t)number, 0, raw);
    close_file(catching, (uint64_t)number);
}

static void note_from_tracing(void *context, const char *text)
{
    supervisor_note(&((struct catching *)context)->supervisor, "%s", text);
}

static const struct supervisor_role catcher = {.agent_calls = calls_when_catching,
                                               .unwatched = "runs without crash reports",
                                               .note = note,
                                               .take_record = take_record,
                                               .take_request = take_request,
                                               .trace = trace,
                                               .on_stop = take_stop};

static void configure(struct catching *catching)
{
    const fw_crash_options *crash = &catching->options->crash;
    struct channel_settings *settings = supervisor_settings(&catching->supervisor);
    struct report_place *places = catching->store.places;
    const char *temporary = getenv("TMPDIR");
    if (!temporary || temporary[0] != '/')
        temporary = P_tmpdir;
    settings->crash_flags = crash->flags;
    settings->report_signal = crash->report_signal;
    snprintf(settings->report_path, sizeof settings->report_path, "%s", crash->path);
    snprintf(settings->temporary, sizeof settings->temporary, "%s", temporary);
    snprintf(places[0].path, sizeof places[0].path, "%s", crash->path);
    snprintf(places[1].path, sizeof places[1].path, "%s/", temporary);
    catching->tracing = (struct tracing){.options = *crash,
                                         .on_report = store_traced_report,
                                         .on_note = note_from_tracing,
                                         .context = catching};
}

static fw_status run(struct catching *catching, struct child_outcome *result, fw_error *error)
{
    struct supervisor *supervisor = &catching->supervisor;
    configure(catching);
    TRY(supervisor_start(supervisor, catching->options->command, NO_HANDLER, error));
    catching->has_started = true;
    while (supervisor_serve(supervisor, NS_PER_SECOND)) {
    }
    supervisor_close(supervisor);
    for (size_t i = 0; i < catching->store.files.count; i++)
        close_file(catching, i + 1); /* its process was killed while it wrote */
    child_deinit(&supervisor->child);
    await_showing(catching->last_showing);
    for (size_t i = catching->shown_notes; i < supervisor->notes.keys.count; i++)
        catching->options->on_note(catching->options->context,
                                   interner_key(&supervisor->notes, (uint32_t)i));
    *result = child_outcome_of(&supervisor->child);
    return FW_OK;
}

fw_status catching_run(const struct catching_options *options, struct kept_files *files,
                       struct child_outcome *result, fw_error *error)
{
    struct catching *catching = calloc(1, sizeof *catching);
    if (!catching)
        return FAIL_MEMORY(error);
    catching->options = options;
    fw_status status = supervisor_init(&catching->supervisor, &catcher, catching, files, error);
    if (status == FW_OK)
        status = run(catching, result, error);
    supervisor_deinit(&catching->supervisor);
    tracing_deinit(&catching->tracing);
    report_store_deinit(&catching->store);
    free(catching);
    return status;
}
