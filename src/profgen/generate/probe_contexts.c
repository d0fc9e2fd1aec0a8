/* A profile of probes, with a node for each calling context. The counters' contexts are of calls
 * alone; here each gets the inlined frames of its probes. */
#include "profgen/common/counts.h"
#include "profgen/generate/coverage.h"
#include "profgen/generate/generate.h"
#include "profgen/generate/tail_calls.h"

/* An owner in the context at hand. */
struct placed_owner {
    struct node *node;
    uint32_t context;
    bool has_all_probes;
};

struct builder {
    struct generation *generation;
    const struct probes *probes;
    struct tree *tree;
    struct tail_calls tail_calls;
    struct placed_owner *owners;
    struct table call_probes; /* by place: the index of its probe, plus 1 */
    struct table hops; /* by a call and the next frame: where its sites start, and how many */
    id_list hop_sites;

    uint32_t context;
    id_list calls;   /* its frames */
    id_list callers; /* the sites of all but the last of those, from the innermost */
    id_list sites, places;
    node_list trail;
};

static const struct probe *call_probe(struct builder *builder, place at)
{
    struct entry *known = table_get(&builder->call_probes, (struct key){.a = at});
    if (known->link == NO_INDEX) {
        const struct probe *probe = probes_call_at(builder->probes, at);
        known->link = probe ? (uint32_t)(probe - builder->probes->by_place.items) + 1 : 0;
    }
    return known->link ? &builder->probes->by_place.items[known->link - 1] : NULL;
}

/* These add sites from the innermost. They return false where the compiler has lost the probe of a
 * call, which ends the context. */
static bool add_inliners(const struct builder *builder, const struct probe_owner *owner,
                         id_list *sites)
{
    while (owner->call_index != 0) {
        const struct probe_owner *caller = &builder->probes->owners.items[owner->caller];
        PUSH(sites,
             names_site(builder->tree->names, caller->function, location_of(owner->call_index, 0)));
        owner = caller;
    }
    return owner->caller == NO_INDEX;
}

static bool add_calls(struct builder *builder, id_list *sites)
{
    FOR_EACH (at, &builder->places) {
        const struct probe *probe = call_probe(builder, *at);
        if (!probe)
            return false;
        const struct probe_owner *owner = &builder->probes->owners.items[probe->owner];
        PUSH(sites, names_site(builder->tree->names, owner->function,
                               location_of(location_line(probe->at), 0)));
        if (!add_inliners(builder, owner, sites))
            return false;
    }
    return true;
}

/* Those of a call, and of the tail calls from there to the frame at `next`. */
static bool add_hop(struct builder *builder, place call, place next, id_list *sites)
{
    struct entry *hop = table_get(&builder->hops, (struct key){call, next, 0, 0});
    if (hop->link == NO_INDEX) {
        builder->places.count = 0;
        tail_calls_between(&builder->tail_calls, call, next, &builder->places);
        PUSH(&builder->places, call);
        hop->link = (uint32_t)builder->hop_sites.count;
        hop->flags = add_calls(builder, &builder->hop_sites);
        hop->count = builder->hop_sites.count - hop->link;
    }
    for (size_t i = 0; i < hop->count; i++)
        PUSH(sites, builder->hop_sites.items[hop->link + i]);
    return hop->flags && sites->count < 2 * (size_t)MAX_CONTEXT_DEPTH;
}

static void enter_context(struct builder *builder, uint32_t context)
{
    builder->context = context;
    builder->calls = counters_frames(builder->generation->counters, context);
    builder->callers.count = 0;
    const place *calls = builder->calls.items;
    for (size_t i = builder->calls.count;
         i > 1 && add_hop(builder, calls[i - 2], calls[i - 1], &builder->callers);)
        i--;
}

