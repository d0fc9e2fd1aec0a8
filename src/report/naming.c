#include "report/naming.h"

#include <framewright/symbols.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "codemap/description.h"
#include "symbols/names.h"
#include "symbols/symbols.h"

struct visit {
    uint64_t address;
    uint32_t module, image, location;
};

static uint32_t add_string(struct profile *profile, const char *text)
{
    return text ? profile_add_text(profile, bytes_of_string(text)) : EMPTY_TEXT;
}

static bool add_frame(struct profile *profile, struct profile_function function,
                      struct profile_frame frame)
{
    frame.function = interner_add(&profile->functions, KEY_OF(function));
    return function.name != NO_INDEX && function.file != NO_INDEX && frame.file != NO_INDEX &&
           frame.function != NO_INDEX && vector_push(&profile->frames, frame);
}

/* All addresses of one unwind entry get the same name, so a stripped function is still one box. */
static uint32_t name_by_offset(struct profile *profile, fw_symbols *symbols, struct visit visit)
{
    uint64_t start = symbols ? symbols_function_start(symbols, visit.address) : visit.address;
    char name[NAME_MAX + 32];
    snprintf(name, sizeof name, "%.*s+0x%" PRIx64, NAME_MAX,
             profile_text(profile, profile->modules.items[visit.module].name), start);
    return add_string(profile, name);
}

static void reverse(struct profile_frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct profile_frame other = frames[count - 1 - i];
        frames[count - 1 - i] = frames[i];
        frames[i] = other;
    }
}

static bool add_source_frame(struct profile *profile, const struct location_key *key,
                             const fw_source_frame *source, uint32_t name)
{
    return add_frame(profile,
                     (struct profile_function){name, add_string(profile, source->function_file),
                                               source->function_line, key->module, key->kind},
                     (struct profile_frame){
                         .file = add_string(profile, source->file), source->line, source->column});
}

static bool add_described_frames(struct profile *profile, const struct location_key *key)
{
    const struct profile_code *code = &profile->code.items[key->code];
    struct description description = {0};
    description_open(code->bytes, &description);
    struct stored_source at = description_source_at(&description, key->address - code->start);
    struct arena names = {0};
    bool has_memory;
    unsigned depth = 0;
    do {
        struct stored_callee callee = description_site(&description, at.site).callee;
        fw_source_frame source = {.file = description_string(&description, at.file),
                                  .line = at.line,
                                  .column = at.column,
                                  .function_line = callee.line,
                                  .function_file = description_string(&description, callee.file)};
        const char *name = description_string(&description, callee.name);
        name = name_of_published(&names, name && *name ? name : "[unnamed]");
        has_memory = name && add_source_frame(profile, key, &source, add_string(profile, name));
    } while (has_memory && depth++ < MAX_INLINE_DEPTH && description_leave_site(&description, &at));
    arena_deinit(&names);
    return has_memory;
}

/* The innermost first. `symbols` are those of its module or image, or NULL. */
static bool add_code_frames(struct profile *profile, fw_symbols *symbols, struct visit visit)
{
    const struct location_key *key = profile_location(profile, visit.location);
    const fw_source_frame *source = &(fw_source_frame){0};
    if (symbols && fw_symbols_lookup(symbols, visit.address, &source, NULL) != FW_OK)
        return false;
    if (key->code != NO_INDEX && !source->function)
        return add_described_frames(profile, key);
    for (; source; source = source->inlined_into) {
        uint32_t name = source->function || visit.module == NO_INDEX
                            ? add_string(profile, source->function ?: "[unnamed]")
                            : name_by_offset(profile, symbols, visit);
        if (!add_source_frame(profile, key, source, name))
            return false;
    }
    return true;
}

static void note_warning(void *profile, const char *message)
{
    profile_add_note(profile, "%s", message);
}

static fw_status open_module(struct profile *profile, const struct module_record *module,
                             const struct naming_options *naming, fw_symbols **symbols)
{
    return module_files_open(&naming->files, module, note_warning, profile, symbols)
               ? FW_OK
               : FW_ERROR_MEMORY;
}

static int compare_visits(const void *left, const void *right)
{
    const struct visit *a = left;
    const struct visit *b = right;
    return THREE_WAY(a->module, b->module) ?: THREE_WAY(a->image, b->image) ?: THREE_WAY(a->address, b->address);
}

static bool name_location(struct profile *profile, fw_symbols *symbols, struct visit visit)
{
    const struct location_key *key = profile_location(profile, visit.location);
    struct profile_function label = {.name = key->name, .module = NO_INDEX, .kind = key->kind};
    uint32_t first = (uint32_t)profile->frames.count;
    bool is_named = key->module == NO_INDEX && key->code == NO_INDEX
                        ? add_frame(profile, label, (struct profile_frame){0})
                        : add_code_frames(profile, symbols, visit);
    if (is_named)
        reverse(profile->frames.items + first, profile->frames.count - first);
    profile->spans.items[visit.location] =
        (struct frame_span){first, (uint32_t)profile->frames.count - first};
    return is_named;
}

static fw_status open_symbols(struct profile *profile, const struct naming_options *options,
                              struct visit visit, fw_symbols **symbols)
{
    if (visit.image != NO_INDEX) {
        struct module_record object = {.path = bytes_of_string("a loaded object"),
                                       .image = profile->code.items[visit.image].bytes};
        return object.image.size > 0 ? open_module(profile, &object, options, symbols) : FW_OK;
    }
    if (visit.module == NO_INDEX)
        return FW_OK;
    const struct profile_module *module = &profile->modules.items[visit.module];
    if (options->progress)
        options->progress(profile_text(profile, module->name), visit.module,
                          profile->modules.count);
    return open_module(profile, &module->record, options, symbols);
}

/* One module or image is open at a time. */
static bool name_in_order(struct profile *profile, const struct naming_options *options,
                          const struct visit *visits, size_t count)
{
    fw_symbols *symbols = NULL;
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < count; i++) {
        if (i == 0 || visits[i].module != visits[i - 1].module ||
            visits[i].image != visits[i - 1].image) {
            fw_symbols_destroy(symbols);
            symbols = NULL;
            has_memory = open_symbols(profile, options, visits[i], &symbols) == FW_OK;
        }
        has_memory = has_memory && name_location(profile, symbols, visits[i]);
    }
    fw_symbols_destroy(symbols);
    return has_memory;
}

fw_status profile_name_locations(struct profile *profile, const struct naming_options *options,
                                 fw_error *error)
{
    size_t count = profile->locations.keys.count;
    VECTOR(struct visit) visits = {0};
    bool has_memory = vector_reserve(&profile->spans, count);
    for (uint32_t i = 0; has_memory && i < count; i++) {
        const struct location_key *key = profile_location(profile, i);
        uint32_t image = key->code == NO_INDEX ? NO_INDEX : profile->code.items[key->code].image;
        has_memory = vector_push(&visits, (struct visit){key->address, key->module, image, i});
    }
    vector_sort(&visits, compare_visits);
    has_memory = has_memory && name_in_order(profile, options, visits.items, visits.count);
    profile->spans.count = has_memory ? count : 0;
    vector_deinit(&visits);
    return has_memory ? FW_OK : FAIL_MEMORY(error);
}
