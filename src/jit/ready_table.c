#include "jit/ready_table.h"

#include <inttypes.h>

#include "arch/native.h"
#include "base/error.h"
#include "tables/validate.h"

typedef VECTOR(struct { uint32_t offset; }) cie_vector;

static fw_status fail(fw_error *error, struct fault fault)
{
    return FAIL_AT(error, fault.offset, ".eh_frame+0x%" PRIx64 ": %s", fault.offset, fault.cause);
}

static fw_status add_cie(const struct ready_table *table, const struct cfi_record *record,
                         cie_vector *cies, fw_error *error)
{
    struct cie cie;
    struct fault fault;
    if (!cfi_read_cie(&table->section, record, &cie, &fault) ||
        !cfi_validate_cie(NATIVE_ARCH, &table->section, &cie, &fault))
        return fail(error, fault);
    if (!vector_reserve(cies, cies->count + 1))
        return FAIL_MEMORY(error);
    cies->items[cies->count++].offset = record->offset;
    return FW_OK;
}

static fw_status add_fde(struct ready_table *table, const struct cfi_record *record,
                         const cie_vector *cies, struct fde *fde, fw_error *error)
{
    struct fde_pointers pointers;
    struct fault fault;
    size_t count = vector_upper_bound(cies, offset, record->cie);
    if (count == 0 || cies->items[count - 1].offset != record->cie)
        return fail(
            error, (struct fault){"the FDE's CIE pointer does not point at a CIE", record->offset});
    if (!cfi_read_fde(&table->section, record, fde, &fault) ||
        !cfi_read_pointers(&table->section, fde, &pointers, &fault))
        return fail(error, fault);
    table->fde_count++;
    if (fde->size == 0 || pointers.start.value == 0) /* a linker has dropped its code */
        return FW_OK;
    if (!cfi_validate_fde(NATIVE_ARCH, &table->section, fde, &fault))
        return fail(error, fault);
    return vector_push(&table->fdes, (struct ready_fde){fde->start, fde->size, fde->offset})
               ? FW_OK
               : FAIL_MEMORY(error);
}

/* Zeroes may follow it, as in a buffer that is larger than its contents. */
static fw_status check_terminator(struct bytes bytes, size_t offset, fw_error *error)
{
    for (size_t i = offset; i < bytes.size; i++) {
        if (bytes.data[i] != 0)
            return fail(error, (struct fault){"more follows the terminator", offset});
    }
    return FW_OK;
}

static fw_status read_records(struct ready_table *table, cie_vector *cies, fw_error *error)
{
    struct bytes bytes = table->section.bytes;
    struct cfi_record record;
    struct fde fde = {0};
    struct fault fault;
    for (size_t at = 0; at < bytes.size; at = record.end) {
        if (bytes.size - at < sizeof(uint32_t))
            return fail(error, (struct fault){"the terminator is missing or cut short", at});
        if (!cfi_read_record(&table->section, at, &record, &fault))
            return fail(error, fault);
        if (record.kind == CFI_TERMINATOR)
            return check_terminator(bytes, at, error);
        TRY(record.kind == CFI_CIE ? add_cie(table, &record, cies, error)
                                   : add_fde(table, &record, cies, &fde, error));
    }
    return FW_OK;
}

static int compare_fdes(const void *left, const void *right)
{
    const struct ready_fde *a = left;
    const struct ready_fde *b = right;
    return THREE_WAY(a->start, b->start) ?: THREE_WAY(a->offset, b->offset);
}

fw_status ready_table_open(struct ready_table *table, struct bytes bytes, uint64_t address,
                           fw_error *error)
{
    table->section =
        (struct cfi_section){.bytes = bytes, .address = address, .address_size = sizeof(void *)};
    table->fdes.count = table->fde_count = 0;
    cie_vector cies = {0};
    fw_status status = read_records(table, &cies, error);
    vector_deinit(&cies);
    TRY(status);

    vector_sort(&table->fdes, compare_fdes);
    for (size_t i = 1; i < table->fdes.count; i++) {
        const struct ready_fde *fde = &table->fdes.items[i];
        if (fde->start - fde[-1].start < fde[-1].size)
            return FAIL_AT(error, fde->offset,
                           ".eh_frame+0x%" PRIx32 ": the FDE's range overlaps that of the FDE at "
                           "+0x%" PRIx32,
                           fde->offset, fde[-1].offset);
    }
    return FW_OK;
}

void ready_table_close(struct ready_table *table)
{
    vector_deinit(&table->fdes);
    *table = (struct ready_table){0};
}

static fw_status find_fde(const struct ready_table *table, uint64_t start, uint64_t size,
                          struct fde *fde, fw_error *error)
{
    size_t count = vector_upper_bound(&table->fdes, start, start);
    const struct ready_fde *fdes = table->fdes.items;
    if (table->fdes.count == 0)
        return fail(error, (struct fault){"no FDE covers any code", 0});
    const struct ready_fde *nearest = &fdes[count - (count > 0)];
    if (nearest->start != start)
        return FAIL_AT(error, nearest->offset,
                       ".eh_frame+0x%" PRIx32 ": the nearest FDE starts at 0x%" PRIx64
                       ", and the code at 0x%" PRIx64 "; see `eh_frame_address`",
                       nearest->offset, nearest->start, start);
    if (nearest->size > size)
        return fail(error,
                    (struct fault){"the FDE runs past the end of the code", nearest->offset});
    if (count < table->fdes.count && fdes[count].start - start < size)
        return fail(error, (struct fault){"a second FDE lies in the code; publish each part as a "
                                          "function of its own",
                                          fdes[count].offset});
    cfi_read_fde_at(&table->section, nearest->offset, fde);
    return FW_OK;
}

fw_status ready_table_entry(const struct ready_table *table, uint64_t start, uint64_t size,
                            struct writer *scratch, struct cfi_entry *entry, fw_error *error)
{
    const struct cfi_section *section = &table->section;
    struct fde fde = {0};
    TRY(find_fde(table, start, size, &fde, error));
    struct fde_pointers pointers;
    struct fault fault;
    writer_clear(scratch);
    bool is_copied = cfi_read_pointers(section, &fde, &pointers, &fault) &&
                     cfi_copy_program(scratch, section, &fde, fde.cie.program, fde.cie.end, &fault);
    size_t initial_size = scratch->size;
    if (!is_copied || !cfi_copy_program(scratch, section, &fde, fde.program, fde.end, &fault))
        return fail(error, fault);
    if (scratch->failed)
        return FAIL_MEMORY(error);

    *entry = cfi_entry_of(section, &fde);
    bytes_slice(writer_bytes(scratch), 0, initial_size, &entry->initial_program);
    bytes_slice(writer_bytes(scratch), initial_size, scratch->size - initial_size, &entry->program);
    cfi_entry_set_pointers(entry, &pointers);
    return FW_OK;
}
