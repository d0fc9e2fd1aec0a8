/* The hash map: numbers distinct byte strings 0, 1, 2... in the order of their first use. Values
 * go in a vector beside it, under the same numbers. All zeroes is an empty one. */
#ifndef BASE_INTERNER_H
#define BASE_INTERNER_H

#include "base/arena.h"
#include "base/vector.h"

#define NO_INDEX UINT32_MAX

/* A variable as a key. A struct must have no padding. */
#define KEY_OF(variable) ((struct bytes){(const uint8_t *)&(variable), sizeof(variable)})

struct interner {
    VECTOR(struct bytes) keys; /* terminated, aligned copies that never move */
    struct interner_slot *slots;
    size_t slot_count;
    struct arena arena;
};

/* The key's number, which is new if it equals the earlier count; NO_INDEX if memory ran out. */
uint32_t interner_add(struct interner *interner, struct bytes key);

/* NO_INDEX if the key is absent. */
uint32_t interner_find(const struct interner *interner, struct bytes key);

void interner_deinit(struct interner *interner);

static inline const void *interner_key(const struct interner *interner, uint32_t index)
{
    return interner->keys.items[index].data;
}

#endif
