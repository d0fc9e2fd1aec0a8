#include "cli/reporting.h"

#include <unistd.h>

#include "cli/progress.h"
#include "report/naming.h"
#include "report/summary.h"

int reporting_add_output(struct reporting *reporting, const struct command *command,
                         const char *name)
{
    const struct format *format = format_of_name(name);
    if (!format)
        return cli_bad_usage(command, "%s: the name of an output ends in " OUTPUT_ENDINGS, name);
    /* A raw profile has the arguments of every process. */
    struct output output = {.file = {.name = name, .is_private = !format->write}, .format = format};
    return vector_push(&reporting->outputs, output) ? EXIT_SUCCESS : cli_out_of_memory();
}

int reporting_prepare(struct reporting *reporting, const struct command *command)
{
    if (reporting->outputs.count == 0 && reporting_add_output(reporting, command, "profile.html"))
        return EXIT_BAD_INPUT;
    for (size_t i = 0; i < reporting->outputs.count; i++) {
        fw_error error;
        if (output_file_prepare(&reporting->outputs.items[i].file, &error) != FW_OK)
            return cli_fail(&error);
    }
    return EXIT_SUCCESS;
}

/* The pending raw outputs if `profile` is NULL, else the others. One that fails does not stop the
 * rest. */
static void write_outputs(struct reporting *reporting, const struct profile *profile,
                          struct bytes raw)
{
    for (size_t i = 0; i < reporting->outputs.count; i++) {
        struct output *output = &reporting->outputs.items[i];
        fw_error error;
        if (output->state != OUTPUT_PENDING || (output->format->write == NULL) != (profile == NULL))
            continue;
        output->state =
            output_write(output, profile, raw, &error) == FW_OK ? OUTPUT_WRITTEN : OUTPUT_FAILED;
        if (output->state == OUTPUT_WRITTEN)
            cli_message("wrote %s", output->file.name);
        else
            cli_fail(&error);
    }
}

static size_t count_written(const struct reporting *reporting)
{
    size_t count = 0;
    for (size_t i = 0; i < reporting->outputs.count; i++)
        count += reporting->outputs.items[i].state == OUTPUT_WRITTEN;
    return count;
}

bool reporting_save_raw(struct reporting *reporting, struct bytes raw)
{
    write_outputs(reporting, NULL, raw);
    return count_written(reporting) > 0;
}

static fw_status build_profile(const struct reporting *reporting, const struct raw_profile *raw,
                               struct profile *profile, fw_error *error)
{
    struct load_options options = {.with_arguments = reporting->with_arguments};
    for (size_t i = 0; i < reporting->outputs.count; i++)
        options.with_timeline |= reporting->outputs.items[i].format->needs_timeline;
    struct naming_options naming = {reporting->files,
                                    isatty(STDERR_FILENO) ? progress_show_module : NULL};
    naming.files.debug_dirs = naming.files.debug_dirs ?: reporting->debug_dirs.items;
    fw_status status = profile_load(profile, raw, options, error)
                           ?: profile_name_locations(profile, &naming, error);
    progress_clear();
    return status;
}

static int summarize_and_write(struct reporting *reporting, const struct raw_profile *raw,
                               struct profile *profile)
{
    fw_error error;
    if (build_profile(reporting, raw, profile, &error) != FW_OK)
        return cli_fail(&error);
    summary_print_overview(profile, stderr);
    if (!summary_print_hottest(profile, stderr))
        return cli_out_of_memory();
    summary_print_notes(profile, stderr);
    write_outputs(reporting, NULL, raw->contents);
    write_outputs(reporting, profile, raw->contents);
    return count_written(reporting) == reporting->outputs.count ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

int reporting_run(struct reporting *reporting, const struct raw_profile *raw)
{
    struct profile profile;
    int status = profile_init(&profile) ? summarize_and_write(reporting, raw, &profile)
                                        : cli_out_of_memory();
    profile_deinit(&profile);
    return status;
}

void reporting_deinit(struct reporting *reporting)
{
    vector_deinit(&reporting->outputs);
    vector_deinit(&reporting->debug_dirs);
}
