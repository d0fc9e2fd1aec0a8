#include <getopt.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/crash_output.h"
#include "cli/input.h"
#include "cli/reporting.h"
#include "report/crash/load.h"
#include "report/crash/redact.h"

enum { OPTION_DEBUG_DIR = 256, OPTION_JSON, OPTION_ARGUMENTS };

struct request {
    struct reporting reporting;
    VECTOR(const char *) outputs; /* their formats depend on the input */
    bool as_json;
};

static int report_profile(struct request *request, const struct raw_profile *raw)
{
    int status = EXIT_SUCCESS;
    if (request->as_json && bytes_start_with(raw->contents, PROFILE_MAGIC))
        return cli_bad_usage(&report_command,
                             "--json is for crash reports; for a profile, use -o NAME.json");
    for (size_t i = 0; status == EXIT_SUCCESS && i < request->outputs.count; i++)
        status =
            reporting_add_output(&request->reporting, &report_command, request->outputs.items[i]);
    return status ?: reporting_prepare(&request->reporting, &report_command) ?: reporting_run(&request->reporting, raw);
}

/* Standard output is for the report's owner, and gets all of it. Files are for sharing. */
static int write_crash(const struct request *request, struct crash *crash)
{
    bool is_shown = request->outputs.count == 0 || request->as_json;
    int status = is_shown ? crash_show(crash, request->as_json, stdout) : EXIT_SUCCESS;
    if (request->outputs.count > 0 && !request->reporting.with_arguments)
        crash_redact(crash);
    for (size_t i = 0; i < request->outputs.count; i++) {
        if (crash_save(crash, request->outputs.items[i]) != EXIT_SUCCESS)
            status = EXIT_BAD_INPUT;
    }
    for (size_t i = 0; !is_shown && i < crash->notes.count; i++)
        cli_message("%s", crash->notes.items[i]);
    return status;
}

static int report_crash(struct request *request, const struct raw_profile *raw)
{
    for (size_t i = 0; i < request->outputs.count; i++) {
        if (crash_check_output_name(&report_command, request->outputs.items[i]) != EXIT_SUCCESS)
            return EXIT_BAD_USAGE;
    }
    struct crash crash = {0};
    struct module_files files = {.debug_dirs = request->reporting.debug_dirs.items};
    int status = crash_read_and_name(&crash, raw->name, raw->contents, &files)
                     ?: write_crash(request, &crash);
    crash_deinit(&crash);
    return status;
}

static int report_file(struct request *request, const char *path)
{
    struct raw_profile raw = {.is_mapped = true};
    signal(SIGXFSZ, SIG_IGN);
    int status =
        input_map(path, &raw.name, &raw.contents)
            ?: (crash_is_meant(raw.contents) ? report_crash : report_profile)(request, &raw);
    file_unmap(raw.contents);
    return status;
}

static int take_option(int option, char **argv, struct request *request)
{
    switch (option) {
    case 'o':
        return vector_push(&request->outputs, optarg) ? EXIT_SUCCESS : cli_out_of_memory();
    case OPTION_DEBUG_DIR:
        return cli_add_folder(&request->reporting.debug_dirs, optarg);
    case OPTION_JSON:
        request->as_json = true;
        return EXIT_SUCCESS;
    case OPTION_ARGUMENTS:
        request->reporting.with_arguments = true;
        return EXIT_SUCCESS;
    default:
        return cli_bad_option(&report_command, option, argv);
    }
}

static int parse_and_report(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"json", no_argument, NULL, OPTION_JSON},
        {"with-arguments", no_argument, NULL, OPTION_ARGUMENTS},
        {"help", no_argument, NULL, 'h'},
        {0}};
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&report_command);
        int status = take_option(option, argv, request);
        if (status != EXIT_SUCCESS)
            return status;
    }
    if (argc - optind != 1)
        return cli_bad_usage(&report_command, "name one raw profile or crash report");
    return report_file(request, argv[optind]);
}

static int run(int argc, char **argv)
{
    struct request request = {0};
    int status = parse_and_report(argc, argv, &request);
    reporting_deinit(&request.reporting);
    vector_deinit(&request.outputs);
    return status;
}

const struct command report_command = {
    "report", "add symbols to a raw profile or a raw crash report",
    "Usage: framewright report FILE [OPTION...]\n"
    "\n"
    "Names the frames in FILE (- for standard input). Programs are found by their recorded paths,\n"
    "or by build ID. For a raw profile (.fwp), it prints a summary on standard error:\n"
    "\n" REPORTING_HELP "\n"
    "A raw crash report (.jsonl) is printed on standard output:\n"
    "\n"
    "      --json           print JSON\n"
    "  -o, --output FILE    write FILE instead; it ends in .txt or .json\n"
    "      --with-arguments put the arguments and the stack's words in FILE too\n"
    "\n"
    "Examples:\n"
    "  framewright report server.fwp --debug-dir build -o server.html\n"
    "  framewright report crash-server-4242.jsonl --debug-dir build\n",
    run};
