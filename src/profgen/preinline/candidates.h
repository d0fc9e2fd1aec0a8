/* The calls that the pre-inliner has yet to judge, best first. */
#ifndef PROFGEN_PREINLINE_CANDIDATES_H
#define PROFGEN_PREINLINE_CANDIDATES_H

#include "profgen/profile/samples.h"

struct candidate {
    struct samples *callee;
    uint64_t frequency, guid;
    uint32_t size;
};

typedef VECTOR(struct candidate) candidate_heap;

void candidates_push(candidate_heap *heap, struct candidate candidate);

/* It is not empty. */
struct candidate candidates_pop(candidate_heap *heap);

#endif
