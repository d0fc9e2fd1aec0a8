#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/reporting.h"
#include "cli/rescue.h"
#include "launch/recording.h"

enum { OPTION_CLOCK = 256, OPTION_DEBUG_DIR };
enum { WANTS_HELP = -1 };

static int parse_frequency(const char *text, unsigned *frequency)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end != '\0' || value < 1 || value > FW_MAX_FREQUENCY)
        return cli_bad_usage(&record_command, "-F takes a whole number from 1 to %d, not '%s'",
                             FW_MAX_FREQUENCY, text);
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

static int take_option(int option, char **argv, struct recording_options *recording,
                       struct reporting *reporting)
{
    switch (option) {
    case 'F':
        return parse_frequency(optarg, &recording->frequency);
    case OPTION_CLOCK:
        return parse_clock(optarg, &recording->clock);
    case 'o':
        return reporting_add_output(reporting, &record_command, optarg);
    case OPTION_DEBUG_DIR:
        return reporting_add_debug_dir(reporting, optarg);
    case 'h':
        return WANTS_HELP;
    default:
        return cli_bad_option(&record_command, option, argv);
    }
}

static int parse(int argc, char **argv, struct recording_options *recording,
                 struct reporting *reporting)
{
    static const struct option options[] = {
        {"frequency", required_argument, NULL, 'F'},
        {"output", required_argument, NULL, 'o'},
        {"clock", required_argument, NULL, OPTION_CLOCK},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"help", no_argument, NULL, 'h'},
        {0}};
    for (int option; (option = getopt_long(argc, argv, "+:F:o:h", options, NULL)) != -1;) {
        int status = take_option(option, argv, recording, reporting);
        if (status != EXIT_SUCCESS)
            return status;
    }
    if (optind == argc)
        return cli_bad_usage(&record_command, "no command to run");
    return reporting_prepare(reporting, &record_command);
}

static int report_spool(struct reporting *reporting, FILE *spool)
{
    struct raw_profile raw;
    if (reporting_map(fileno(spool), "the recording", &raw) != EXIT_SUCCESS)
        return EXIT_BAD_INPUT;
    rescue_arm(raw.contents);
    reporting_save_raw(reporting, raw.contents); /* a failure is met again below */
    if (reporting->has_saved_raw)
        rescue_disarm();
    int status = reporting_run(reporting, &raw);
    if (status != EXIT_SUCCESS)
        rescue_now();
    rescue_disarm();
    file_unmap(raw.contents);
    return status;
}

static int record_to_spool(const struct recording_options *recording, struct reporting *reporting)
{
    struct recording_result result;
    fw_error error;
    if (recording_run(recording, &result, &error) != FW_OK)
        return cli_fail(&error);
    if (result.signal != 0)
        cli_message("%s ended by signal %d (%s)", recording->command[0], result.signal,
                    strsignal(result.signal));
    if (result.write_error != 0) /* NOLINTBEGIN(*.NullDereference): there is always an output */
        cli_message("sampling stopped early: writing beside %s: %s",
                    reporting->outputs.items[0].file.name, strerror(result.write_error));
    /* NOLINTEND(*.NullDereference) */
    int status = report_spool(reporting, recording->spool);
    return result.exit_status ?: result.write_error ? EXIT_BAD_INPUT : status;
}

static int run(int argc, char **argv)
{
    struct recording_options recording = {0};
    struct reporting reporting = {0};
    fw_error error;
    cli_occupy_closed_streams();
    int status = parse(argc, argv, &recording, &reporting);
    recording.command = argv + optind;
    if (status == WANTS_HELP) {
        status = cli_help(&record_command);
    } else if (status == EXIT_SUCCESS) {
        status = output_file_open_scratch(&reporting.outputs.items[0].file, &recording.spool,
                                          &error) == FW_OK
                     ? record_to_spool(&recording, &reporting)
                     : cli_fail(&error);
    }
    if (recording.spool)
        fclose(recording.spool);
    reporting_deinit(&reporting);
    return status;
}

const struct command record_command = {
    "record", "run a program and profile its CPU time",
    "Usage: framewright record [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs COMMAND and samples the stacks of its threads and children by CPU time. Prints a\n"
    "summary on standard error, and exits as COMMAND did.\n"
    "\n"
    "  -F, --frequency HZ   samples for each second of CPU time (default 999)\n"
    "      --clock CLOCK    perf (the default, where it is allowed) or timer\n" REPORTING_HELP "\n"
    "Example:\n"
    "  framewright record -o gcc.html -o gcc.pb.gz -- gcc -O2 -c big.c\n",
    run};
