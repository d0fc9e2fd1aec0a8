#include "profgen/preinline/sizes.h"

#include "profgen/binary/discriminators.h"

enum { ROOT = 0 };

static uint32_t child_of(struct sizes *sizes, uint32_t parent, name_id function, location at)
{
    struct entry *entry = table_get(&sizes->children, key_of_wide(at, function, parent));
    if (entry->link == NO_INDEX) {
        struct size_node child = {names_site_hash(sizes->names, function, at), NO_INDEX, 0};
        entry->link = (uint32_t)sizes->nodes.count;
        PUSH(&sizes->nodes, child);
        uint32_t *first = &sizes->nodes.items[parent].first_child;
        if (*first == 0 || child.order < sizes->nodes.items[*first].order)
            *first = entry->link;
    }
    return entry->link;
}

static void add_size(struct sizes *sizes, uint32_t node, uint32_t size)
{
    uint32_t *known = &sizes->nodes.items[node].size;
    *known = (*known == NO_INDEX ? 0 : *known) + size;
}

static void add_scope(struct sizes *sizes, const struct generation *generation, uint32_t scope,
                      uint32_t size)
{
    uint32_t node = ROOT;
    for (location at = 0; scope != NO_INDEX;) {
        const struct scope *known = &generation->source->scopes.items[scope];
        node = child_of(sizes, node, known->function, at);
        at = generation->profile.has_probes ? location_of(probe_index_in(known->call), 0)
                                            : known->call;
        scope = known->caller;
    }
    add_size(sizes, node, size);
}

/* A copy that has probes and no instruction has been optimized away: its size is known, and 0. */
static void add_owner(struct sizes *sizes, const struct probes *probes,
                      const struct probe_owner *owner)
{
    uint32_t node = child_of(sizes, ROOT, owner->function, 0);
    for (; owner->caller != NO_INDEX; owner = &probes->owners.items[owner->caller])
        node = child_of(sizes, node, probes->owners.items[owner->caller].function,
                        location_of(owner->call_index, 0));
    add_size(sizes, node, 0);
}

void sizes_init(struct sizes *sizes, const struct generation *generation)
{
    const struct binary *binary = generation->binary;
    *sizes = (struct sizes){.names = &generation->binary->names};
    PUSH(&sizes->nodes, (struct size_node){.size = NO_INDEX});
    id_list by_scope = {0};
    const struct part *parts = binary->functions.parts.items;
    FOR_EACH (function, &generation->functions) {
        for (uint32_t i = binary->functions.by_name.items[*function].first_part; i != NO_INDEX;
             i = parts[i].next) {
            struct listing listing = source_of_part(generation->source, &parts[i]);
            FOR_EACH (instruction, &listing) {
                EXTEND_TO(&by_scope, instruction->scope);
                by_scope.items[instruction->scope] +=
                    code_size(&binary->code, instruction->start) * parts[i].copies;
            }
        }
    }
    for (uint32_t scope = 0; scope < by_scope.count; scope++) {
        if (by_scope.items[scope] > 0)
            add_scope(sizes, generation, scope, by_scope.items[scope]);
    }
    vector_deinit(&by_scope);
    FOR_EACH (owner, &generation->probes.owners) {
        if (owner->location_count > 0)
            add_owner(sizes, &generation->probes, owner);
    }
}

void sizes_deinit(struct sizes *sizes)
{
    vector_deinit(&sizes->nodes);
    table_deinit(&sizes->children);
}

uint32_t sizes_of(const struct sizes *sizes, const struct node *node)
{
    const struct size_node *nodes = sizes->nodes.items;
    uint32_t at = ROOT;
    uint32_t size = NO_INDEX;
    for (location call = 0; node->parent; call = node->call, node = node->parent) {
        const struct entry *entry =
            table_find(&sizes->children, key_of_wide(call, node->function, at));
        if (!entry)
            break;
        at = entry->link;
        size = nodes[at].size != NO_INDEX ? nodes[at].size : size;
    }
    while (size == NO_INDEX && (at = nodes[at].first_child) != 0)
        size = nodes[at].size;
    return size == NO_INDEX ? 0 : size;
}
