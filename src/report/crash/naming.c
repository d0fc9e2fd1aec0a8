#include "report/crash/naming.h"

#include "base/error.h"
#include "symbols/symbols.h"

enum { MAX_IMAGE_SIZE = 64 << 20 };

/* A module's places lie together once they are sorted by address. So do a loaded object's. */
struct visit {
    uint64_t address;
    uint32_t place;
};

struct naming {
    struct crash *crash;
    const struct module_files *files;
    fw_symbols *symbols; /* of the module or image at hand, or NULL */
    bool is_in_stack;    /* some place of that is */
    unsigned images;
};

static void note(void *context, const char *message)
{
    const struct naming *naming = context;
    if (naming->is_in_stack)
        crash_push(naming->crash, notes, crash_keep(naming->crash, message));
}

/* Empty if the report lacks some of it. */
static struct bytes copy_image(struct naming *naming, struct address_range image)
{
    bool is_wanted =
        image.size > 0 && image.size <= MAX_IMAGE_SIZE && naming->images++ < MAX_SNAPSHOT_IMAGES;
    uint8_t *copy = is_wanted ? malloc(image.size) : NULL;
    naming->crash->is_out_of_memory |= is_wanted && !copy;
    if (copy && crash_read(naming->crash, image.start, copy, image.size) == image.size)
        return (struct bytes){copy, image.size};
    free(copy);
    return (struct bytes){0};
}

static void note_shortcomings(struct naming *naming, const struct crash_module *module)
{
    const char *id = crash_build_id(naming->crash, module) ?: "";
    if (!naming->symbols->debug_info)
        note(naming, crash_format(naming->crash, "no debug file for %s%s%s (see --debug-dir)",
                                  module->path, *id ? ", build ID " : "", id));
    if (!*id && !naming->files->held_file)
        note(naming, crash_format(naming->crash,
                                  "%s has no build ID: its names are wrong if it has changed",
                                  module->path));
}

static void open_symbols(struct naming *naming, const struct crash_place *place)
{
    const struct crash_module *module = place->module;
    struct address_range image = module ? module->image : place->image;
    struct module_record record = {.path =
                                       bytes_of_string(module ? module->path : "a loaded object"),
                                   .build_id = module ? module->build_id : (struct bytes){0},
                                   .image = copy_image(naming, image)};
    naming->symbols = NULL;
    if (record.image.size > 0 || (module && image.size == 0))
        naming->crash->is_out_of_memory |=
            !module_files_open(naming->files, &record, note, naming, &naming->symbols);
    if (naming->symbols && module && image.size == 0)
        note_shortcomings(naming, module);
    free((void *)record.image.data);
}

static void name_place(struct naming *naming, struct crash_place *place)
{
    struct crash *crash = naming->crash;
    uint64_t bias = place->module ? place->module->bias : 0;
    const fw_source_frame *source = NULL;
    if (place->module)
        place->function_start =
            naming->symbols ? bias + symbols_function_start(naming->symbols, place->address - bias)
                            : place->address;
    if (naming->symbols)
        crash->is_out_of_memory |=
            fw_symbols_lookup(naming->symbols, place->address - bias, &source, NULL) != FW_OK;
    if (!source || !source->function)
        return;
    size_t first = crash->sources.count;
    for (; source; source = source->inlined_into) {
        crash_push(crash, sources,
                   (struct crash_source){crash_keep(crash, source->function ?: "[unnamed]"),
                                         crash_keep(crash, source->file), source->line,
                                         source->column});
        if (!source->inlined_into && source->function_address != 0)
            place->function_start = bias + source->function_address;
    }
    place->sources = (struct span){(uint32_t)first, (uint32_t)(crash->sources.count - first)};
}

static bool share_symbols(const struct crash_place *a, const struct crash_place *b)
{
    return a->module == b->module && a->image.start == b->image.start;
}

static void name_in_order(struct naming *naming, const struct visit *visits, size_t count)
{
    struct crash_place *places = naming->crash->places.items;
    for (size_t first = 0, end = 0; first < count; first = end) {
        naming->is_in_stack = false;
        for (;
             end < count && share_symbols(&places[visits[first].place], &places[visits[end].place]);
             end++)
            naming->is_in_stack |= places[visits[end].place].is_in_stack;
        open_symbols(naming, &places[visits[first].place]);
        for (size_t i = first; i < end; i++)
            name_place(naming, &places[visits[i].place]);
        fw_symbols_destroy(naming->symbols);
    }
}

static int compare_visits(const void *left, const void *right)
{
    return THREE_WAY(((const struct visit *)left)->address, ((const struct visit *)right)->address);
}

static void add_pointers(struct crash *crash)
{
    uint64_t address;
    uint64_t value;
    for (size_t i = 0; i < crash->registers.count; i++)
        crash_add_place(crash, crash->registers.items[i].value);
    for (unsigned i = 0; i < EXPLAINED_STACK_WORDS && crash_stack_word(crash, i, &address, &value);
         i++)
        crash_add_place(crash, value);
    if (crash->threads.count > 0 && crash->threads.items[0].signal.has_address)
        crash_add_place(crash, crash->threads.items[0].signal.address);
}

fw_status crash_name_places(struct crash *crash, const struct module_files *files, fw_error *error)
{
    VECTOR(struct visit) visits = {0};
    add_pointers(crash);
    for (uint32_t i = 0; i < crash->places.count; i++) {
        struct crash_place *place = &crash->places.items[i];
        bool is_published = place->function_start != 0;
        place->module = is_published ? NULL : crash_module_at(crash, place->address);
        if (place->module || place->image.size > 0)
            crash->is_out_of_memory |= !vector_push(&visits, (struct visit){place->address, i});
    }
    vector_sort(&visits, compare_visits);
    name_in_order(&(struct naming){.crash = crash, .files = files}, visits.items, visits.count);
    vector_deinit(&visits);
    return crash->is_out_of_memory ? FAIL_MEMORY(error) : FW_OK;
}
