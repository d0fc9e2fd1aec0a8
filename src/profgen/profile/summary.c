#include "profgen/profile/summary.h"

#include "profgen/common/counts.h"

static const uint32_t shares[CUTOFF_COUNT] = {10000,  100000, 200000, 300000, 400000, 500000,
                                              600000, 700000, 800000, 900000, 950000, 990000,
                                              999000, 999900, 999990, 999999};

struct frequency {
    uint64_t count, lines;
};

static void add_lines(struct summary *summary, struct table *frequencies, const struct node *node)
{
    FOR_EACH (line, &node->samples->lines) {
        count_add(&summary->total, line->count);
        summary->highest = MAX(summary->highest, line->count);
        table_get(frequencies, key_of_wide(line->count, 0, 0))->count++;
    }
    summary->line_count += node->samples->lines.count;
    FOR_EACH (child, &node->children) {
        if ((*child)->samples && !((*child)->samples->attributes & DUPLICATED_INTO_BASE))
            add_lines(summary, frequencies, *child);
    }
}

static int compare_frequencies(const void *a, const void *b)
{
    return THREE_WAY(((const struct frequency *)b)->count, ((const struct frequency *)a)->count);
}

static void find_cutoffs(struct summary *summary, const struct table *frequencies)
{
    VECTOR(struct frequency) sorted = {0};
    FOR_EACH_ENTRY (entry, frequencies)
        PUSH(&sorted,
             (struct frequency){entry->key.a | (uint64_t)entry->key.b << 32, entry->count});
    vector_sort(&sorted, compare_frequencies);
    struct cutoff cutoff = {0};
    uint64_t sum = 0;
    for (size_t i = 0, next = 0; i < CUTOFF_COUNT; i++) {
        cutoff.share = shares[i];
        uint64_t wanted =
            (uint64_t)((unsigned __int128)summary->total * cutoff.share / CUTOFF_SCALE);
        for (; sum < wanted && next < sorted.count; next++) {
            cutoff.lowest = sorted.items[next].count;
            cutoff.line_count += sorted.items[next].lines;
            count_add(&sum, count_product(cutoff.lowest, sorted.items[next].lines));
        }
        summary->cutoffs[i] = cutoff;
    }
    vector_deinit(&sorted);
}

static struct summary summary_of_roots(const struct tree *tree)
{
    struct summary summary = {0};
    struct table frequencies = {0};
    FOR_EACH (root, &tree->root.children) {
        if (!(*root)->samples)
            continue;
        summary.function_count++;
        summary.highest_head = MAX(summary.highest_head, (*root)->samples->head);
        add_lines(&summary, &frequencies, *root);
    }
    find_cutoffs(&summary, &frequencies);
    table_deinit(&frequencies);
    return summary;
}

static void merge_by_function(struct tree *merged, const struct node *node)
{
    if (node->samples)
        samples_merge(tree_samples(merged, tree_child(merged, &merged->root, 0, node->function)),
                      node->samples);
    FOR_EACH (child, &node->children)
        merge_by_function(merged, *child);
}

struct summary summary_of(struct profile *profile)
{
    if (!profile->has_contexts)
        return summary_of_roots(&profile->tree);
    struct tree merged;
    tree_init(&merged, profile->tree.names);
    merge_by_function(&merged, &profile->tree.root);
    struct summary summary = summary_of_roots(&merged);
    tree_deinit(&merged);
    return summary;
}

uint64_t summary_threshold(const struct summary *summary, int64_t share)
{
    size_t i = 0;
    while (i + 1 < CUTOFF_COUNT && summary->cutoffs[i].share < share)
        i++;
    return summary->cutoffs[i].lowest;
}
