#include "profgen/profgen.h"

#include "base/error.h"
#include "profgen/input/unsymbolized.h"
#include "profgen/preinline/preinline.h"
#include "profgen/profile/density.h"
#include "profgen/profile/summary.h"
#include "profgen/profile/write.h"

/* The pre-inliner's scale of heat ends with the counts that make up this share of all. */
enum { HOTTEST_SHARE = CUTOFF_SCALE / 10 };

struct thresholds {
    uint64_t cold, hot, hottest;
};

static struct thresholds thresholds_of(struct profile *profile,
                                       const struct profgen_options *options)
{
    struct summary summary = summary_of(profile);
    return (struct thresholds){
        options->cold_count != NOT_SET ? (uint64_t)options->cold_count
                                       : summary_threshold(&summary, options->cold_cutoff),
        options->hot_count != NOT_SET ? (uint64_t)options->hot_count
                                      : summary_threshold(&summary, options->hot_cutoff),
        summary_threshold(&summary, HOTTEST_SHARE)};
}

static void make_flat(struct generation *generation, const struct profgen_options *options)
{
    struct profile *profile = &generation->profile;
    generate_flat(generation);
    if (options->trims_cold)
        profile_reduce_cold(profile,
                            &(struct cold_policy){.threshold = thresholds_of(profile, options).cold,
                                                  .trims = true,
                                                  .spares_callees = true});
}

/* The pre-inliner merges cold contexts in its own way, and those that it keeps must stay. */
static void make_with_contexts(struct generation *generation, const struct profgen_options *options)
{
    struct profile *profile = &generation->profile;
    (profile->has_probes ? generate_probe_contexts : generate_line_contexts)(generation);
    struct thresholds thresholds = thresholds_of(profile, options);
    if (options->preinliner.is_on)
        preinline(generation, thresholds.cold, thresholds.hottest);
    bool merges =
        options->merges_cold == NOT_SET ? !options->preinliner.is_on : options->merges_cold;
    if (merges || options->trims_cold)
        profile_reduce_cold(profile,
                            &(struct cold_policy){thresholds.hot, options->trims_cold, merges,
                                                  options->preinliner.is_on && !merges,
                                                  (size_t)options->cold_context_depth});
    if (options->nests)
        profile_nest(profile, options->duplicates_into_base);
}

static id_list symbols_of(const struct binary *binary)
{
    id_list symbols = {0};
    for (name_id name = 0; binary->options->lists_symbols && name < binary->functions.by_name.count;
         name++) {
        if (binary->functions.by_name.items[name].first_part != NO_INDEX)
            PUSH(&symbols, name);
    }
    names_sort(&binary->names, &symbols);
    return symbols;
}

static fw_status write_profile(struct generation *generation, const node_list *listed,
                               struct writer *out, fw_error *error)
{
    const struct profgen_options *options = generation->binary->options;
    struct profile *profile = &generation->profile;
    if (listed->count == 0)
        return FAIL(error, FW_ERROR_MISMATCH,
                    "the profile would be empty: no sample is in a function of %s that has %s%s",
                    options->binary, profile->has_probes ? "probes" : "debug information",
                    options->trims_cold ? ", or all are trimmed as cold" : "");
    if (options->format == FORMAT_TEXT) {
        write_text_profile(profile, listed, out);
    } else if (options->format == FORMAT_EXTENDED_BINARY) {
        id_list symbols = symbols_of(generation->binary);
        write_extended_profile(profile, listed, &symbols, options->uses_md5, out);
        vector_deinit(&symbols);
    } else if (profile->has_contexts || profile->has_probes) {
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "--format=binary holds neither probes nor contexts; use extbinary");
    } else {
        write_binary_profile(profile, listed, out);
    }
    return FW_OK;
}

static void report_losses(struct profgen *run, const struct profgen_options *options)
{
    const struct generation *generation = &run->generation;
    tally_add(&run->inputs.tally, FAULT_NO_SOURCE, generation->runs_without_source, 0);
    tally_add(&run->inputs.tally, FAULT_CALLER_WITHOUT_SOURCE, generation->runs_without_context, 0);
    if (generation->runs_without_context > generation->runs / 100)
        profgen_warn(
            options,
            "%.0f%% of the counts are lost, as in llvm-profgen, because a caller in %s has no "
            "debug information and --cut-at-unknown-callers is off",
            100 * (double)generation->runs_without_context / (double)generation->runs,
            options->binary);
}

static fw_status symbolize(struct profgen *run, const struct profgen_options *options,
                           fw_error *error)
{
    struct profile *profile = &run->generation.profile;
    TRY(generation_init(&run->generation, &run->counters, error));
    report_losses(run, options);
    (profile->has_contexts ? make_with_contexts : make_flat)(&run->generation, options);
    profile_drop_ambiguous(profile);
    node_list listed = profile_finish(profile);
    run->density = profile_density(profile, &listed, options->density_cutoff);
    fw_status status = write_profile(&run->generation, &listed, &run->file, error);
    vector_deinit(&listed);
    return status;
}

fw_status profgen_run(struct profgen *run, const struct profgen_options *options, fw_error *error)
{
    *run = (struct profgen){.file = writer_growing(), .density = -1};
    TRY(binary_open(&run->binary, options, error));
    source_init(&run->source, &run->binary);
    counters_init(&run->counters, &run->source);
    TRY(inputs_read(&run->counters, &run->inputs, error));
    counters_finish(&run->counters);
    if (options->skips_symbolization)
        unsymbolized_write(&run->counters, &run->file);
    else
        TRY(symbolize(run, options, error));
    need(!run->file.failed);
    return FW_OK;
}

void profgen_deinit(struct profgen *run)
{
    generation_deinit(&run->generation);
    counters_deinit(&run->counters);
    if (run->source.binary)
        source_deinit(&run->source);
    binary_close(&run->binary);
    interner_deinit(&run->inputs.other_files);
    writer_deinit(&run->file);
}
