/* When a walk of this process may read a page without the kernel's help. Signal-safe.
 *
 * Only the kernel knows that the program has protected a page inside one of its frames, and asking
 * it costs as much as a whole walk. But a sound stack never leads into such a page. So a step that
 * crosses into a new page is trusted if a step of the same kind has been part of a whole stack: the
 * same function, left with the same size of frame, after the same callee. A corrupt frame pointer
 * changes the size, and a corrupt return address names a call of another function.
 *
 * Code outside all modules is trusted by the page, once a frame has been found in it. */
#ifndef UNWIND_TRUST_H
#define UNWIND_TRUST_H

#include <stdatomic.h>

#include "arch/native.h"
#include "codemap/local_memory.h"

enum {
    TRUSTED_SET_COUNT = 2048,
    MAX_DOUBTS = 8,
    SMALL_FRAME_SIZE = 512,
};

/* A cache: a key that is lost costs one more question to the kernel. The newest comes first. */
struct trusted_set {
    _Alignas(16) _Atomic uint32_t keys[4];
};

extern struct trusted_set trusted_sets[TRUSTED_SET_COUNT];

/* It is never 0. */
static ALWAYS_INLINE uint32_t trust_key(uint64_t place, uint64_t callee, uint64_t size)
{
    uint64_t hash = (place * 0x9e3779b97f4a7c15) ^ ((callee ^ size << 40) * 0xc2b2ae3d27d4eb4f);
    return (uint32_t)(hash >> 32) | 1;
}

static ALWAYS_INLINE struct trusted_set *trusted_set_of(uint32_t key)
{
    return &trusted_sets[key / (UINT32_MAX / TRUSTED_SET_COUNT + 1)];
}

static ALWAYS_INLINE bool trust_has(uint32_t key)
{
    const struct trusted_set *set = trusted_set_of(key);
    bool is_there = false;
#pragma GCC unroll 4
    for (unsigned i = 0; i < COUNT_OF(set->keys); i++)
        is_there |= atomic_load_explicit(&set->keys[i], memory_order_relaxed) == key;
    return is_there;
}

void trust_add(uint32_t key);

/* The keys of one walk's steps that were not trusted. They are added if its stack proves whole. */
struct doubts {
    unsigned count;
    uint32_t keys[MAX_DOUBTS];
};

static inline void doubts_add(struct doubts *doubts, uint32_t key)
{
    if (doubts->count < MAX_DOUBTS)
        doubts->keys[doubts->count++] = key;
}

void doubts_dispel(const struct doubts *doubts);

/* A step out of the frame at `pc`, which lies at [sp, cfa). */
struct crossing {
    uint64_t pc, sp, cfa;
    uint64_t callee_pc; /* 0 in the first frame */
    bool is_from_fp;
    bool is_interrupted;
};

/* The function that the call before `pc` names, or 0. `pc` has a rule, so its page can be read. */
static ALWAYS_INLINE UNSANITIZED uint64_t named_callee(uint64_t pc)
{
    enum { CALL_SIZE = 5, DIRECT_CALL = 0xe8 };
    typedef int32_t __attribute__((aligned(1), may_alias)) distance;
    const uint8_t *call = pointer_at(pc - CALL_SIZE);
    if ((pc - 1) % MIN_PAGE_SIZE < CALL_SIZE - 1 || *call != DIRECT_CALL)
        return 0;
    return pc + (uint64_t)((const distance *)(call + 1))[0];
}

/* 0 if the step needs no key. A call by pointer may have led anywhere, so its callee tells nothing.
 * Such a frame is trusted if it is small, and else by its place on the stack. */
static ALWAYS_INLINE uint32_t crossing_key(struct crossing step)
{
    uint64_t size = step.cfa - step.sp;
    if (step.is_from_fp)
        return trust_key(step.pc, 0, size);
    if (!step.is_interrupted) {
        uint64_t call = NATIVE_HAS_LINK ? step.pc : named_callee(step.pc);
        if (call != 0)
            return trust_key(call, step.callee_pc, size);
    }
    return size <= SMALL_FRAME_SIZE ? 0 : trust_key(step.pc, step.sp, size);
}

static inline uint32_t code_page_key(uint64_t address)
{
    return trust_key(page_start(address), 0, 0);
}

/* Where a context lies tells whether the kernel has made it for a handler that is running, and so
 * whether `sp`, which it holds, is one that this thread runs on. */
enum context_place { CONTEXT_ELSEWHERE, CONTEXT_BELOW_SP, CONTEXT_ON_ALTERNATE_STACK };

enum context_place context_place_of(const ucontext_t *context, uint64_t sp, uint64_t own_sp);

/* A context that the kernel makes on the interrupted stack lies at one of a few distances from the
 * sp that it holds. */
static inline uint32_t context_key(const ucontext_t *context, uint64_t sp)
{
    return trust_key(sp - (uintptr_t)context, 1, 0);
}

#endif
