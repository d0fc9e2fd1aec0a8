#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/input.h"
#include "cli/reporting.h"
#include "cli/rescue.h"
#include "launch/recording.h"
#include "launch/watching.h"

enum { OPTION_CLOCK = 256, OPTION_DURATION, OPTION_WALL, OPTION_DEBUG_DIR, OPTION_ARGUMENTS };
enum { WANTS_HELP = -1 };

struct request {
    struct recording_options recording;
    uint32_t pid; /* or 0 */
    struct watching_options watching;
    struct reporting reporting;
    struct child_outcome outcome;
};

static int parse_frequency(const char *text, unsigned *frequency)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end != '\0' || value < 1 || value > FW_PROFILER_MAX_FREQUENCY)
        return cli_bad_usage(&record_command, "-F takes a whole number from 1 to %d, not '%s'",
                             FW_PROFILER_MAX_FREQUENCY, text);
    *frequency = (unsigned)value;
    return EXIT_SUCCESS;
}

static int parse_clock(const char *text, fw_clock *clock)
{
    if (strcasecmp(text, "perf") == 0)
        *clock = FW_CLOCK_PERF;
    else if (strcasecmp(text, "timer") == 0)
        *clock = FW_CLOCK_TIMER;
    else
        return cli_bad_usage(&record_command, "--clock takes perf or timer, not '%s'", text);
    return EXIT_SUCCESS;
}

static int parse_duration(const char *text, uint64_t *duration)
{
    char *end;
    double seconds = strtod(text, &end);
    if ((*end != '\0' && strcasecmp(end, "s") != 0) || !(seconds >= 1e-3 && seconds <= 1e9))
        return cli_bad_usage(&record_command,
                             "--duration takes seconds, such as 30 or 0.5, not '%s'", text);
    *duration = (uint64_t)(seconds * 1e9);
    return EXIT_SUCCESS;
}

static int take_option(int option, char **argv, struct request *request)
{
    switch (option) {
    case 'F':
        return parse_frequency(optarg, &request->recording.frequency);
    case OPTION_CLOCK:
        return parse_clock(optarg, &request->recording.clock);
    case 'p':
        return request->pid ? cli_bad_usage(&record_command, "-p takes one process")
                            : cli_parse_pid(&record_command, optarg, &request->pid);
    case OPTION_DURATION:
        return parse_duration(optarg, &request->watching.duration);
    case OPTION_WALL:
        request->watching.by_wall = true;
        return EXIT_SUCCESS;
    case 'o':
        return reporting_add_output(&request->reporting, &record_command, optarg);
    case OPTION_DEBUG_DIR:
        return cli_add_folder(&request->reporting.debug_dirs, optarg);
    case OPTION_ARGUMENTS:
        request->reporting.with_arguments = true;
        return EXIT_SUCCESS;
    case 'h':
        return WANTS_HELP;
    default:
        return cli_bad_option(&record_command, option, argv);
    }
}

static const char *find_conflict(const struct request *request)
{
    if (request->pid != 0)
        return request->recording.command[0] ? "name a command or -p PID, not both"
               : request->recording.clock    ? "--clock does not go with -p"
                                             : NULL;
    return request->watching.duration || request->watching.by_wall
               ? "--duration and --wall go with -p PID"
           : request->recording.command[0] ? NULL
                                           : "no command to run";
}

static int parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"frequency", required_argument, NULL, 'F'},
        {"output", required_argument, NULL, 'o'},
        {"clock", required_argument, NULL, OPTION_CLOCK},
        {"pid", required_argument, NULL, 'p'},
        {"duration", required_argument, NULL, OPTION_DURATION},
        {"wall", no_argument, NULL, OPTION_WALL},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"with-arguments", no_argument, NULL, OPTION_ARGUMENTS},
        {"help", no_argument, NULL, 'h'},
        {0}};
    for (int option; (option = getopt_long(argc, argv, "+:F:o:p:h", options, NULL)) != -1;) {
        int status = take_option(option, argv, request);
        if (status != EXIT_SUCCESS)
            return status;
    }
    request->recording.command = argv + optind;
    request->watching.frequency = request->recording.frequency;
    const char *conflict = find_conflict(request);
    return conflict ? cli_bad_usage(&record_command, "%s", conflict)
                    : reporting_prepare(&request->reporting, &record_command);
}

