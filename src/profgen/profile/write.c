#include "profgen/profile/write.h"

static int compare_totals(const void *left, const void *right, void *listed)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    struct node *const *nodes = ((const node_list *)listed)->items;
    return THREE_WAY(nodes[b]->samples->total, nodes[a]->samples->total) ?: THREE_WAY(a, b);
}

id_list order_by_total(const node_list *listed)
{
    id_list order = {0};
    while (order.count < listed->count)
        PUSH(&order, (uint32_t)order.count);
    if (order.count > 1)
        qsort_r(order.items, order.count, sizeof *order.items, compare_totals, (void *)listed);
    return order;
}

static int compare_calls(const void *left, const void *right, void *names)
{
    const struct call *a = left;
    const struct call *b = right;
    return THREE_WAY(b->count, a->count) ?: names_compare(names, a->target, b->target);
}

struct call *calls_at_line(const struct names *names, struct samples *samples, location at,
                           size_t *next, size_t *count)
{
    size_t first = *next;
    while (*next < samples->calls.count && samples->calls.items[*next].at == at)
        ++*next;
    *count = *next - first;
    if (*count > 1)
        qsort_r(samples->calls.items + first, *count, sizeof(struct call), compare_calls,
                (void *)names);
    return *count > 0 ? samples->calls.items + first : NULL;
}
