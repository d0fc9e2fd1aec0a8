#include <errno.h>
#include <getopt.h>
#include <signal.h>

#include "base/file.h"
#include "cli/reporting.h"

enum { OPTION_DEBUG_DIR = 256 };

/* The profile is read twice, so a pipe is copied first. */
static int map_stdin(const struct reporting *reporting, struct raw_profile *raw)
{
    FILE *copy;
    fw_error error;
    if (output_file_open_scratch(&reporting->outputs.items[0].file, &copy, &error) != FW_OK)
        return cli_fail(&error);
    char chunk[1 << 16];
    for (size_t size; !ferror(copy) && (size = fread(chunk, 1, sizeof chunk, stdin)) > 0;)
        fwrite(chunk, 1, size, copy);
    int status = EXIT_BAD_INPUT;
    if (ferror(stdin) || fflush(copy) != 0 || ferror(copy))
        cli_message("copying standard input: %s", strerror(errno));
    else
        status = reporting_map(copy, "standard input", raw);
    fclose(copy);
    return status;
}

static int report_file(struct reporting *reporting, const char *path)
{
    struct raw_profile raw = {.name = path, .is_mapped = true};
    fw_error error;
    signal(SIGXFSZ, SIG_IGN);
    int status = reporting_prepare(reporting, &report_command);
    if (status == EXIT_SUCCESS && strcmp(path, "-") == 0)
        status = map_stdin(reporting, &raw);
    else if (status == EXIT_SUCCESS && file_map(path, &raw.contents, &error) != FW_OK)
        status = cli_fail(&error);
    if (status == EXIT_SUCCESS)
        status = reporting_run(reporting, &raw);
    file_unmap(raw.contents);
    return status;
}

static int parse_and_report(int argc, char **argv, struct reporting *reporting)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"help", no_argument, NULL, 'h'},
        {0}};
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&report_command);
        int status = option == 'o' ? reporting_add_output(reporting, &report_command, optarg)
                     : option == OPTION_DEBUG_DIR ? reporting_add_debug_dir(reporting, optarg)
                                                  : cli_bad_option(&report_command, option, argv);
        if (status != EXIT_SUCCESS)
            return status;
    }
    if (argc - optind != 1)
        return cli_bad_usage(&report_command, "name one raw profile");
    return report_file(reporting, argv[optind]);
}

static int run(int argc, char **argv)
{
    struct reporting reporting = {0};
    int status = parse_and_report(argc, argv, &reporting);
    reporting_deinit(&reporting);
    return status;
}

const struct command report_command = {
    "report", "turn a raw profile into a flame graph or another format",
    "Usage: framewright report FILE [OPTION...]\n"
    "\n"
    "Names the frames of a raw profile (.fwp, or - for standard input) and prints its summary on\n"
    "standard error. Programs are found by their recorded paths, or by build ID.\n"
    "\n" REPORTING_HELP "\n"
    "Example:\n"
    "  framewright report server.fwp --debug-dir build -o server.html\n",
    run};
