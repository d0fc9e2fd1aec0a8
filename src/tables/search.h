/* Finds the FDE for an address: through .eh_frame_hdr, through an index of our own where there is
 * none, or else record by record. Signal-safe. */
#ifndef TABLES_SEARCH_H
#define TABLES_SEARCH_H

#include "tables/cfi.h"

/* Sorted pairs of a function's start and its FDE's address, each relative to a base. */
struct fde_index {
    const uint8_t *pairs; /* NULL if there is no index */
    size_t count;
    uint64_t start_base;
    uint64_t fde_base;
    uint8_t encoding; /* one of fixed size; only its format counts */
    uint8_t field_size;
};

struct unwind_table {
    struct cfi_section section; /* empty if the module has no such table */
    struct fde_index index;
};

struct eh_frame_hdr {
    uint64_t eh_frame_address;
    struct fde_index index; /* absent if the linker could not build one */
    size_t index_offset;
};

/* An entry of an index of our own. It is relative, so it holds wherever the module is loaded. */
struct fde_pair {
    uint64_t start;
    uint64_t offset;
};

enum fde_search { FDE_FOUND, FDE_ABSENT, FDE_CORRUPT };

/* `hdr` is the .eh_frame_hdr section. */
bool eh_frame_hdr_parse(const struct cfi_section *hdr, struct eh_frame_hdr *parsed,
                        struct fault *fault);

uint64_t fde_index_start(const struct fde_index *index, size_t position);
uint64_t fde_index_address(const struct fde_index *index, size_t position);

/* Lists the section's FDEs that start in [low, high), sorted, and returns their number. With NULL
 * for `pairs` it only counts. The list ends at the first corrupt record. */
size_t fde_pairs_collect(const struct cfi_section *section, uint64_t low, uint64_t high,
                         struct fde_pair *pairs, size_t capacity);

/* Makes such a list the table's index. */
void unwind_table_set_index(struct unwind_table *table, const struct fde_pair *pairs, size_t count,
                            uint64_t low);

/* See cfi_read_fde for `fde`. */
enum fde_search unwind_table_find(const struct unwind_table *table, uint64_t address,
                                  struct fde *fde);

#endif
