#include "cli/crash_output.h"

#include <strings.h>

#include "base/output_file.h"
#include "report/crash/load.h"
#include "report/crash/naming.h"
#include "report/crash/print.h"

int crash_read_and_name(struct crash *crash, const char *name, struct bytes raw,
                        const struct module_files *files)
{
    fw_error error;
    fw_status status =
        crash_load(crash, name, raw, &error) ?: crash_name_places(crash, files, &error);
    return status == FW_OK ? EXIT_SUCCESS : cli_fail(&error);
}

int crash_show(struct crash *crash, bool as_json, FILE *out)
{
    return (as_json ? crash_print_json : crash_print_text)(crash, out) ? EXIT_SUCCESS
                                                                       : cli_out_of_memory();
}

static bool has_ending(const char *name, const char *ending)
{
    return strcasecmp(strrchr(name, '.') ?: "", ending) == 0;
}

int crash_check_output_name(const struct command *command, const char *name)
{
    return has_ending(name, ".txt") || has_ending(name, ".json")
               ? EXIT_SUCCESS
               : cli_bad_usage(
                     command, "%s: for a crash report, the name of an output ends in .txt or .json",
                     name);
}

static bool fill_text(const void *crash, FILE *file)
{
    return crash_print_text((struct crash *)crash, file);
}

static bool fill_json(const void *crash, FILE *file)
{
    return crash_print_json((struct crash *)crash, file);
}

int crash_save(struct crash *crash, const char *name)
{
    struct output_file output = {.name = name};
    fw_error error;
    if (output_file_prepare(&output, &error) != FW_OK ||
        output_file_write(&output, has_ending(name, ".json") ? fill_json : fill_text, crash,
                          &error) != FW_OK)
        return cli_fail(&error);
    cli_message("wrote %s", name);
    return EXIT_SUCCESS;
}
