#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signals.h"
#include "cli/crash_output.h"
#include "cli/foreign_names.h"
#include "crash/install.h"
#include "launch/catching.h"
#include "report/crash/print.h"
#include "report/crash/redact.h"

enum {
    OPTION_ENV = 256,
    OPTION_BEFORE_HANDLERS,
    OPTION_SIGNAL,
    OPTION_DEBUG_DIR,
    OPTION_ARGUMENTS
};

struct catcher {
    struct catching_options options;
    folder_list debug_dirs;
    struct report_place place;
    struct kept_files files;
    uint64_t start_time;
    bool has_crash_report;
    bool with_arguments;
};

static void tell_place(const struct catcher *catcher, const struct stored_file *report)
{
    const struct report_file *file = &report->file;
    if (report->first_failure != 0)
        cli_message("the raw report could not be written in %s: %s", catcher->place.path,
                    strerror(report->first_failure));
    if (file->number != 0)
        cli_message("the raw report is cut short: %s", strerror(file->number));
    if (file->path[0])
        cli_message("the raw report is %s", file->path);
}

/* The command may still run, and so share standard error. */
static void show_report(void *context, const struct stored_file *report)
{
    struct catcher *catcher = context;
    struct module_files files = {catcher->debug_dirs.items, kept_files_find,
                                 .context = &catcher->files};
    const char *name = report->file.path[0] ? report->file.path : "the raw report";
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", report->file.fd);
    struct crash crash = {0};
    struct bytes raw = {0};
    fw_error error;
    if (file_map(path, &raw, &error) != FW_OK) {
        cli_fail(&error);
    } else if (crash_read_and_name(&crash, name, raw, &files) == EXIT_SUCCESS) {
        catcher->has_crash_report |= strcmp(crash.kind, "crash") == 0;
        name_foreign_frames(&crash, (struct perf_map){.pid = (uint32_t)crash.pid,
                                                      .not_before = catcher->start_time});
        if (!catcher->with_arguments)
            crash_redact(&crash);
        fputc('\n', stderr);
        crash_show(&crash, false, stderr);
        fputc('\n', stderr);
        cli_message("%s", crash_headline(&crash));
    }
    tell_place(catcher, report);
    crash_deinit(&crash);
    file_unmap(raw);
}

static void show_note(void *context, const char *text)
{
    (void)context;
    cli_message("%s", text);
}

static int parse_signal(const char *text, int *number)
{
    const char *name = strncasecmp(text, "SIG", strlen("SIG")) == 0 ? text + strlen("SIG") : text;
    char *end;
    long value = strtol(text, &end, 10);
    for (int i = 1; i < NSIG && *end != '\0'; i++) {
        if (sigabbrev_np(i) && strcasecmp(sigabbrev_np(i), name) == 0) {
            value = i;
            end += strlen(end);
        }
    }
    if (*end != '\0' || value < 1 || value >= NSIG)
        return cli_bad_usage(&catch_command, "--signal takes a name such as USR2, not '%s'", text);
    *number = (int)value;
    return EXIT_SUCCESS;
}

static int take_option(int option, char **argv, struct catcher *catcher)
{
    fw_crash_options *crash = &catcher->options.crash;
    switch (option) {
    case 'o':
        if (crash->path || !*optarg)
            return cli_bad_usage(&catch_command, "-o takes one file or folder");
        crash->path = optarg;
        return EXIT_SUCCESS;
    case OPTION_ENV:
        crash->flags |= FW_CRASH_WITH_ENVIRONMENT;
        return EXIT_SUCCESS;
    case OPTION_BEFORE_HANDLERS:
        crash->flags |= FW_CRASH_BEFORE_HANDLERS;
        return EXIT_SUCCESS;
    case OPTION_SIGNAL:
        return parse_signal(optarg, &crash->report_signal);
    case OPTION_DEBUG_DIR:
        return cli_add_folder(&catcher->debug_dirs, optarg);
    case OPTION_ARGUMENTS:
        catcher->with_arguments = true;
        return EXIT_SUCCESS;
    default:
        return cli_bad_option(&catch_command, option, argv);
    }
}

static int run_child(struct catcher *catcher)
{
    struct child_outcome result;
    fw_error error;
    fw_status status = install_check(&catcher->options.crash, &catcher->place, &error);
    if (status == FW_ERROR_ARGUMENT)
        return cli_bad_usage(&catch_command, "%s", error.message);
    catcher->options.crash.path = catcher->place.path;
    if (status != FW_OK ||
        catching_run(&catcher->options, &catcher->files, &result, &error) != FW_OK)
        return cli_fail(&error);
    if (result.signal != 0 && !catcher->has_crash_report)
        cli_message("%s ended by signal %d (%s)%s", catcher->options.command[0], result.signal,
                    strsignal(result.signal),
                    FATAL_SIGNALS & SIGNAL_BIT(result.signal)
                        ? " without a report; try `stack --core` on its core file"
                        : ", and wrote no report");
    return child_outcome_adopt(result);
}

static int parse_and_run(int argc, char **argv, struct catcher *catcher)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"with-environment", no_argument, NULL, OPTION_ENV},
        {"before-handlers", no_argument, NULL, OPTION_BEFORE_HANDLERS},
        {"signal", required_argument, NULL, OPTION_SIGNAL},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"with-arguments", no_argument, NULL, OPTION_ARGUMENTS},
        {"help", no_argument, NULL, 'h'},
        {0}};
    for (int option; (option = getopt_long(argc, argv, "+:o:h", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&catch_command);
        int status = take_option(option, argv, catcher);
        if (status != EXIT_SUCCESS)
            return status;
    }
    if (optind == argc)
        return cli_bad_usage(&catch_command, "no command to run");
    catcher->options.command = argv + optind;
    return run_child(catcher);
}

static int run(int argc, char **argv)
{
    struct catcher catcher = {.options = {.on_report = show_report, show_note, &catcher}};
    catcher.start_time = clock_now(CLOCK_REALTIME);
    cli_occupy_closed_streams();
    kept_files_init(&catcher.files, false);
    int status = parse_and_run(argc, argv, &catcher);
    kept_files_deinit(&catcher.files);
    vector_deinit(&catcher.debug_dirs);
    return status;
}

const struct command catch_command = {
    "catch", "run a program, and report on it if it crashes",
    "Usage: framewright catch [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs COMMAND. If it or one of its children crashes, saves a raw report and prints it with\n"
    "symbols on standard error. Exits as COMMAND did.\n"
    "\n"
    "  -o, --output FILE    the raw report, or a folder for it (default crash-PROGRAM-PID.jsonl);\n"
    "                       a name that is taken gets a number\n"
    "      --signal NAME    this signal asks for a report without ending the program\n"
    "      --before-handlers\n"
    "                       report before the program's own handler runs; it must not recover\n"
    "      --with-arguments print the arguments and the stack's words too; they can hold secrets\n"
    "      --with-environment\n"
    "                       put the environment in the report\n" DEBUG_DIR_HELP "\n"
    "Example:\n"
    "  framewright catch --signal USR2 -o /var/crash -- ./server\n",
    run};
