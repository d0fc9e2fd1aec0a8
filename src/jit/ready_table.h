/* An .eh_frame section that somebody else has written. */
#ifndef JIT_READY_TABLE_H
#define JIT_READY_TABLE_H

#include <framewright/status.h>

#include "base/vector.h"
#include "tables/write.h"

/* All zeroes is a closed one. */
struct ready_table {
    struct cfi_section section;
    VECTOR(struct ready_fde) fdes; /* those that cover any code, by address */
    size_t fde_count;              /* the others too */
};

struct ready_fde {
    uint64_t start, size;
    uint32_t offset;
};

/* Validates all of it. The bytes must outlive the table, which needs ready_table_close either way.
 * Offsets in errors count from their start. */
fw_status ready_table_open(struct ready_table *table, struct bytes bytes, uint64_t address,
                           fw_error *error);
void ready_table_close(struct ready_table *table);

/* The entry for the function at [start, start + size). Its programs lie in `scratch`. */
fw_status ready_table_entry(const struct ready_table *table, uint64_t start, uint64_t size,
                            struct writer *scratch, struct cfi_entry *entry, fw_error *error);

#endif
