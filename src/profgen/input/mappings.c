#include "profgen/input/mappings.h"

#include "profgen/common/counts.h"
#include "profgen/input/script_line.h"

/* A mapping is listed in each region that it touches, of the smallest size for which those are few.
 * So no list is long, even if a JIT reports each function. The binary's code spans 4 GB at most; of
 * a larger mapping, the start is kept. */
enum { SMALLEST_SHIFT = 12, SHIFT_STEP = 8, LARGEST_SHIFT = 28, MAX_REGIONS = 16 };

enum { MAX_ANCESTORS = 16 };

#define SEVERAL_PIDS (NO_PID - 1)

void mappings_init(struct mappings *mappings, const struct code *code)
{
    *mappings = (struct mappings){.code = code, .first_origin = code->origin, .first_pid = NO_PID};
}

void mappings_deinit(struct mappings *mappings)
{
    vector_deinit(&mappings->all);
    table_deinit(&mappings->newest);
    table_deinit(&mappings->parents);
    interner_deinit(&mappings->files);
}

static bool covers(const struct mapping *outer, const struct mapping *inner)
{
    return inner->start >= outer->start && inner->start + inner->size <= outer->start + outer->size;
}

/* Whether it makes no difference in which of the two an address lies. */
static bool is_alike(const struct mapping *a, const struct mapping *b)
{
    return a->is_binary == b->is_binary && (!a->is_binary || a->start == b->start);
}

/* A program that runs again and again at one address leaves one mapping, not a long list. */
static void add(struct mappings *mappings, struct key region, struct mapping mapping)
{
    struct entry *newest = table_get(&mappings->newest, region);
    uint32_t pid = mapping.pid;
    for (uint32_t *link = &newest->link; *link != NO_INDEX;) {
        struct mapping *old = &mappings->all.items[*link];
        if (covers(&mapping, old) && (old->pid == pid || is_alike(&mapping, old))) {
            mapping.pid = old->pid == pid ? mapping.pid : SEVERAL_PIDS;
            *link = old->older;
        } else {
            link = &old->older;
        }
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
    struct mapping mapping = {event->start, event->size, NO_INDEX, event->pid,
                              event->kind == MAPS_BINARY};
    if (mappings->first_pid == NO_PID)
        mappings->first_pid = event->pid;
    mappings->has_several_processes |= event->pid != NO_PID && event->pid != mappings->first_pid;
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
        if (mapping.is_binary || event->pid != NO_PID)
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

/* Those of all processes that hold the address. More than MAX_ORIGINS means that some are missing.
 */
static size_t find_all(const struct mappings *mappings, uint64_t address,
                       const struct mapping *found[MAX_ORIGINS + 1])
{
    const struct mapping *all = mappings->all.items;
    size_t count = 0;
    for (unsigned shift = SMALLEST_SHIFT; shift <= LARGEST_SHIFT; shift += SHIFT_STEP) {
        const struct entry *newest =
            table_find(&mappings->newest, key_of_wide(address >> shift, NO_PID, shift));
        for (uint32_t i = newest ? newest->link : NO_INDEX; i != NO_INDEX && count <= MAX_ORIGINS;
             i = all[i].older) {
            if (address - all[i].start < all[i].size)
                found[count++] = &all[i];
        }
    }
    return count;
}

/* By a later mapping of its own process, or by a later one that is alike. */
static bool is_superseded(const struct mapping *mapping, const struct mapping *const *found,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (found[i] > mapping &&
            ((found[i]->pid == mapping->pid && mapping->pid != SEVERAL_PIDS) ||
             is_alike(found[i], mapping)))
            return true;
    }
    return false;
}

static void find_in_any_process(const struct mappings *mappings, uint64_t address,
                                struct origins *origins)
{
    const struct mapping *found[MAX_ORIGINS + 1];
    size_t count = find_all(mappings, address, found);
    origins->is_incomplete = count > MAX_ORIGINS;
    origins->may_be_others = false;
    count = MIN(count, MAX_ORIGINS);
    for (size_t i = 0; i < count; i++) {
        if (is_superseded(found[i], found, count))
            continue;
        if (found[i]->is_binary)
            origins->items[origins->count++] = found[i]->start;
        else
            origins->may_be_others = true;
    }
}

void mappings_find_origins(const struct mappings *mappings, uint32_t pid, const uint64_t *addresses,
                           size_t count, struct origins *origins)
{
    origins->items[0] = mappings->first_origin;
    origins->count = 0;
    origins->may_be_others = origins->is_incomplete = false;
    bool has_one_answer =
        !mappings->has_event ||
        (pid == NO_PID && !mappings->has_several_origins && !mappings->has_several_processes);
    for (size_t i = 0; i < count && origins->count == 0; i++) {
        if (!mappings->has_several_origins &&
            addresses[i] - mappings->first_origin >= mappings->code->end)
            continue;
        if (has_one_answer) {
            origins->count = 1;
            return;
        }
        const struct mapping *own = find_inherited(mappings, pid, addresses[i]);
        if (!own) {
            find_in_any_process(mappings, addresses[i], origins);
        } else if (own->is_binary) {
            origins->items[origins->count++] = own->start;
            origins->may_be_others = origins->is_incomplete = false;
        }
    }
}
