#include "crash/install.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "crash/actions.h"
#include "crash/catcher.h"
#include "crash/delivery.h"
#include "crash/report.h"

enum { DEFAULT_AGENT_TIME_MS = 2000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_handlers;

static fw_status take_signals(fw_error *error)
{
    if (!has_handlers &&
        (atexit(delivery_report_exit) != 0 || at_quick_exit(delivery_report_exit) != 0))
        return FAIL_MEMORY(error);
    for (int number = 1; number < NSIG; number++) {
        if ((FATAL_SIGNALS & SIGNAL_BIT(number)) && !actions_take(number, deliver_fatal_signal))
            return FAIL_ERRNO(error, "installing a handler for %s", signal_name(number));
    }
    has_handlers = true;
    return FW_OK;
}

fw_status install_handlers_once(fw_error *error)
{
    pthread_mutex_lock(&lock);
    fw_status status = has_handlers ? FW_OK : take_signals(error);
    pthread_mutex_unlock(&lock);
    return status;
}

/* Absolute, because the program may move. */
static fw_status resolve_place(const char *path, struct report_place *place, fw_error *error)
{
    char folder[PATH_MAX] = "";
    struct stat status;
    path = strcmp(path, ".") == 0 ? "" : path;
    if (path[0] != '/' && !getcwd(folder, sizeof folder))
        return FAIL_ERRNO(error, "the current folder");
    bool is_folder = *path_base_name(path) && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    struct writer out = writer_of(place->path, sizeof place->path);
    write_text(&out, folder);
    write_text(&out, path[0] == '/' || !folder[1] ? "" : "/");
    write_text(&out, path);
    write_string(&out, is_folder ? "/" : "");
    return out.failed ? FAIL(error, FW_ERROR_ARGUMENT, "%.200s...: the path is too long", path)
                      : FW_OK;
}

/* The default place may be read-only, as a service's folder is. Then the second one serves. */
static fw_status check_place(const struct report_place *place, fw_error *error)
{
    char folder[sizeof place->path] = "";
    memcpy(folder, place->path, (size_t)(path_base_name(place->path) - place->path));
    return access(folder, W_OK | X_OK) == 0
               ? FW_OK
               : FAIL_ERRNO(error, "crash reports cannot be written in %s", folder);
}

static void name_program(char *name, size_t size)
{
    report_file_name_program(pointer_at(auxiliary_value(AT_EXECFN)) ?: "", name, size);
}

static fw_status check_options(const fw_crash_options *options, fw_error *error)
{
    int number = options->report_signal;
    struct sigaction present;
    if (options->flags & ~(unsigned)(FW_CRASH_WITH_ENVIRONMENT | FW_CRASH_BEFORE_HANDLERS))
        return FAIL(error, FW_ERROR_UNSUPPORTED, "the options have flags of a later version");
    if (number != 0 && (sigaction(number, NULL, &present) != 0 || number == SIGKILL ||
                        number == SIGSTOP || (FATAL_SIGNALS & SIGNAL_BIT(number))))
        return FAIL(error, FW_ERROR_ARGUMENT, "signal %d cannot ask for reports", number);
    return FW_OK;
}

static fw_status configure(const fw_crash_options *options, const char *temporary, fw_error *error)
{
    struct report_settings settings = {
        .flags = options->flags,
        .signal = options->report_signal,
        .agent_time = (uint64_t)(options->agent_time_ms ?: DEFAULT_AGENT_TIME_MS) * NS_PER_MS};
    TRY(resolve_place(options->path ?: "", &settings.places[0], error));
    snprintf(settings.places[1].path, sizeof settings.places[1].path, "%s/",
             temporary && temporary[0] == '/' ? temporary : P_tmpdir);
    name_program(settings.program, sizeof settings.program);
    struct stat errors = {0};
    fstat(STDERR_FILENO, &errors);
    settings.errors.device = errors.st_dev;
    settings.errors.inode = errors.st_ino;
    return report_configure(&settings) ? FW_OK : FAIL_MEMORY(error);
}

static fw_status install(const fw_crash_options *options, fw_error *error)
{
    int earlier = report_signal();
    int number = options->report_signal;
    TRY(configure(options, secure_getenv("TMPDIR"), error));
    if (earlier != 0 && earlier != number)
        actions_give_back(earlier);
    if (number != 0 && !actions_take(number, deliver_report_signal))
        return FAIL_ERRNO(error, "installing a handler for signal %d", number);
    return take_signals(error);
}

fw_status install_check(const fw_crash_options *options, struct report_place *place,
                        fw_error *error)
{
    TRY(check_options(options, error));
    TRY(resolve_place(options->path ?: "", place, error));
    return options->path ? check_place(place, error) : FW_OK;
}

bool install_for_agent(const fw_crash_options *options, const char *temporary)
{
    return configure(options, temporary, NULL) == FW_OK;
}

bool install_own_reports(void)
{
    char program[sizeof((struct report_settings *)0)->program] = "";
    name_program(program, sizeof program);
    pthread_mutex_lock(&lock);
    bool is_prepared = report_prepare(program);
    pthread_mutex_unlock(&lock);
    return is_prepared;
}

fw_status fw_crash_install(const fw_crash_options *options, fw_error *error)
{
    fw_crash_options own;
    TRY(options_copy(options, &own, sizeof own, error));
    TRY(check_options(&own, error));
    const struct catcher *catcher = catcher_find();
    struct report_place place;
    if (catcher)
        own.path = catcher->path;
    else
        TRY(install_check(&own, &place, error));
    pthread_mutex_lock(&lock);
    fw_status status = install(&own, error);
    pthread_mutex_unlock(&lock);
    TRY(status);
    return fw_crash_attach(error);
}
