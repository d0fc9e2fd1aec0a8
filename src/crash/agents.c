#include "crash/agents.h"

#include "base/error.h"
#include "capture/signal_facts.h"
#include "crash/callbacks.h"
#include "crash/guard.h"

#define DISK_PATIENCE (5 * (uint64_t)NS_PER_SECOND)

struct fw_crash_dump {
    const struct agent_run *run;
    struct callback agent;
    struct report_file file; /* the one that it writes now */
    int outcome;
    bool has_lost_file;
};

static struct callbacks agents;

fw_status fw_crash_add_agent(const char *name, fw_crash_agent *agent, void *context,
                             fw_error *error)
{
    if (!name || !agent)
        return FAIL(error, FW_ERROR_ARGUMENT, "a dump agent needs a name and a function");
    return callbacks_add(&agents, (struct callback){(any_function *)agent, context, name})
               ? FW_OK
               : FAIL(error, FW_ERROR_BUSY, "there are %d dump agents already", MAX_CALLBACKS);
}

void fw_crash_remove_agent(fw_crash_agent *agent, void *context)
{
    callbacks_remove(&agents, (any_function *)agent, context);
}

void fw_crash_dump_text(fw_crash_dump *dump, const char *section, const char *text)
{
    struct json_lines *out = dump->run->out;
    line_begin(out, "section");
    line_string(out, "name", section);
    line_string(out, "text", text);
    line_end(out);
}

static bool is_open_for(const fw_crash_dump *dump, const char *ending)
{
    return dump->file.fd >= 0 &&
           strcmp(dump->file.path + strlen(dump->run->report->path) + 1, ending) == 0;
}

static bool append(fw_crash_dump *dump, const char *ending, const void *bytes, size_t size)
{
    struct json_lines *out = dump->run->out;
    if (!is_open_for(dump, ending)) {
        report_file_close(&dump->file);
        if (!report_file_create_beside(&dump->file, dump->run->report, ending))
            return false;
        line_begin(out, "file");
        line_string(out, "path", dump->file.path);
        line_end(out);
    }
    return report_file_write(&dump->file, bytes, size);
}

bool fw_crash_dump_file(fw_crash_dump *dump, const char *ending, const void *bytes, size_t size)
{
    bool is_written = append(dump, ending, bytes, size);
    dump->has_lost_file |= !is_written;
    return is_written;
}

static void save_report(void *argument)
{
    const fw_crash_dump *dump = argument;
    lines_flush(dump->run->out);
    report_file_sync(dump->run->report);
}

static void call_agent(void *argument)
{
    fw_crash_dump *dump = argument;
    ((fw_crash_agent *)dump->agent.function)(dump->agent.context, dump, dump->run->fault);
}

static void write_outcome(void *argument)
{
    const fw_crash_dump *dump = argument;
    struct json_lines *out = dump->run->out;
    const char *failure = dump->run->nanoseconds == 0    ? "not run: the system refused a timer"
                          : dump->outcome == STEP_LATE   ? "its time ran out"
                          : dump->outcome == STEP_EXITED ? "it called exit"
                          : dump->outcome != STEP_DONE   ? signal_name(dump->outcome)
                          : dump->has_lost_file          ? "a file could not be written"
                                                         : NULL;
    line_begin(out, "agent");
    line_string(out, "name", dump->agent.name);
    line_string(out, "failure", failure);
    line_end(out);
    lines_flush(out);
}

void agents_run(const struct agent_run *run)
{
    fw_crash_dump dump = {run, .file.fd = -1};
    bool is_saved = false;
    for (unsigned i = 0; i < MAX_CALLBACKS; i++) {
        if (!callbacks_get(&agents, i, &dump.agent))
            continue;
        if (!is_saved)
            guard_run(save_report, &dump, DISK_PATIENCE);
        is_saved = true;
        dump.has_lost_file = false;
        if (run->nanoseconds > 0)
            dump.outcome = guard_run(call_agent, &dump, run->nanoseconds);
        report_file_close(&dump.file);
        lines_recover(run->out);
        guard_run(write_outcome, &dump, DISK_PATIENCE);
        lines_recover(run->out);
    }
}
