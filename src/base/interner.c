#include "base/interner.h"

#include "base/hash.h"

struct interner_slot {
    uint32_t hash;
    uint32_t index_plus_one; /* 0 in a free slot */
};

/* The slot that holds `key`, or the free one where it belongs. */
static struct interner_slot *slot_for(const struct interner *interner, struct bytes key,
                                      uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct interner_slot *slot = &interner->slots[i & (interner->slot_count - 1)];
        if (slot->index_plus_one == 0)
            return slot;
        if (slot->hash == hash && bytes_equal(interner->keys.items[slot->index_plus_one - 1], key))
            return slot;
    }
}

static bool grow(struct interner *interner)
{
    size_t count = MAX(2 * interner->slot_count, 16);
    struct interner_slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < interner->slot_count; i++) {
        struct interner_slot old = interner->slots[i];
        if (old.index_plus_one == 0)
            continue;
        size_t at = old.hash & (count - 1);
        while (slots[at].index_plus_one != 0)
            at = (at + 1) & (count - 1);
        slots[at] = old;
    }
    free(interner->slots);
    interner->slots = slots;
    interner->slot_count = count;
    return true;
}

uint32_t interner_add(struct interner *interner, struct bytes key)
{
    if (interner->keys.count >= interner->slot_count / 4 * 3 && !grow(interner))
        return NO_INDEX;
    uint32_t hash = (uint32_t)hash_bytes(0, key);
    struct interner_slot *slot = slot_for(interner, key, hash);
    if (slot->index_plus_one == 0) {
        struct bytes copy = {arena_copy(&interner->arena, key), key.size};
        if (!copy.data || interner->keys.count == NO_INDEX || !vector_push(&interner->keys, copy))
            return NO_INDEX;
        *slot = (struct interner_slot){hash, (uint32_t)interner->keys.count};
    }
    return slot->index_plus_one - 1;
}

uint32_t interner_find(const struct interner *interner, struct bytes key)
{
    if (interner->slot_count == 0)
        return NO_INDEX;
    return slot_for(interner, key, (uint32_t)hash_bytes(0, key))->index_plus_one - 1;
}

void interner_deinit(struct interner *interner)
{
    vector_deinit(&interner->keys);
    free(interner->slots);
    arena_deinit(&interner->arena);
    *interner = (struct interner){0};
}
