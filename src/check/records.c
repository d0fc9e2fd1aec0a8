/* The records of .eh_frame or .debug_frame, each alone and against each other. */
#include <inttypes.h>

#include "check/object.h"
#include "tables/validate.h"

struct known_cie {
    uint32_t offset;
    bool is_valid;
};

struct table_check {
    struct object *object;
    const struct part *part;
    struct cfi_section section;
    VECTOR(struct known_cie) cies;
    entry_vector *entries;
};

static void report(const struct table_check *check, const struct fault *fault)
{
    object_fault(check->object, check->part, fault->offset, "%s", fault->cause);
}

/* Leaves `*end` after the last record whose length is sound. */
static bool check_cies(struct table_check *check, uint64_t *end)
{
    const struct cfi_section *section = &check->section;
    struct cfi_record record;
    struct fault fault;
    for (*end = 0; *end < section->bytes.size; *end = record.end) {
        if (!cfi_read_record(section, *end, &record, &fault)) {
            report(check, &fault);
            break;
        }
        /* Without section headers, only the terminator says where the table ends. */
        if (record.kind == CFI_TERMINATOR && check->part->size == 0)
            break;
        if (record.kind != CFI_CIE)
            continue;
        struct cie cie;
        bool is_valid = cfi_read_cie(section, &record, &cie, &fault) &&
                        cfi_validate_cie(check->object->arch, section, &cie, &fault);
        if (!is_valid)
            report(check, &fault);
        if (!vector_push(&check->cies, (struct known_cie){record.offset, is_valid}))
            return false;
    }
    return true;
}

static bool lies_in_code(const struct object *object, uint64_t start, uint64_t size)
{
    const struct part *code = object_code_around(object, start);
    return code && size <= code->size - (start - code->address);
}

/* A linker leaves the entry of a function that it has dropped at or near 0, or at -1. */
static bool is_of_dropped_code(const struct table_check *check, const struct fde *fde)
{
    const struct object *object = check->object;
    bool is_below = object->code.count == 0 || fde->start < object->code.items[0].address;
    struct fde_pointers pointers;
    struct fault fault;
    if (!check->section.is_debug_frame)
        return fde->start == 0 || (cfi_read_pointers(&check->section, fde, &pointers, &fault) &&
                                   pointers.start.value == 0);
    return object->file.header.e_type != ET_REL &&
           (is_below || address_wrap(check->section.address_size, fde->start + 2) < 2);
}

static struct entry check_fde(const struct table_check *check, const struct cfi_record *record,
                              struct fde *fde)
{
    const struct entry broken = {.offset = record->offset, .is_broken = true};
    size_t count = vector_upper_bound(&check->cies, offset, record->cie);
    if (count == 0 || check->cies.items[count - 1].offset != record->cie) {
        object_fault(check->object, check->part, record->offset,
                     "the FDE's CIE pointer does not point at a CIE");
        return broken;
    }
    struct fault fault;
    if (!check->cies.items[count - 1].is_valid)
        return broken;
    if (!cfi_read_fde(&check->section, record, fde, &fault)) {
        report(check, &fault);
        return broken;
    }
    if (fde->size == 0 || is_of_dropped_code(check, fde))
        return (struct entry){.start = fde->start, .offset = record->offset};
    if (!lies_in_code(check->object, fde->start, fde->size)) {
        object_fault(check->object, check->part, record->offset,
                     "the FDE's range, 0x%" PRIx64 " bytes at 0x%" PRIx64 ", is not all code",
                     fde->size, fde->start);
        return broken;
    }
    if (!cfi_validate_fde(check->object->arch, &check->section, fde, &fault))
        report(check, &fault);
    return (struct entry){fde->start, fde->size, record->offset, false};
}

static bool check_fdes(struct table_check *check, uint64_t end)
{
    struct cfi_record record;
    struct fault fault;
    struct fde fde = {0};
    const struct object *object = check->object;
    bool is_read_in_order = !check->section.is_debug_frame && !object->has_header &&
                            object->file.header.e_type != ET_REL;
    uint64_t terminator = FW_NO_OFFSET;
    for (uint64_t at = 0; at < end && cfi_read_record(&check->section, at, &record, &fault);
         at = record.end) {
        terminator = record.kind == CFI_TERMINATOR ? MIN(terminator, at) : terminator;
        if (record.kind != CFI_FDE)
            continue;
        if (is_read_in_order && terminator < at) {
            object_fault(check->object, check->part, terminator,
                         "a terminator hides the FDEs after it, since there is no .eh_frame_hdr");
            is_read_in_order = false;
        }
        struct entry entry = check_fde(check, &record, &fde);
        check->object->totals->entries++;
        if (!vector_push(check->entries, entry) ||
            !range_map_add(&check->object->covered, entry.start, entry.start + entry.size, 0))
            return false;
    }
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return THREE_WAY(a->start, b->start) ?: THREE_WAY(a->offset, b->offset);
}

static int compare_offsets(const void *left, const void *right)
{
    return THREE_WAY(((const struct entry *)left)->offset, ((const struct entry *)right)->offset);
}

/* Entries with the very same range are those of functions that the linker has folded into one. */
static void check_overlaps(const struct table_check *check)
{
    vector_sort(check->entries, compare_starts);
    const struct entry *before = NULL;
    for (size_t i = 0; i < check->entries->count; i++) {
        const struct entry *entry = &check->entries->items[i];
        if (entry->size == 0)
            continue;
        if (before && entry->start - before->start < before->size &&
            (entry->start != before->start || entry->size != before->size))
            object_fault(check->object, check->part, before->offset,
                         "the FDE's range overlaps that of the FDE at +0x%" PRIx32, entry->offset);
        if (!before || entry->start - before->start + entry->size > before->size)
            before = entry;
    }
    vector_sort(check->entries, compare_offsets);
}

bool check_records(struct object *object, const struct part *table, bool is_debug_frame,
                   entry_vector *entries)
{
    struct table_check check = {.object = object,
                                .part = table,
                                .section = {.bytes = table->bytes,
                                            .address = is_debug_frame ? 0 : table->address,
                                            .address_size = object_address_size(object),
                                            .is_debug_frame = is_debug_frame},
                                .entries = entries};
    uint64_t end;
    bool has_memory = check_cies(&check, &end) && check_fdes(&check, end);
    check_overlaps(&check);
    vector_deinit(&check.cies);
    return has_memory;
}
