/* The rules of an architecture with a link register. Signal-safe.
 *
 * There the return address and the frame pointers can be anywhere in a frame, which is more than a
 * cached rule has bits for. But a process has few different frames. So each is kept once, as a word
 * in a table that only fills, and a rule is its index. */
#ifndef UNWIND_SHAPES_H
#define UNWIND_SHAPES_H

#include <stdatomic.h>

#include "tables/rule.h"
#include "unwind/walk.h"

enum { SHAPE_COUNT = 1 << SHAPE_INDEX_BITS, SHAPE_PLACE_BITS = 13, SHAPE_SIZE_BITS = 22 };

enum shape_base { SHAPE_FROM_SP = 1, SHAPE_FROM_FP, SHAPE_FROM_SECOND_FP };

/* A place is in words below the CFA, and 0 if the value is still in its register. */
union shape {
    uint64_t word;
    struct {
        uint64_t base : 2;
        uint64_t is_guessed : 1;
        uint64_t return_place : SHAPE_PLACE_BITS;
        uint64_t fp_place : SHAPE_PLACE_BITS;
        uint64_t second_fp_place : SHAPE_PLACE_BITS;
        uint64_t size : SHAPE_SIZE_BITS;
    };
};

extern _Atomic uint64_t shapes[SHAPE_COUNT] __attribute__((visibility("hidden")));

/* For the walk's frame, which has been located. Of kind RULE_NONE if it holds for no other. */
packed_rule shape_rule_of_frame(struct walk *walk);

/* Its word is 0 if the thread that has made the rule has not been seen to store it yet. */
static inline union shape shape_of(packed_rule rule)
{
    return (union shape){atomic_load_explicit(&shapes[rule % SHAPE_COUNT], memory_order_relaxed)};
}

#endif
