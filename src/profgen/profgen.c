#include "profgen/profgen.h"

#include "base/error.h"
#include "profgen/input/unsymbolized.h"
#include "profgen/preinline/preinline.h"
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

static fw_status symbolize(const struct counters *counters, struct profgen_result *result,
                           fw_error *error)
{
    const struct profgen_options *options = counters->source->binary->options;
    struct generation generation;
    fw_status status = generation_init(&generation, counters, error);
    if (status == FW_OK) {
        (generation.profile.has_contexts ? make_with_contexts : make_flat)(&generation, options);
        profile_drop_ambiguous(&generation.profile);
        node_list listed = profile_finish(&generation.profile);
        result->density = profile_density(&generation.profile, &listed, options->density_cutoff);
        status = write_profile(&generation, &listed, &result->file, error);
        vector_deinit(&listed);
    }
    generation_deinit(&generation);
    return status;
}

static fw_status convert(struct binary *binary, struct profgen_result *result, fw_error *error)
{
    struct source source;
    struct counters counters;
    source_init(&source, binary);
    counters_init(&counters, &source);
    fw_status status = inputs_read(&counters, &result->inputs, error);
    if (status == FW_OK) {
        counters_finish(&counters);
        if (binary->options->skips_symbolization)
            unsymbolized_write(&counters, &result->file);
        else
            status = symbolize(&counters, result, error);
    }
    counters_deinit(&counters);
    source_deinit(&source);
    return status;
}

fw_status profgen_run(const struct profgen_options *options, struct profgen_result *result,
                      fw_error *error)
{
    *result = (struct profgen_result){.file = writer_growing(), .density = -1};
    struct binary binary = {0};
    fw_status status = binary_open(&binary, options, error) ?: convert(&binary, result, error);
    binary_close(&binary);
    need(!result->file.failed);
    return status;
}

void profgen_result_deinit(struct profgen_result *result)
{
    interner_deinit(&result->inputs.other_files);
    writer_deinit(&result->file);
}
