#include "launch/catching.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>

#include "base/error.h"
#include "base/kernel.h"
#include "launch/inject.h"
#include "launch/preflight.h"

#define NO_HANDLER                                                                                 \
    "the crash handler cannot be loaded into it; use `stack --core` on its core file, or let it "  \
    "report by itself through <framewright/crash.h>"

enum { DRAIN_INTERVAL = 200 * NS_PER_MS };

/* The ring hands over whole records. */
static bool take_records(void *context, const void *data, size_t size)
{
    const struct catching_options *options = context;
    struct reader reader = reader_of((struct bytes){data, size});
    struct record record;
    struct fault fault;
    while (reader_left(&reader) > 0 && record_read(&reader, &record, &fault)) {
        char text[2 * PATH_MAX];
        if ((record.type != RECORD_CRASH && record.type != RECORD_NOTE) || !record.note.text.data)
            continue;
        snprintf(text, sizeof text, "%.*s", (int)record.note.text.size, record.note.text.data);
        (record.type == RECORD_CRASH ? options->on_report : options->on_note)(options->context,
                                                                              text);
    }
    return true;
}

static fw_status run(struct ring_reader *reader, const struct catching_options *options,
                     struct child_outcome *result, fw_error *error)
{
    char path[PATH_MAX];
    TRY(preflight_command(options->command[0], NO_HANDLER, path, error));
    TRY(inject_agent(&reader->ring, error));
    struct catch_settings *settings = &reader->ring->catching;
    snprintf(settings->temporary, sizeof settings->temporary, "%s", getenv("TMPDIR") ?: "");
    settings->flags = options->crash.flags;
    settings->signal = options->crash.report_signal;
    snprintf(settings->path, sizeof settings->path, "%s", options->crash.path);

    struct sink sink = {take_records, (void *)options};
    struct child child;
    TRY(child_start(&child, path, options->command, options->crash.report_signal, error));
    signal(SIGPIPE, SIG_IGN);
    while (!child_wait(&child, DRAIN_INTERVAL))
        ring_drain(reader, sink);
    atomic_store(&reader->ring->is_closed, true);
    child_deinit(&child);
    ring_drain(reader, sink);
    *result = child_outcome_of(&child);
    return FW_OK;
}

fw_status catching_run(const struct catching_options *options, struct child_outcome *result,
                       fw_error *error)
{
    struct ring_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_MEMORY(error);
    fw_status status = run(reader, options, result, error);
    if (reader->ring)
        shmdt(reader->ring);
    free(reader);
    return status;
}
