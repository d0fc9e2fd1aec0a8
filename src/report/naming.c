#include "report/naming.h"

#include <framewright/symbols.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"

struct visit {
    uint64_t address;
    uint32_t module, location;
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
    uint64_t start;
    uint64_t end;
    if (!symbols || !fw_symbols_unwind_entry(symbols, visit.address, &start, &end))
        start = visit.address;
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

/* `symbols` may be NULL. */
static bool add_native_frames(struct profile *profile, fw_symbols *symbols, struct visit visit)
{
    const fw_source_frame *source = &(fw_source_frame){0};
    if (symbols && fw_symbols_lookup(symbols, visit.address, &source, NULL) != FW_OK)
        return false;
    size_t first = profile->frames.count;
    for (; source; source = source->inlined_into) {
        struct profile_function function = {source->function
                                                ? add_string(profile, source->function)
                                                : name_by_offset(profile, symbols, visit),
                                            add_string(profile, source->function_file),
                                            source->function_line, visit.module, CODE_NATIVE};
        struct profile_frame frame = {
            .file = add_string(profile, source->file), source->line, source->column};
        if (!add_frame(profile, function, frame))
            return false;
    }
    reverse(profile->frames.items + first, profile->frames.count - first);
    return true;
}

static void note_warning(void *profile, const char *message)
{
    profile_add_note(profile, "%s", message);
}

/* NULL, with a note, if the module has no usable file. */
static fw_status open_module(struct profile *profile, const struct module_record *module,
                             const struct naming_options *naming, fw_symbols **symbols)
{
    fw_symbols_options options = {.size = sizeof options,
                                  .flags = FW_SYMBOLS_PLAIN_NAMES,
                                  .build_id = module->build_id.data,
                                  .build_id_size = module->build_id.size,
                                  .debug_dirs = naming->debug_dirs,
                                  .warn = note_warning,
                                  .context = profile};
    char path[PATH_MAX] = "";
    if (module->path.size > 0)
        memcpy(path, module->path.data, MIN(module->path.size, sizeof path - 1));
    fw_error error;
    fw_status status =
        module->image.size > 0
            ? fw_symbols_create_from_image(path, module->image.data, module->image.size, &options,
                                           symbols, &error)
            : fw_symbols_create(path, &options, symbols, &error);
    if (status == FW_OK || status == FW_ERROR_MEMORY)
        return status;
    *symbols = NULL;
    return profile_add_note(profile, "%s; its frames have no names (see --debug-dir)",
                            error.message)
               ? FW_OK
               : FW_ERROR_MEMORY;
}

static int compare_visits(const void *left, const void *right)
{
    const struct visit *a = left;
    const struct visit *b = right;
    return THREE_WAY(a->module, b->module) ?: THREE_WAY(a->address, b->address);
}

static bool name_location(struct profile *profile, fw_symbols *symbols, struct visit visit)
{
    const struct location_key *key = profile_location(profile, visit.location);
    struct profile_function label = {.name = key->name, .module = NO_INDEX, .kind = key->kind};
    uint32_t first = (uint32_t)profile->frames.count;
    bool is_named = visit.module == NO_INDEX ? add_frame(profile, label, (struct profile_frame){0})
                                             : add_native_frames(profile, symbols, visit);
    profile->spans.items[visit.location] =
        (struct frame_span){first, (uint32_t)profile->frames.count - first};
    return is_named;
}

/* One module is open at a time. */
static bool name_in_order(struct profile *profile, const struct naming_options *options,
                          const struct visit *visits, size_t count)
{
    fw_symbols *symbols = NULL;
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < count; i++) {
        uint32_t index = visits[i].module;
        if (index != NO_INDEX && (i == 0 || index != visits[i - 1].module)) {
            const struct profile_module *module = &profile->modules.items[index];
            if (options->progress)
                options->progress(profile_text(profile, module->name), index,
                                  profile->modules.count);
            fw_symbols_destroy(symbols);
            symbols = NULL;
            has_memory = open_module(profile, &module->record, options, &symbols) == FW_OK;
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
        has_memory = vector_push(&visits, (struct visit){key->address, key->module, i});
    }
    vector_sort(&visits, compare_visits);
    has_memory = has_memory && name_in_order(profile, options, visits.items, visits.count);
    profile->spans.count = has_memory ? count : 0;
    vector_deinit(&visits);
    return has_memory ? FW_OK : FAIL_MEMORY(error);
}
