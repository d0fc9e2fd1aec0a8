#include "unwind/trust.h"

enum {
    MAX_SIGNAL_FRAME_SIZE = 16 << 10, /* with the state of the largest vector registers */
    MAX_HANDLERS_SIZE = 64 << 10,     /* of their frames, together */
};

struct trusted_set trusted_sets[TRUSTED_SET_COUNT];

void trust_add(uint32_t key)
{
    struct trusted_set *set = trusted_set_of(key);
    if (trust_has(key))
        return;
    for (unsigned i = 0; i < COUNT_OF(set->keys); i++)
        key = atomic_exchange_explicit(&set->keys[i], key, memory_order_relaxed);
}

void doubts_dispel(const struct doubts *doubts)
{
    for (unsigned i = 0; i < doubts->count; i++)
        trust_add(doubts->keys[i]);
}

enum context_place context_place_of(const ucontext_t *context, uint64_t sp, uint64_t own_sp)
{
    uint64_t depth = (uintptr_t)context - own_sp;
    uintptr_t bottom = (uintptr_t)context->uc_stack.ss_sp;
    uintptr_t top = bottom + context->uc_stack.ss_size;
    if (bottom <= own_sp && own_sp < top && top - (uintptr_t)context <= MAX_HANDLERS_SIZE &&
        (sp < bottom || sp >= top))
        return CONTEXT_ON_ALTERNATE_STACK;
    if (depth <= MAX_HANDLERS_SIZE && sp - (uintptr_t)context <= MAX_SIGNAL_FRAME_SIZE)
        return CONTEXT_BELOW_SP;
    return CONTEXT_ELSEWHERE;
}
