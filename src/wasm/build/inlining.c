/* Which calls are inlined, and the table of their sites. */
#include "base/text.h"
#include "wasm/build/builder.h"

/* Sizes are in instructions. A callee may be the larger, the more often its call is made. */
enum {
    TINY_SIZE = 30,
    SIZE_PER_CALL = 400,
    MAX_SIZE = 600,
    MAX_RECURSION = 2,
    MAX_FORCED_SIZE = 100000, /* of all that is inlined against these rules */
    MAX_EAGER_DEPTH = 4,
};

static bool list_has(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at++) {
        if ((at == list || at[-1] == '+') && (at[length] == 0 || at[length] == '+'))
            return true;
    }
    return false;
}

bool build_is_listed(const char *list, const struct wasm_module *module, uint32_t function)
{
    char buffer[WASM_UNNAMED_SIZE];
    if (!list)
        return false;
    snprintf(buffer, sizeof buffer, "%u", function);
    return list_has(list, buffer) || list_has(list, wasm_function_name(module, function, buffer));
}

/* How often a call is made for each time that the whole function is entered. */
static float weight_of(const struct frame *frame, uint32_t count)
{
    const uint32_t *counts = frame->listing->counts;
    return counts ? frame->weight * (float)count / (float)MAX(*counts, 1) : 0;
}

static bool is_worthwhile(const struct builder *builder, uint32_t callee, uint32_t count)
{
    const struct frame *frame = builder->frame;
    uint32_t size = builder->module->functions.items[callee].instruction_count;
    unsigned recursion = 0;
    for (const struct frame *each = frame; each; each = each->caller)
        recursion += each->listing->function == callee;
    if (builder->work->options->is_eager)
        return size <= builder->inlining_left && frame->depth < MAX_EAGER_DEPTH;
    if (recursion > MAX_RECURSION || size > MIN(builder->inlining_left, MAX_SIZE))
        return false;
    if (size <= TINY_SIZE)
        return count > 0 || (!frame->listing->counts && recursion == 0);
    return (float)size <= weight_of(frame, count) * (float)SIZE_PER_CALL;
}

static struct wasm_site site_here(const struct frame *frame, uint32_t callee)
{
    return (struct wasm_site){callee, frame->site, build_item(frame)->instruction.position};
}

bool build_chooses_to_inline(struct builder *builder, uint32_t callee, uint32_t count)
{
    const struct ir_options *options = builder->work->options;
    const struct frame *frame = builder->frame;
    if (!ir_is_enabled(builder->work, IR_PASS_INLINE) || frame->depth == BUILD_MAX_DEPTH ||
        builder->record->sites.count == WASM_MAX_SITES)
        return false;
    char buffer[WASM_UNNAMED_SIZE];
    bool is_wanted = is_worthwhile(builder, callee, count) ||
                     (build_is_listed(options->inlined, builder->module, callee) &&
                      builder->record->bytes < MAX_FORCED_SIZE);
    if (options->sites) {
        char path[BUILD_PATH_SIZE];
        build_site_path(builder->record->sites.items, site_here(frame, callee), path);
        is_wanted = list_has(options->sites, path);
    }
    return is_wanted && !build_is_listed(options->not_inlined, builder->module, callee) &&
           IR_STEP_OF(builder->work, IR_PASS_INLINE, "%.100s is inlined at %u:%u as site %u",
                      wasm_function_name(builder->module, callee, buffer), frame->site,
                      build_item(frame)->instruction.position, builder->record->sites.count);
}

void build_inlined(struct builder *builder, uint32_t callee, uint32_t count)
{
    struct frame *caller = builder->frame;
    const struct wasm_signature *signature = wasm_signature_of(builder->module, callee);
    uint32_t size = builder->module->functions.items[callee].instruction_count;
    ir_source source = builder->source;
    struct frame frame = {caller, .site = builder->record->sites.count, .depth = caller->depth + 1,
                          .weight = weight_of(caller, count)};
    ir_push(builder->work, &builder->record->sites, site_here(caller, callee));
    builder->inlining_left -= MIN(builder->inlining_left, size);
    caller->height -= signature->param_count;
    build_body(builder, &frame, callee, caller->stack + caller->height);
    builder->frame = caller;
    builder->source = source;
    for (uint32_t i = 0; builder->block && i < signature->result_count; i++)
        build_push(builder, frame.stack[i]);
}

void build_site_path(const struct wasm_site *sites, struct wasm_site site,
                     char path[BUILD_PATH_SIZE])
{
    *path = 0;
    if (site.parent != 0)
        build_site_path(sites, sites[site.parent], path);
    size_t length = strlen(path);
    snprintf(path + length, BUILD_PATH_SIZE - length, "%s%u:%u", length ? "/" : "", site.position,
             site.function);
}

void build_print_sites(const struct wasm_module *module, const struct build_record *record,
                       FILE *out)
{
    for (uint32_t i = 1; i < record->sites.count; i++) {
        const struct wasm_site *site = &record->sites.items[i];
        char buffer[WASM_UNNAMED_SIZE];
        fprintf(out, "; site %u: caller %u, offset %u, callee ", i, site->parent, site->position);
        text_print(out, wasm_function_name(module, site->function, buffer));
        fputc('\n', out);
    }
}
