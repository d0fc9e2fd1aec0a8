#include "profgen/input/inputs.h"

#include <inttypes.h>

#include "base/error.h"
#include "profgen/input/perf_data.h"
#include "profgen/input/unsymbolized.h"

/* Most addresses of another build miss, and hardly any of the right one. */
#define SUSPECT_MISFIT 0.1
#define CERTAIN_MISFIT 0.5

enum { FEWEST_CERTAIN_MISFITS = 100 };

struct reading {
    const struct input *input;
    const char *name;
    struct events events;
    struct tally tally;
};

static fw_status read_input(struct reading *reading, struct counters *counters, fw_error *error)
{
    const struct input *input = reading->input;
    if (input->kind == INPUT_PERF_DATA)
        return perf_data_read(input->path, &reading->events, counters, &reading->tally, error);
    bool is_named = strcmp(input->path, "-") != 0;
    FILE *file = is_named ? fopen(input->path, "re") : stdin;
    if (!file)
        return FAIL_ERRNO(error, "%s", input->path);
    fw_status status =
        input->kind == INPUT_UNSYMBOLIZED
            ? unsymbolized_read(file, reading->name, counters, &reading->tally, error)
            : script_read(fileno(file), reading->name, &reading->events, counters, &reading->tally,
                          error);
    if (is_named)
        fclose(file);
    return status;
}

static fw_status check_identity(const struct reading *reading, fw_error *error)
{
    const struct events *events = &reading->events;
    const struct profgen_options *options = events->binary->options;
    double misfit = tally_misfit(&reading->tally);
    if (events->maps_binary && misfit > CERTAIN_MISFIT &&
        reading->tally.of[FAULT_BETWEEN_INSTRUCTIONS].count >= FEWEST_CERTAIN_MISFITS)
        return FAIL(error, FW_ERROR_MISMATCH,
                    "%s is of another build of %s: %.0f%% of its addresses start no instruction",
                    reading->name, options->binary, 100 * misfit);
    if (events->changed_file == NO_INDEX)
        return FW_OK;
    const char *file = interner_key(&events->files, events->changed_file);
    if (!events->maps_binary || options->is_kernel)
        return FAIL(error, FW_ERROR_MISMATCH,
                    "%s: the build ID of %s in the capture differs from that of %s", reading->name,
                    file, options->binary);
    profgen_warn(options, "%s: processes that ran %s with another build ID are left out",
                 reading->name, file);
    return FW_OK;
}

static bool has_file_offsets(const struct tally *tally)
{
    return tally->of[ADDRESS_IS_FILE_OFFSET].count > tally->of[SAMPLE_USED].count / 4;
}

static const char *reason_for_no_samples(const struct reading *reading)
{
    const struct events *events = &reading->events;
    if (reading->input->kind == INPUT_UNSYMBOLIZED)
        return "it has no count within the binary's code";
    if (tally_samples(&reading->tally) == 0)
        return "it has no samples at all";
    if (reading->tally.of[DROPPED_OTHER_EVENT].count == tally_samples(&reading->tally))
        return "none is of a wanted event; --perf-event takes its whole name, such as cycles:u";
    if (has_file_offsets(&reading->tally))
        return "its call stacks have offsets in files; give perf script --hide-call-graph, or the "
               "field dso";
    if (reading->tally.of[DROPPED_AMBIGUOUS].count > 0)
        return "several processes have code at its addresses; give perf script the fields pid,tid";
    if (events->maps_binary)
        return "the binary is mapped, but every sample is dropped";
    if (events->maps_binary_elsewhere)
        return "the binary is mapped, but not in the process of --pid";
    if (events->files.keys.count == 0)
        return "it has no mmap events; give perf script --show-mmap-events";
    return "no mmap event names the binary";
}

/* Without an event, only the fit of the addresses shows that they are the binary's. */
static bool is_of_other_binary(const struct reading *reading)
{
    const struct events *events = &reading->events;
    if (events->maps_binary || reading->input->kind == INPUT_UNSYMBOLIZED)
        return false;
    return events->binary->options->is_kernel || events->maps_binary_elsewhere ||
           (events->files.keys.count > 0 && tally_misfit(&reading->tally) > SUSPECT_MISFIT);
}

static void warn_of_doubts(const struct reading *reading)
{
    const struct events *events = &reading->events;
    const struct profgen_options *options = events->binary->options;
    bool could_move = events->binary->file.header.e_type != ET_EXEC || events->files.keys.count > 0;
    if (!events->maps_binary && could_move && reading->input->kind != INPUT_UNSYMBOLIZED)
        profgen_warn(options,
                     "%s: no mmap event names %s, so it is taken to lie where it is linked for",
                     reading->name, options->binary);
    if (tally_misfit(&reading->tally) > SUSPECT_MISFIT)
        profgen_warn(
            options,
            "%s: %.0f%% of its addresses start no instruction; it is likely of another build of %s",
            reading->name, 100 * tally_misfit(&reading->tally), options->binary);
    if (has_file_offsets(&reading->tally))
        profgen_warn(options,
                     "%s: its call stacks have offsets in files, so their frames are lost; give "
                     "perf script the field dso",
                     reading->name);
}

/* One machine of a fleet may have no samples. But those of another binary are counted by now. */
static fw_status judge(const struct reading *reading, struct input_report *report, fw_error *error)
{
    const struct events *events = &reading->events;
    const struct profgen_options *options = events->binary->options;
    TRY(check_identity(reading, error));
    bool has_counts =
        reading->tally.of[SAMPLE_USED].count > 0 || reading->tally.of[COUNTS_READ].count > 0;
    bool is_foreign = has_counts && is_of_other_binary(reading);
    if (!is_foreign)
        tally_merge(&report->tally, &reading->tally);
    if (has_counts && !is_foreign) {
        warn_of_doubts(reading);
        return FW_OK;
    }
    FOR_EACH (file, &events->files.keys)
        intern(&report->other_files, *file);
    error_set(error, FW_NO_OFFSET, "%s has no samples of %s: %s", reading->name, options->binary,
              reason_for_no_samples(reading));
    if (is_foreign || options->inputs.count == 1)
        return FW_ERROR_MISMATCH;
    profgen_warn(options, "%s", error->message);
    return FW_OK;
}

fw_status inputs_read(struct counters *counters, struct input_report *report, fw_error *error)
{
    const struct binary *binary = counters->source->binary;
    FOR_EACH (input, &binary->options->inputs) {
        struct reading reading = {
            .input = input, .name = strcmp(input->path, "-") == 0 ? "standard input" : input->path};
        events_init(&reading.events, binary);
        fw_status status = read_input(&reading, counters, error) ?: judge(&reading, report, error);
        events_deinit(&reading.events);
        TRY(status);
    }
    if (counters->kind == SAMPLES_UNKNOWN)
        return FAIL(error, FW_ERROR_MISMATCH, "no input has samples of %s",
                    binary->options->binary);
    interner_deinit(&report->other_files);
    return FW_OK;
}
