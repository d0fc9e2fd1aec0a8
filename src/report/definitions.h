/* The first pass over a raw profile: the processes, threads, modules and code that its samples
 * refer to. A definition may come after its use. */
#ifndef REPORT_DEFINITIONS_H
#define REPORT_DEFINITIONS_H

#include "report/code_index.h"
#include "report/generated.h"

/* From a stream's ids to a profile's indices. All zeroes is an empty one. */
struct definitions {
    struct interner process_ids;
    struct interner thread_ids;
    struct interner module_ids;
    VECTOR(uint32_t) module_indices; /* processes give one file ids of their own */
    struct interner module_files;
    struct code_index code;
    struct generated_index generated;
};

/* Passes over a sample. False if memory ran out. */
bool definitions_add(struct definitions *definitions, struct profile *profile,
                     const struct record *record);

/* The thread's index, which is made up if its record is lost. NO_INDEX if memory ran out. */
uint32_t definitions_thread(struct definitions *definitions, struct profile *profile, uint64_t id);

/* NO_INDEX if the module's record is lost. */
uint32_t definitions_module(const struct definitions *definitions, uint64_t id);

void definitions_deinit(struct definitions *definitions);

#endif