static struct node *make_node(struct builder *builder, const struct probe *probe)
{
    const struct probe_owner *owner = &builder->probes->owners.items[probe->owner];
    id_list *sites = &builder->sites;
    sites->count = 0;
    if (add_inliners(builder, owner, sites) && builder->calls.count > 0 &&
        add_hop(builder, LAST(&builder->calls), probe->start, sites)) {
        FOR_EACH (site, &builder->callers)
            PUSH(sites, *site);
    }
    context_reverse_from(sites, 0);
    context_shorten(sites, builder->generation->binary->options);
    PUSH(sites, names_site(builder->tree->names, owner->function, 0));
    struct node *node = tree_path(builder->tree, sites, &builder->trail);
    tree_samples(builder->tree, node)->checksum = owner->checksum;
    node->samples->attributes |= owner->caller != NO_INDEX ? WAS_INLINED : 0;
    return node;
}

static struct placed_owner *place_owner(struct builder *builder, const struct probe *probe)
{
    struct placed_owner *placed = &builder->owners[probe->owner];
    if (!placed->node || placed->context != builder->context)
        *placed = (struct placed_owner){make_node(builder, probe), builder->context, false};
    return placed;
}

static void add_count(struct samples *samples, location at, uint64_t count)
{
    count_add(samples_line(samples, at), count);
    count_add(&samples->total, count);
}

/* A probe that the code has and the samples miss gets 0. One that the code lacks is left to the
 * compiler to infer. */
static void count_block(struct builder *builder, const struct probe *probe, uint64_t count)
{
    const struct probe_owner *owner = &builder->probes->owners.items[probe->owner];
    struct placed_owner *placed = place_owner(builder, probe);
    struct node *node = placed->node;
    if (!placed->has_all_probes)
        samples_add_empty_lines(node->samples,
                                builder->probes->locations.items + owner->first_location,
                                owner->location_count);
    placed->has_all_probes = true;
    add_count(node->samples, probe->at, count);
    if (location_line(probe->at) != ENTRY_PROBE)
        return;
    count_add(&node->samples->head, count);
    if (owner->caller != NO_INDEX && node->parent != &builder->tree->root) {
        struct samples *caller = tree_samples(builder->tree, node->parent);
        caller->checksum = builder->probes->owners.items[owner->caller].checksum;
        add_count(caller, node->call, count);
        samples_add_call(caller, node->call, node->function, count);
    }
}

static void count_blocks(struct builder *builder, struct count run)
{
    const struct probes *probes = builder->probes;
    for (size_t i = probes_from(probes, run.from);
         i < probes->by_place.count && probes->by_place.items[i].start <= run.to; i++) {
        if (!probes->by_place.items[i].is_call && run.count > 0)
            count_block(builder, &probes->by_place.items[i], run.count);
    }
}

static void count_call(struct builder *builder, struct count branch)
{
    const struct probe *probe = call_probe(builder, branch.from);
    if (!probe)
        return;
    struct samples *samples = place_owner(builder, probe)->node->samples;
    add_count(samples, location_of(location_line(probe->at), 0), branch.count);
    name_id callee = binary_callee_at(builder->generation->binary, branch.to);
    if (callee != NO_INDEX)
        samples_add_call(samples, probe->at, callee, branch.count);
}

void generate_probe_contexts(struct generation *generation)
{
    const struct counters *counters = generation->counters;
    struct builder builder = {.generation = generation,
                              .probes = &generation->probes,
                              .tree = &generation->profile.tree,
                              .owners =
                                  NEW_ARRAY(struct placed_owner, generation->probes.owners.count)};
    if (generation->binary->options->infers_tail_calls)
        tail_calls_init(&builder.tail_calls, counters);
    struct coverage coverage = {0};
    for (uint32_t i = 0; i < counters->contexts.count; i++) {
        enter_context(&builder, i);
        coverage_find(&coverage, &counters->contexts.items[i].ranges);
        FOR_EACH (run, &coverage.runs)
            count_blocks(&builder, *run);
        FOR_EACH (branch, &counters->contexts.items[i].branches)
            count_call(&builder, *branch);
    }
    coverage_deinit(&coverage);
    tail_calls_deinit(&builder.tail_calls);
    table_deinit(&builder.call_probes);
    table_deinit(&builder.hops);
    vector_deinit(&builder.hop_sites);
    vector_deinit(&builder.trail);
    free(builder.owners);
    vector_deinit(&builder.callers);
    vector_deinit(&builder.sites);
    vector_deinit(&builder.places);
}
