#include "wasm/tier/dumps.h"

#include <limits.h>

#include "base/error.h"
#include "base/writer.h"

enum { SEARCHED_FRAMES = 64, MAX_CRASH_DUMPS = 4 };

struct bytes dumps_inputs_of(const struct compiler *compiler)
{
    const struct build_request *request = &compiler->request;
    struct writer out = writer_growing();
    write_u64(&out, compiler->steps_left);
    write_u32(&out, request->function);
    write_u32(&out, request->loop);
    write_u32(&out, request->may_exit);
    IR_EACH (taken, compiler->record.counts) {
        uint32_t count = request->module->functions.items[taken.function].counter_count;
        write_u32(&out, taken.function);
        write_u32(&out, count);
        write_bytes(&out, taken.counts, count * sizeof *taken.counts);
    }
    if (!out.failed)
        return writer_bytes(&out);
    writer_deinit(&out);
    return (struct bytes){0};
}

char *dumps_sites_of(const struct compiler *compiler)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    build_print_sites(compiler->request.module, &compiler->record, out);
    if ((ferror(out) | fclose(out)) == 0)
        return text;
    free(text);
    return NULL;
}

static fw_status add_inputs(const struct tiering *tiering, const struct tier_unit *unit,
                            fw_replay *dump, fw_error *error)
{
    const struct wasm_module *module = &unit->module->decoded;
    const char *options = tiering->options.text;
    if (!unit->inputs.data)
        return FAIL_MEMORY(error);
    TRY(fw_replay_add(dump, "options", options, strlen(options), error));
    TRY(fw_replay_add(dump, "inputs", unit->inputs.data, unit->inputs.size, error));
    return fw_replay_add(dump, "module", module->bytes.data, module->bytes.size, error);
}

static fw_status save(const struct tiering *tiering, const struct tier_unit *unit, fw_replay *dump,
                      const char **path, fw_error *error)
{
    TRY(add_inputs(tiering, unit, dump, error));
    char *sites = dumps_sites_of(&tiering->compiler);
    fw_status status =
        sites ? fw_replay_add(dump, "sites", sites, strlen(sites), error) : FAIL_MEMORY(error);
    free(sites);
    return status ?: fw_replay_save(dump, tiering->options.dump_folder, path, error);
}

static fw_status create_with_code(const struct tier_unit *unit, fw_replay **dump, fw_error *error)
{
    TRY(fw_replay_create(TIER_COMPILER_NAME, compiler_pipeline, dump, error));
    return fw_replay_add(*dump, "code", unit->entry, unit->size, error);
}

void dumps_save_healthy(const struct tiering *tiering, const struct tier_unit *unit)
{
    char buffer[WASM_UNNAMED_SIZE];
    const char *name = wasm_function_name(&unit->module->decoded, unit->function, buffer);
    fw_replay *dump;
    const char *path;
    fw_error error;
    if (create_with_code(unit, &dump, &error) == FW_OK &&
        save(tiering, unit, dump, &path, &error) == FW_OK)
        wasm_warn(tiering->engine, "the dump of %.150s is %s", name, path);
    else
        wasm_warn(tiering->engine, "there is no dump of %.150s: %s", name, error.message);
    fw_replay_destroy(dump);
}

static fw_status rerun(const struct tiering *tiering, const char *path, const char *log,
                       fw_error *error)
{
    enum ir_pass pass = tiering->compiler.work.pass;
    char options[64];
    snprintf(options, sizeof options, "print,trace=%s%s", ir_pass_names[pass],
             pass == IR_PASS_BUILD ? "+inline+speculate" : "");
    const char *command[] = {
        tiering->engine->options.replay_program, "replay", "--jit", options, "--", path, NULL};
    return fw_replay_rerun(command, log, error);
}

void dumps_report_failure(const struct tiering *tiering, const struct tier_unit *unit,
                          fw_replay *dump, const fw_error *failure)
{
#define WARNING "%s. What fails to compile is interpreted"
    const fw_wasm *engine = tiering->engine;
    const char *path;
    fw_error error;
    /* A file that nobody has asked for, or is told of, would be a surprise. */
    if (!dump || (!engine->options.warn && !tiering->options.dump_folder))
        return wasm_warn(engine, WARNING, failure->message);
    if (save(tiering, unit, dump, &path, &error) != FW_OK)
        return wasm_warn(engine, WARNING "; there is no dump: %s", failure->message, error.message);
    if (!engine->options.replay_program)
        return wasm_warn(engine, WARNING "; the dump is %s", failure->message, path);
    char log[PATH_MAX];
    snprintf(log, sizeof log, "%s.log", path);
    bool has_log = rerun(tiering, path, log, &error) == FW_OK;
    wasm_warn(engine, WARNING "; the dump is %s, %s%s", failure->message, path,
              has_log ? "and a trace is in " : "with no trace: ", has_log ? log : error.message);
}

static void dump_in_crash(const struct tiering *tiering, const struct tier_unit *unit,
                          fw_crash_dump *report)
{
    char ending[64];
    snprintf(ending, sizeof ending, "%u-%u.fwdump", unit->function, unit->loop);
    fw_replay *dump;
    size_t size;
    if (create_with_code(unit, &dump, NULL) == FW_OK &&
        add_inputs(tiering, unit, dump, NULL) == FW_OK) {
        const void *bytes = fw_replay_bytes(dump, &size);
        fw_crash_dump_file(report, ending, bytes, size);
    }
    fw_replay_destroy(dump);
}

void dumps_agent(void *context, fw_crash_dump *dump, const fw_fault *fault)
{
    const struct tiering *tiering = context;
    const void *addresses[SEARCHED_FRAMES];
    const struct tier_unit *dumped[MAX_CRASH_DUMPS];
    size_t dumped_count = 0;
    int count = fault ? fw_fault_backtrace(fault, addresses, SEARCHED_FRAMES) : 0;
    for (int i = 0; i < count; i++) {
        LIST_FOR_EACH (struct tier_unit, unit, &tiering->installed) {
            bool is_wanted = (uintptr_t)addresses[i] - (uintptr_t)unit->entry < unit->size;
            for (size_t j = 0; is_wanted && j < dumped_count; j++)
                is_wanted = dumped[j] != unit;
            if (is_wanted && dumped_count < MAX_CRASH_DUMPS)
                dump_in_crash(tiering, dumped[dumped_count++] = unit, dump);
        }
    }
}
