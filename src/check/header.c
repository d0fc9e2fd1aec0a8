/* .eh_frame_hdr: the sorted index by which unwinders find an FDE. */
#include <inttypes.h>

#include "check/object.h"
#include "tables/search.h"

enum { POINTER_OFFSET = 4 };

/* NULL, or what is wrong with the index's entry. */
static const char *check_pair(const struct fde_index *index, size_t position,
                              const struct part *table, const entry_vector *entries,
                              uint8_t address_size)
{
    uint64_t start = address_wrap(address_size, fde_index_start(index, position));
    uint64_t offset =
        address_wrap(address_size, fde_index_address(index, position) - table->address);
    size_t count = vector_upper_bound(entries, offset, offset);
    const struct entry *entry = count > 0 ? &entries->items[count - 1] : NULL;
    if (!entry || entry->offset != offset)
        return "an entry of the search table does not point at an FDE";
    if (!entry->is_broken && entry->start != start)
        return "an entry of the search table and its FDE have different start addresses";
    if (position > 0 &&
        (int64_t)(fde_index_start(index, position) - fde_index_start(index, position - 1)) < 0)
        return "the search table is not sorted";
    return NULL;
}

static bool check_index(struct object *object, const struct part *header,
                        const struct eh_frame_hdr *parsed, const struct part *table,
                        const entry_vector *entries)
{
    const struct fde_index *index = &parsed->index;
    uint8_t address_size = object_address_size(object);
    size_t faults = object->totals->faults;
    struct interner starts = {0};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < index->count; i++) {
        const char *cause = check_pair(index, i, table, entries, address_size);
        if (cause)
            object_fault(object, header, parsed->index_offset + 2 * i * index->field_size, "%s",
                         cause);
        uint64_t start = address_wrap(address_size, fde_index_start(index, i));
        has_memory = interner_add(&starts, KEY_OF(start)) != NO_INDEX;
    }
    bool is_sound = has_memory && object->totals->faults == faults;
    for (size_t i = 0; is_sound && i < entries->count; i++) {
        const struct entry *entry = &entries->items[i];
        if (entry->size > 0 && interner_find(&starts, KEY_OF(entry->start)) == NO_INDEX)
            object_fault(object, table, entry->offset, "the FDE is missing from the search table");
    }
    interner_deinit(&starts);
    return has_memory;
}

bool check_header(struct object *object, const struct part *header, const struct part *table,
                  const entry_vector *entries)
{
    struct cfi_section section = object_header_section(object, header);
    struct eh_frame_hdr parsed;
    struct fault fault;
    if (!eh_frame_hdr_parse(&section, &parsed, &fault)) {
        object_fault(object, header, fault.offset, "%s", fault.cause);
        return true;
    }
    /* Where the linker was given no table, it still writes a header. */
    if (!table->name && parsed.index.count == 0)
        return true;
    if (!table->name || parsed.eh_frame_address != table->address) {
        object_fault(object, header, POINTER_OFFSET,
                     "0x%" PRIx64 " is not the address of .eh_frame", parsed.eh_frame_address);
        return true;
    }
    return !parsed.index.pairs || check_index(object, header, &parsed, table, entries);
}
