#include "profgen/input/perf_data.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

/* Its messages go to our standard error. */
struct perf {
    const char *const *arguments;
    pid_t pid;
    FILE *output;
};

static fw_status perf_start(struct perf *perf, const char *const *arguments, fw_error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL_ERRNO(error, "cannot run perf");
    signal(SIGCHLD, SIG_DFL); /* or its status would be lost */
    posix_spawn_file_actions_t actions;
    need(posix_spawn_file_actions_init(&actions) == 0 &&
         posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) == 0);
    int result =
        posix_spawnp(&perf->pid, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (result != 0) {
        close(ends[0]);
        errno = result;
        return FAIL_ERRNO(error, "cannot run perf, which --perfdata needs");
    }
    perf->arguments = arguments;
    need((perf->output = fdopen(ends[0], "r")));
    return FW_OK;
}

static fw_status perf_finish(struct perf *perf, const char *path, fw_error *error)
{
    int status = 0;
    fclose(perf->output);
    if (waitpid(perf->pid, &status, 0) < 0 || status != 0)
        return FAIL(error, FW_ERROR_FORMAT, "%s: `perf %s` cannot read it", path,
                    perf->arguments[1]);
    return FW_OK;
}

static fw_status read_lines(const char *const *arguments, const char *path,
                            void (*take)(void *context, const char *line), void *context,
                            fw_error *error)
{
    struct perf perf;
    TRY(perf_start(&perf, arguments, error));
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, perf.output) > 0;)
        take(context, line);
    need(feof(perf.output));
    free(line);
    return perf_finish(&perf, path, error);
}

struct contents {
    bool has_branches, has_stacks;
};

static void take_event(void *context, const char *line)
{
    struct contents *contents = context;
    contents->has_branches |= strstr(line, "BRANCH_STACK") != NULL;
    contents->has_stacks |= strstr(line, "CALLCHAIN") != NULL;
}

static void take_build_id(void *events, const char *line)
{
    events_read_build_id(events, line);
}

fw_status perf_data_read(const char *path, struct events *events, struct counters *counters,
                         struct tally *tally, fw_error *error)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return FAIL_ERRNO(error, "%s", path);
    if (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)) /* perf reads it three times */
        return FAIL(error, FW_ERROR_SYSTEM,
                    "%s is no file; pipe the text of `perf script` into --perfscript -", path);
    struct contents contents = {0};
    TRY(read_lines((const char *[]){"perf", "evlist", "-v", "-i", path, NULL}, path, take_event,
                   &contents, error));
    TRY(read_lines((const char *[]){"perf", "buildid-list", "-i", path, NULL}, path, take_build_id,
                   events, error));

    const struct profgen_options *options = events->binary->options;
    bool wants_branches = contents.has_branches && !options->ignores_branches;
    bool wants_stacks = wants_branches && contents.has_stacks;
    char fields[64];
    snprintf(fields, sizeof fields, "pid,tid,ip%s%s%s", options->events.count > 0 ? ",event" : "",
             wants_stacks ? ",dso" : "", wants_branches ? ",brstack" : "");
    const char *arguments[] = {"perf",
                               "script",
                               "--show-mmap-events",
                               "--show-task-events",
                               "-F",
                               fields,
                               "-i",
                               path,
                               wants_stacks ? "--no-inline" : "--hide-call-graph",
                               NULL};
    struct perf perf;
    TRY(perf_start(&perf, arguments, error));
    fw_status status = script_read(fileno(perf.output), path, events, counters, tally, error);
    fw_status ending = perf_finish(&perf, path, status == FW_OK ? error : NULL);
    tally_name_file(tally, NULL); /* the user has never seen those lines */
    return status ?: ending;
}