static int report_spool(struct reporting *reporting, const struct spool *spool)
{
    struct raw_profile raw = {"the recording", .is_mapped = true};
    if (spool->write_error != 0)
        cli_message("sampling stopped early: writing %s: %s", spool->path,
                    strerror(spool->write_error));
    if (input_map_descriptor(fileno(spool->file), raw.name, &raw.contents) != EXIT_SUCCESS)
        return EXIT_BAD_INPUT;
    rescue_arm(raw.contents, spool->path);
    if (reporting_save_raw(reporting, raw.contents))
        rescue_disarm();
    int status = reporting_run(reporting, &raw);
    if (status != EXIT_SUCCESS)
        rescue_now();
    rescue_disarm();
    file_unmap(raw.contents);
    return spool->write_error ? EXIT_BAD_INPUT : status;
}

static int record_command_line(struct request *request, struct spool *spool)
{
    struct reporting *reporting = &request->reporting;
    struct kept_files files;
    fw_error error;
    kept_files_init(&files, true);
    fw_status status = recording_run(&request->recording, spool, &files, &request->outcome, &error);
    struct child_outcome result = request->outcome;
    if (result.signal != 0)
        cli_message("%s ended by signal %d (%s)", request->recording.command[0], result.signal,
                    strsignal(result.signal));
    reporting->files = (struct module_files){.held_file = kept_files_find, .context = &files};
    int exit_status = status == FW_OK ? report_spool(reporting, spool) : cli_fail(&error);
    reporting->files = (struct module_files){0};
    kept_files_deinit(&files);
    return exit_status;
}

static int record_process(struct request *request, struct spool *spool)
{
    struct reporting *reporting = &request->reporting;
    struct process process;
    fw_error error;
    fw_status status = process_open(&process, request->pid, reporting->debug_dirs.items, &error);
    if (status == FW_OK && request->watching.duration == 0)
        cli_message("recording process %u (%s) until it ends or you press Ctrl-C", process.pid,
                    process.status.name);
    status = status ?: watching_run(&process, &request->watching, spool, &error);
    reporting->files = (struct module_files){process.debug_dirs.items, subject_held_file,
                                             .context = &process.subject};
    int exit_status = status == FW_OK ? report_spool(reporting, spool) : cli_fail(&error);
    reporting->files = (struct module_files){0};
    process_close(&process);
    return exit_status;
}

/* The output's folder comes last, because the command may look at it. */
static fw_status create_spool(const struct output_file *output, struct spool *spool,
                              fw_error *error)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(path_base_name(output->path) - output->path),
             output->path);
    return spool_create(spool, temporary_folder("/var/tmp"), NULL) == FW_OK
               ? FW_OK
               : spool_create(spool, folder, error);
}

static int record(struct request *request)
{
    struct spool spool;
    fw_error error;
    if (create_spool(&request->reporting.outputs.items[0].file, &spool, &error) != FW_OK)
        return cli_fail(&error);
    int status =
        request->pid ? record_process(request, &spool) : record_command_line(request, &spool);
    spool_destroy(&spool);
    return request->outcome.exit_status != 0 ? child_outcome_adopt(request->outcome) : status;
}

static int run(int argc, char **argv)
{
    struct request request = {0};
    cli_occupy_closed_streams();
    int status = parse(argc, argv, &request);
    status = status == WANTS_HELP ? cli_help(&record_command) : status ?: record(&request);
    reporting_deinit(&request.reporting);
    return status;
}

const struct command record_command = {
    "record", "profile a command, or a process that is running",
    "Usage: framewright record [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "       framewright record [OPTION...] -p PID\n"
    "\n"
    "Runs COMMAND and samples the stacks of its threads and children by CPU time. Prints a\n"
    "summary on standard error, and exits as COMMAND did.\n"
    "\n"
    "  -F, --frequency HZ   samples for each second of CPU time (default 999; with -p, 99)\n"
    "      --clock CLOCK    perf (the default, where it is allowed) or timer\n"
    "  -p, --pid PID        sample a running process from outside, until it ends or Ctrl-C\n"
    "      --duration S     with -p: for S seconds at most\n"
    "      --wall           with -p: sample waiting threads too, by elapsed time\n" REPORTING_HELP
    "\n"
    "Example:\n"
    "  framewright record -o gcc.html -o gcc.pb.gz -- gcc -O2 -c big.c\n",
    run};
