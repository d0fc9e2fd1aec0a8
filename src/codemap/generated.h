/* From an address to the published function around it. Signal-safe.
 *
 * What is found may be retired at once, unless it is on the stack. Its bytes can then be anything,
 * but they can still be read. */
#ifndef CODEMAP_GENERATED_H
#define CODEMAP_GENERATED_H

#include "codemap/module.h"
#include "codemap/registry.h"

struct generated {
    const struct space *space;
    struct code_pages pages;
    uint64_t list;   /* of the address's page, as it was */
    uint32_t offset; /* of the function in the space */
    struct generated_function function;
};

bool generated_find_in_any(uint64_t address, struct generated *found);

static inline bool generated_find(uint64_t address, struct generated *found)
{
    return registry_first() && generated_find_in_any(address, found);
}

/* Not bytecode. */
static inline bool generated_find_native(uint64_t address, struct generated *found)
{
    return generated_find(address, found) && !(found->function.flags & GENERATED_INTERPRETED);
}

/* Makes `module` stand for the function alone. */
void generated_as_module(const struct generated *found, struct module *module);

struct bytes generated_description(const struct generated *found);

/* Empty if its batch has none. */
struct bytes generated_image(const struct generated *found, uint64_t *serial);

/* ---- Keys for cached rules: see `first_key` ---- */

/* The key of the address after `address`, from the first key of its page. */
static inline uint64_t generated_key(uint64_t first_key, uint64_t address)
{
    return first_key + address % MIN_PAGE_SIZE + 1;
}

/* The first key of the address's page, and the pages around it. 0 if no rule of it is cached. */
uint64_t generated_keys_recall(uint64_t address, struct code_pages *pages);

/* The first key under which to cache the rules of a function that was found at `address`, or 0. */
uint64_t generated_keys_assign(const struct generated *found, uint64_t address);

#endif
