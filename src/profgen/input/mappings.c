#include "profgen/input/mappings.h"

#include "profgen/common/counts.h"
#include "profgen/input/script_line.h"

/* A mapping is listed in each region that it touches, of the smallest size for which those are few.
 * So no list is long, even if a JIT reports each function. The binary's code spans 4 GB at most; of
 * a larger mapping, the start is kept. */
enum { SMALLEST_SHIFT = 12, SHIFT_STEP = 8, LARGEST_SHIFT = 28, MAX_REGIONS = 16 };

enum { MAX_ANCESTORS = 16 };

void mappings_init(struct mappings *mappings, const struct code *code)
{
    *mappings = (struct mappings){.code = code, .first_origin = code->origin};
}

void mappings_deinit(struct mappings *mappings)
{
    vector_deinit(&mappings->all);
    table_deinit(&mappings->newest);
    table_deinit(&mappings->parents);
    interner_deinit(&mappings->files);
}

/* A program that runs again and again at one address leaves one mapping, not a long list. */
static void add(struct mappings *mappings, struct key region, struct mapping mapping)
{
    struct entry *newest = table_get(&mappings->newest, region);
    for (uint32_t *link = &newest->link; *link != NO_INDEX;) {
        struct mapping *old = &mappings->all.items[*link];
        if (old->start >= mapping.start && old->start + old->size <= mapping.start + mapping.size)
            *link = old->older;
        else
            link = &old->older;
    }
    mapping.older = newest->link;
    newest->link = (uint32_t)mappings->all.count;
    PUSH(&mappings->all, mapping);
}

void mappings_apply(struct mappings *mappings, const struct event *event)
{
    if (event->kind == FORKS) {
        table_get(&mappings->parents, (struct key){.a = event->pid})->link = event->parent;
        return;
    }
    struct mapping mapping = {event->start, event->size, NO_INDEX, event->kind == MAPS_BINARY};
    if (mapping.is_binary) {
        mappings->first_origin = mappings->has_event ? mappings->first_origin : event->start;
        mappings->has_several_origins |= event->start != mappings->first_origin;
        mappings->has_event = true;
        intern(&mappings->files, (struct bytes){event->file, event->file_size});
    }
    unsigned shift = SMALLEST_SHIFT;
    while (shift < LARGEST_SHIFT && event->size >> shift >= MAX_REGIONS)
        shift += SHIFT_STEP;
    uint64_t first = event->start >> shift;
    uint64_t last = count_sum(event->start, event->size) >> shift;
    for (uint64_t region = first; region <= MIN(last, first + MAX_REGIONS); region++) {
        if (event->pid != NO_PID)
            add(mappings, key_of_wide(region, event->pid, shift), mapping);
        if (mapping.is_binary)
            add(mappings, key_of_wide(region, NO_PID, shift), mapping);
    }
}

static const struct mapping *find(const struct mappings *mappings, uint32_t pid, uint64_t address)
{
    const struct mapping *all = mappings->all.items;
    const struct mapping *found = NULL;
    for (unsigned shift = SMALLEST_SHIFT; shift <= LARGEST_SHIFT; shift += SHIFT_STEP) {
        const struct entry *newest =
            table_find(&mappings->newest, key_of_wide(address >> shift, pid, shift));
        uint32_t i = newest ? newest->link : NO_INDEX;
        while (i != NO_INDEX && address - all[i].start >= all[i].size)
            i = all[i].older;
        if (i != NO_INDEX && (!found || &all[i] > found))
            found = &all[i];
    }
    return found;
}

static const struct mapping *find_inherited(const struct mappings *mappings, uint32_t pid,
                                            uint64_t address)
{
    for (unsigned i = 0; i < MAX_ANCESTORS && pid != NO_PID; i++) {
        const struct mapping *mapping = find(mappings, pid, address);
        if (mapping)
            return mapping;
        const struct entry *parent = table_find(&mappings->parents, (struct key){.a = pid});
        pid = parent ? parent->link : NO_PID;
    }
    return NULL;
}

bool mappings_find_origin(const struct mappings *mappings, uint32_t pid, const uint64_t *addresses,
                          size_t count, uint64_t *origin)
{
    *origin = mappings->first_origin;
    for (size_t i = 0; i < count; i++) {
        if (!mappings->has_several_origins && addresses[i] - *origin >= mappings->code->end)
            continue;
        if (!mappings->has_event || (!mappings->has_several_origins && pid == NO_PID))
            return true;
        const struct mapping *mapping =
            find_inherited(mappings, pid, addresses[i]) ?: find(mappings, NO_PID, addresses[i]);
        if (mapping && mapping->is_binary) {
            *origin = mapping->start;
            return true;
        }
    }
    return false;
}
