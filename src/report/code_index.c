/* An interval tree that is implicit in a sorted array: the root of a range is its middle. */
#include "report/code_index.h"

struct query {
    uint64_t process, address, time;
    const struct code_entry *best;
};

bool code_index_add(struct code_index *index, const struct code_record *code)
{
    uint64_t end = code->start + MIN(code->size, UINT64_MAX - code->start);
    struct code_entry entry = {*code,      index->entries.count, code->process,       end,
                               code->time, code->time,           index->entries.count};
    return vector_push(&index->entries, entry);
}

static int compare_places(uint64_t process, uint64_t address, uint64_t other_process,
                          uint64_t other_address)
{
    return THREE_WAY(process, other_process) ?: THREE_WAY(address, other_address);
}

static int compare_entries(const void *left, const void *right)
{
    const struct code_entry *a = left;
    const struct code_entry *b = right;
    return compare_places(a->code.process, a->code.start, b->code.process, b->code.start) ?: THREE_WAY(a->code.time, b->code.time) ?: THREE_WAY(a->order, b->order);
}

static const struct code_entry *set_reaches(struct code_entry *entries, size_t count)
{
    if (count == 0)
        return NULL;
    struct code_entry *root = &entries[count / 2];
    const struct code_entry *children[] = {set_reaches(entries, count / 2),
                                           set_reaches(root + 1, count - count / 2 - 1)};
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        const struct code_entry *child = children[i];
        if (!child)
            continue;
        root->earliest = MIN(root->earliest, child->earliest);
        root->latest = MAX(root->latest, child->latest);
        root->last_order = MAX(root->last_order, child->last_order);
        if (compare_places(child->last_process, child->reach, root->last_process, root->reach) >
            0) {
            root->last_process = child->last_process;
            root->reach = child->reach;
        }
    }
    return root;
}

void code_index_finish(struct code_index *index)
{
    vector_sort(&index->entries, compare_entries);
    set_reaches(index->entries.items, index->entries.count);
}

static bool is_better(const struct code_entry *entry, const struct query *query)
{
    const struct code_entry *best = query->best;
    if (!best)
        return true;
    if (entry->code.time == best->code.time)
        return entry->order > best->order;
    bool is_earlier = entry->code.time < best->code.time;
    return MAX(entry->code.time, best->code.time) <= query->time ? !is_earlier : is_earlier;
}

static bool may_hold_better(const struct code_entry *root, const struct query *query)
{
    const struct code_entry *best = query->best;
    if (!best)
        return true;
    bool wins_a_tie = root->last_order > best->order;
    if (best->code.time > query->time)
        return root->earliest < best->code.time + wins_a_tie;
    return root->earliest <= query->time && root->latest + wins_a_tie > best->code.time;
}

/* Where one address is used again and again, this is a bisection by time. */
static void search(const struct code_entry *entries, size_t count, struct query *query)
{
    const struct code_entry *root = count > 0 ? &entries[count / 2] : NULL;
    if (!root || !may_hold_better(root, query) ||
        compare_places(root->last_process, root->reach, query->process, query->address) <= 0)
        return;
    const struct code_record *code = &root->code;
    if (compare_places(code->process, code->start, query->process, query->address) > 0)
        return search(entries, count / 2, query);
    if (code->process == query->process && query->address - code->start < code->size &&
        is_better(root, query))
        query->best = root;
    bool is_right_first = code->time <= MAX(query->time, root->earliest);
    if (!is_right_first)
        search(entries, count / 2, query);
    search(root + 1, count - count / 2 - 1, query);
    if (is_right_first)
        search(entries, count / 2, query);
}

const struct code_record *code_index_find(const struct code_index *index, uint64_t process,
                                          uint64_t address, uint64_t time)
{
    struct query query = {process, address, time, NULL};
    search(index->entries.items, index->entries.count, &query);
    return query.best ? &query.best->code : NULL;
}
