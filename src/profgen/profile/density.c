#include "profgen/profile/density.h"

#include "profgen/common/counts.h"
#include "profgen/profile/summary.h"

struct body {
    uint64_t sum, line_count;
};

static void add_body(const struct profile *profile, const struct node *node, struct body *body)
{
    count_add(&body->sum, samples_sum_of_lines(node->samples));
    body->line_count += node->samples->lines.count;
    FOR_EACH (child, &node->children) {
        if (profile_is_inlined(profile, *child))
            add_body(profile, *child, body);
    }
}

static double density_of(const struct body *body)
{
    return (double)body->sum / (double)body->line_count;
}

static int compare_densities(const void *a, const void *b)
{
    return THREE_WAY(density_of(b), density_of(a));
}

double profile_density(const struct profile *profile, const node_list *listed, int64_t share)
{
    VECTOR(struct body) bodies = {0};
    uint64_t total = 0;
    FOR_EACH (node, listed) {
        struct body body = {0};
        add_body(profile, *node, &body);
        count_add(&total, body.sum);
        if (body.line_count > 0)
            PUSH(&bodies, body);
    }
    vector_sort(&bodies, compare_densities);
    float wanted = (float)total * (float)share / (float)CUTOFF_SCALE; /* as llvm-profgen rounds */
    double density = 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < bodies.count && (float)sum < wanted; i++) {
        count_add(&sum, bodies.items[i].sum);
        density = density_of(&bodies.items[i]);
    }
    vector_deinit(&bodies);
    return density;
}
