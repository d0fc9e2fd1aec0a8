/* The addresses of references, as a collection gathers them. */
#ifndef DEOPT_ROOTS_H
#define DEOPT_ROOTS_H

#include "deopt/scan.h"

struct derived {
    uint64_t *pointer;
    const uint64_t *base;
    uint64_t distance;
};

/* All zeroes is an empty one. */
struct roots {
    VECTOR(void **) references;
    VECTOR(struct derived) derived;
    bool is_out_of_memory;
};

/* Those that a state has in a frame. A kernel's record counts as one, from `sp` to `cfa`. */
fw_status roots_add_state(struct roots *roots, const struct activation *frame, size_t number,
                          fw_error *error);

/* As a scan's `visit`. */
fw_status roots_add_activation(void *roots, const struct activation *frame, fw_error *error);

void roots_add_storage(struct roots *roots, struct storage *storage);

/* Calls the collector, and then moves the derived pointers. */
void roots_collect(struct roots *roots, fw_collector *collector, void *argument);

void roots_deinit(struct roots *roots);

#endif
