#include "wasm/tier/replay.h"

#include "base/error.h"
#include "base/writer.h"

static const wasm_counter *stored_counts(const void *replayer, uint32_t function)
{
    return ((const struct replayer *)replayer)->counts[function];
}

static bool is_defined(const struct wasm_module *module, uint32_t function)
{
    return function >= module->imported[FW_WASM_FUNCTION] && function < module->functions.count;
}

static fw_status read_inputs(struct replayer *replayer, const char *path, fw_error *error)
{
    const struct wasm_module *module = &replayer->module;
    struct bytes inputs;
    inputs.data = fw_replay_find(replayer->dump, "inputs", &inputs.size);
    struct reader reader = reader_of(inputs);
    replayer->options.stop_after = read_u64(&reader);
    replayer->request = (struct build_request){module, read_u32(&reader), .counts = stored_counts,
                                               .context = replayer};
    replayer->request.loop = read_u32(&reader);
    replayer->request.may_exit = read_u32(&reader);
    replayer->counts = (const wasm_counter **)calloc(module->functions.count + 1, sizeof(void *));
    if (!replayer->counts)
        return FAIL_MEMORY(error);
    bool is_sound = is_defined(module, replayer->request.function);
    while (is_sound && reader_left(&reader) > 0) {
        uint32_t function = read_u32(&reader);
        uint64_t count = read_u32(&reader);
        is_sound = is_defined(module, function) &&
                   count == module->functions.items[function].counter_count;
        if (is_sound)
            replayer->counts[function] =
                (const void *)read_bytes(&reader, count * sizeof(uint32_t)).data;
    }
    if (!is_sound || reader.failed)
        return FAIL(error, FW_ERROR_FORMAT, "%s: inputs+0x%zx: they do not fit the module", path,
                    reader.offset);
    return FW_OK;
}

fw_status replayer_init(struct replayer *replayer, const char *path, const char *options,
                        fw_error *error)
{
    *replayer = (struct replayer){0};
    tier_options_init(&replayer->options);
    TRY(fw_replay_load(path, TIER_COMPILER_NAME, &replayer->dump, error));
    struct bytes module;
    module.data = fw_replay_find(replayer->dump, "module", &module.size);
    const char *stored = fw_replay_find(replayer->dump, "options", NULL);
    fw_status status = wasm_module_init(&replayer->module, "its module", module, error)
                           ?: tier_options_parse(&replayer->options, stored, error);
    if (status != FW_OK) {
        error_prefix(error, "%s", path);
        return status == FW_ERROR_ARGUMENT ? FW_ERROR_FORMAT : status;
    }
    replayer->options.compiler.traced = replayer->options.compiler.prints = 0;
    TRY(read_inputs(replayer, path, error));
    TRY(tier_options_parse(&replayer->options, options, error));
    return compiler_init(&replayer->compiler) ? FW_OK : FAIL_MEMORY(error);
}

void replayer_deinit(struct replayer *replayer)
{
    compiler_deinit(&replayer->compiler);
    free((void *)replayer->counts);
    tier_options_deinit(&replayer->options);
    wasm_module_deinit(&replayer->module);
    fw_replay_destroy(replayer->dump);
}

fw_status replayer_run(struct replayer *replayer, FILE *trace, fw_error *error)
{
    fw_steps *steps = NULL;
    if (replayer->options.stop_after != UINT64_MAX)
        TRY(fw_steps_create(replayer->options.stop_after, &steps, error));
    fw_status status = compiler_run(&replayer->compiler, &replayer->request,
                                    &replayer->options.compiler, steps, trace, NULL, error);
    fw_steps_destroy(steps);
    return status;
}

/* The parts are the passes from speculate to dce, and then the sites. */
enum { FIRST_PASS = IR_PASS_SPECULATE, PASS_COUNT = IR_PASS_DCE + 1 - FIRST_PASS };

struct reduction {
    struct replayer *replayer;
    enum ir_pass failing;
    uint32_t disabled;
    bool parts[PASS_COUNT + WASM_MAX_SITES];
    size_t site_count;
    char paths[WASM_MAX_SITES][BUILD_PATH_SIZE];
    char sites[WASM_MAX_SITES * BUILD_PATH_SIZE];
};

static bool still_fails(void *context)
{
    struct reduction *reduction = context;
    struct ir_options *options = &reduction->replayer->options.compiler;
    options->disabled = reduction->disabled;
    for (unsigned i = 0; i < PASS_COUNT; i++)
        options->disabled |= (uint32_t)!reduction->parts[i] << (FIRST_PASS + i);
    struct writer out = writer_of(reduction->sites, sizeof reduction->sites);
    for (size_t i = 0; i < reduction->site_count; i++) {
        if (!reduction->parts[PASS_COUNT + i])
            continue;
        write_text(&out, out.size > 0 ? "+" : "");
        write_text(&out, reduction->paths[i]);
    }
    write_string(&out, out.size > 0 ? "" : "none");
    options->sites = reduction->sites;
    return replayer_run(reduction->replayer, NULL, NULL) == FW_ERROR_FAULT &&
           reduction->replayer->compiler.work.pass == reduction->failing;
}

static char *options_of(const struct reduction *reduction)
{
    struct writer out = writer_growing();
    write_text(&out, "sites=");
    write_text(&out, reduction->sites);
    for (unsigned i = 0, count = 0; i < PASS_COUNT; i++) {
        if (reduction->parts[i])
            continue;
        write_text(&out, count++ ? "+" : ",disable=");
        write_text(&out, ir_pass_names[FIRST_PASS + i]);
    }
    write_u8(&out, 0);
    if (!out.failed)
        return (char *)out.data;
    writer_deinit(&out);
    return NULL;
}

fw_status replayer_reduce(struct replayer *replayer, char **options, fw_error *error)
{
    struct ir_options *used = &replayer->options.compiler;
    const struct build_record *record = &replayer->compiler.record;
    struct reduction *reduction = calloc(1, sizeof *reduction);
    if (!reduction)
        return FAIL_MEMORY(error);
    reduction->replayer = replayer;
    reduction->failing = replayer->compiler.work.pass;
    reduction->disabled = used->disabled;
    for (uint32_t i = 1; i < record->sites.count; i++)
        build_site_path(record->sites.items, record->sites.items[i],
                        reduction->paths[reduction->site_count++]);
    memset(reduction->parts, true, sizeof reduction->parts);
    used->traced = used->prints = 0;
    fw_replay_reduce(reduction->parts, PASS_COUNT + reduction->site_count, still_fails, reduction);
    still_fails(reduction);
    used->sites = NULL;
    *options = options_of(reduction);
    free(reduction);
    return *options ? FW_OK : FAIL_MEMORY(error);
}
