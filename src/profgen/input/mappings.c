#include "profgen/input/mappings.h"

#include "profgen/input/script_line.h"

/* The binary's code spans 4 GB at most. Of a larger mapping of another file, the start is kept. */
enum { REGION_SHIFT = 28, MAX_REGIONS = 17, MAX_ANCESTORS = 16 };

void mappings_init(struct mappings *mappings, const struct code *code)
{
    *mappings = (struct mappings){.code = code, .first_origin = code->origin};
}

void mappings_deinit(struct mappings *mappings)
{
    vector_deinit(&mappings->all);
    table_deinit(&mappings->newest);
    table_deinit(&mappings->parents);
}

/* A program that runs again and again at one address leaves one mapping, not a long list. */
static void add(struct mappings *mappings, uint32_t pid, uint64_t region, struct mapping mapping)
{
    struct entry *newest = table_get(&mappings->newest, key_of_wide(region, pid, 0));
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
    }
    uint64_t first = event->start >> REGION_SHIFT;
    uint64_t last = count_sum(event->start, event->size) >> REGION_SHIFT;
    for (uint64_t region = first; region <= last && region < first + MAX_REGIONS; region++) {
        if (event->pid != NO_PID)
            add(mappings, event->pid, region, mapping);
        if (mapping.is_binary)
            add(mappings, NO_PID, region, mapping);
    }
}

static const struct mapping *find(const struct mappings *mappings, uint32_t pid, uint64_t address)
{
    const struct entry *newest =
        table_find(&mappings->newest, key_of_wide(address >> REGION_SHIFT, pid, 0));
    for (uint32_t i = newest ? newest->link : NO_INDEX; i != NO_INDEX;
         i = mappings->all.items[i].older) {
        if (address - mappings->all.items[i].start < mappings->all.items[i].size)
            return &mappings->all.items[i];
    }
    return NULL;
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
        if (!mappings->has_event)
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
