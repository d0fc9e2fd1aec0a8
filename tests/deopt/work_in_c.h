/* Runs work.cl on this thread, one item after another. */
#ifndef DEOPT_WORK_IN_C_H
#define DEOPT_WORK_IN_C_H

#include <sys/types.h>

#include "work.h"

typedef unsigned char uchar;
static size_t current_item;

#define __kernel static
#define __global
#define get_global_id(dimension) current_item
#define atomic_cmpxchg __sync_val_compare_and_swap
#define atomic_xchg __sync_lock_test_and_set
#define mem_fence(flags)
#define as_uint(number)                                                                            \
    ((union {                                                                                      \
         float from;                                                                               \
         uint to;                                                                                  \
     }){number}                                                                                    \
         .to)

#include <framewright/kernel.clh>

#include "work.cl"

static inline void launch_in_c(size_t first, size_t count)
{
    for (current_item = first; current_item < first + count; current_item++)
        work(job.area, job.effects, job.sums, job.failing, job.cells, job.waiter);
}

#endif
