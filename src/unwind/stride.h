/* The tight loops of the fast walk, for frames whose rules are short and cached. Signal-safe. */
#ifndef UNWIND_STRIDE_H
#define UNWIND_STRIDE_H

#include "codemap/generated.h"
#include "unwind/near.h"
#include "unwind/recent.h"
#include "unwind/trust.h"

struct stride {
    uint64_t pc, sp, fp; /* of the next frame, whose pc is a return address */
    void **next;
    void **limit;
    uint64_t high;      /* the stack can be read from RULE_REACH below sp up to here */
    uint64_t ceiling;   /* trusted steps may raise `high` up to here */
    void *const *first; /* of the stored frames */
    struct code_keys keys;
    struct code_pages generated;
    struct recent_rules *recent;
};

/* The code that a loop can cross. */
enum stride_mode {
    STRIDE_PERMANENT,
    STRIDE_UNLOADABLE, /* that of `keys` */
    STRIDE_MIXED,      /* permanent code and that of `generated`, which call each other */
};

struct stride_key {
    uint64_t number; /* it is no key if the pc has none in this mode */
    enum key_space space;
};

/* `a` if `condition` is not 0, and else `b`, without a branch. */
static ALWAYS_INLINE uint64_t choose(uint64_t condition, uint64_t a, uint64_t b)
{
    __asm__("" : "+r"(a), "+r"(b), "+r"(condition));
    uint64_t chosen = __builtin_expect_with_probability(condition != 0, 1, 0.5) ? a : b;
    __asm__("" : "+r"(chosen));
    return chosen;
}

static ALWAYS_INLINE void stride_step(struct stride *stride, uint64_t cfa, uint64_t rule)
{
    uint64_t slot = rule & RULE_SLOT_MASK;
    *stride->next++ = pointer_at(stride->pc);
    stride->fp = choose(slot, local_word(cfa - 8 - 8 * slot), stride->fp);
    stride->pc = local_word(cfa - 8);
    stride->sp = cfa;
}

/* 0 if there is none. */
static ALWAYS_INLINE uint64_t last_stored_pc(void *const *first, void *const *next)
{
    return next > first ? (uintptr_t)next[-1] : 0;
}

/* Raises `high` past the CFA, if that lies in the next page and the step to it is trusted. */
static ALWAYS_INLINE bool stride_enter_next_page(struct stride *stride, uint64_t cfa, uint64_t rule)
{
    uint64_t high = MIN(stride->high + MIN_PAGE_SIZE, stride->ceiling);
    if (cfa > high)
        return false;
    uint32_t key =
        crossing_key((struct crossing){.pc = stride->pc,
                                       .callee_pc = last_stored_pc(stride->first, stride->next),
                                       .sp = stride->sp,
                                       .cfa = cfa,
                                       .is_from_fp = rule & RULE_FROM_FP});
    if (key != 0 && !trust_has(key))
        return false;
    stride->high = high;
    return true;
}

static ALWAYS_INLINE struct stride_key stride_key(const struct stride *stride,
                                                  enum stride_mode mode)
{
    uint64_t address = stride->pc - 1;
    if (mode == STRIDE_UNLOADABLE) {
        bool is_inside = address - stride->keys.start < stride->keys.size;
        return (struct stride_key){is_inside ? stride->pc + stride->keys.delta : UINT64_MAX,
                                   KEYS_OF_UNLOADABLE_CODE};
    }
    if (mode == STRIDE_MIXED && address - stride->generated.start < stride->generated.size) {
        uint64_t first_key = atomic_load_explicit(
            &code_page_of(&stride->generated, address)->first_key, memory_order_relaxed);
        if (LIKELY(first_key != 0))
            return (struct stride_key){generated_key(first_key, address), KEYS_OF_UNLOADABLE_CODE};
    }
    return (struct stride_key){stride->pc, KEYS_OF_ADDRESSES};
}

/* These frames have been walked before, so the processor predicts their kinds. */
static ALWAYS_INLINE void stride_over_recent(struct stride *stride, enum stride_mode mode)
{
    while (stride->next < stride->limit) {
        uint64_t entry =
            atomic_load_explicit(recent_entry(stride->recent, stride->sp), memory_order_relaxed);
        struct stride_key key = stride_key(stride, mode);
        if (entry >> SHORT_RULE_BITS != key.number)
            return;
        uint64_t kind = entry & (RULE_FROM_FP | RECENT_IS_ADDRESS);
        uint64_t cfa = stride->sp + (entry & SHORT_SIZE_MASK);
        if (UNLIKELY(kind != recent_space(key.space))) {
            cfa = stride->fp + (entry & SHORT_SIZE_MASK);
            if (kind != (recent_space(key.space) | RULE_FROM_FP) || cfa <= stride->sp)
                return;
        }
        if (UNLIKELY(cfa > stride->high) && !stride_enter_next_page(stride, cfa, entry))
            return;
        stride_step(stride, cfa, entry);
    }
}

/* False if the key has no short rule at hand. */
static ALWAYS_INLINE bool stride_find(const struct stride *stride, uint64_t key,
                                      enum key_space space, bool uses_near, uint64_t *rule)
{
    if (uses_near && LIKELY(near_find(key, space, rule)))
        return true;
    uint64_t mask = atomic_load_explicit(&cache_mask, memory_order_relaxed);
    *rule = cache_find_quickly(key, space, mask);
    /* Generated functions are alike and aligned, so their keys crowd into few sets. */
    if (space == KEYS_OF_UNLOADABLE_CODE && UNLIKELY(*rule >> RULE_BITS))
        *rule = cache_set_find(&cache_sets[cache_index(key, mask) ^ CACHE_OTHER_SET],
                               cache_tag(key, space));
    if (UNLIKELY(key >> CODE_KEY_BITS || *rule - 1 >= SHORT_RULE_LIMIT - 1))
        return false;
    if (uses_near)
        near_offer(key, space, *rule, stride->sp / 16 + key);
    return true;
}

/* The processor cannot predict these kinds, so nothing branches on them. True if it stops at a
 * recent frame. */
static ALWAYS_INLINE bool stride_over_cached(struct stride *stride, enum stride_mode mode,
                                             bool uses_near)
{
    struct stride_key key = stride_key(stride, mode);
    _Atomic uint64_t *entry = recent_entry(stride->recent, stride->sp);
    do {
        uint64_t rule;
        if (UNLIKELY(stride->next == stride->limit ||
                     !stride_find(stride, key.number, key.space, uses_near, &rule)))
            return false;
        uint64_t cfa =
            choose(rule & RULE_FROM_FP, stride->fp, stride->sp) + (rule & SHORT_SIZE_MASK);
        if (UNLIKELY(cfa <= stride->sp) ||
            (UNLIKELY(cfa > stride->high) && !stride_enter_next_page(stride, cfa, rule)))
            return false;
        atomic_store_explicit(entry, key.number << SHORT_RULE_BITS | recent_space(key.space) | rule,
                              memory_order_relaxed);
        stride_step(stride, cfa, rule);
        key = stride_key(stride, mode);
        entry = recent_entry(stride->recent, cfa);
    } while (atomic_load_explicit(entry, memory_order_relaxed) >> SHORT_RULE_BITS != key.number);
    return true;
}

/* Stops at the first frame that it cannot leave. The CFA only rises, so `high` is the one bound. */
static ALWAYS_INLINE void stride_run(struct stride *stride, enum stride_mode mode)
{
    do
        stride_over_recent(stride, mode);
    while (near_is_used() ? stride_over_cached(stride, mode, true)
                          : stride_over_cached(stride, mode, false));
}

#endif
