#include "tables/search.h"

#include "base/memory.h"

enum { EH_FRAME_HDR_VERSION = 1, MAX_EMPTY_FDES = 64 };

/* 0 for the encodings that a binary search cannot use. */
static uint8_t index_field_size(uint8_t encoding, uint8_t address_size)
{
    static const uint8_t sizes[] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    unsigned base = encoding & ~DW_EH_PE_FORMAT_MASK;
    unsigned size_code = encoding & DW_EH_PE_FORMAT_MASK & ~DW_EH_PE_signed;
    if (base != DW_EH_PE_datarel && base != DW_EH_PE_absptr)
        return 0;
    return size_code == DW_EH_PE_absptr ? address_size : sizes[size_code];
}

bool eh_frame_hdr_parse(const struct cfi_section *hdr, struct eh_frame_hdr *parsed,
                        struct fault *fault)
{
    struct reader reader = reader_of(hdr->bytes);
    if (read_u8(&reader) != EH_FRAME_HDR_VERSION)
        return fault_at(fault, 0, "unknown .eh_frame_hdr version");
    uint8_t encodings[3]; /* of the pointer to .eh_frame, of the count, and of the index */
    for (unsigned i = 0; i < COUNT_OF(encodings); i++) {
        encodings[i] = read_u8(&reader);
        bool valid = cfi_encoding_is_valid(encodings[i]) && !(encodings[i] & DW_EH_PE_indirect);
        if (!valid && (i == 0 || encodings[i] != DW_EH_PE_omit))
            return fault_at(fault, 1 + i, "invalid pointer encoding");
    }
    *parsed = (struct eh_frame_hdr){0};
    parsed->eh_frame_address = cfi_read_pointer(hdr, &reader, encodings[0], hdr->address_size, 0);

    bool has_index = encodings[1] != DW_EH_PE_omit && encodings[2] != DW_EH_PE_omit;
    size_t count_offset = reader.offset;
    uint8_t plain_number = (encodings[1] & DW_EH_PE_FORMAT_MASK) | DW_EH_PE_funcrel;
    uint64_t count = has_index ? cfi_read_pointer(hdr, &reader, plain_number, 8, 0) : 0;
    if (reader.failed)
        return fault_at(fault, 0, "the section ends inside its header");
    uint8_t field_size = has_index ? index_field_size(encodings[2], hdr->address_size) : 0;
    if (field_size == 0)
        return true;
    if (count > reader_left(&reader) >> __builtin_ctz(2U * field_size))
        return fault_at(fault, count_offset, "the search table runs past the end of the section");

    uint64_t base = (encodings[2] & DW_EH_PE_BASE_MASK) ? hdr->address : hdr->bias;
    parsed->index_offset = reader.offset;
    parsed->index = (struct fde_index){
        hdr->bytes.data + reader.offset, (size_t)count, base, base, encodings[2], field_size};
    return true;
}

static ALWAYS_INLINE int64_t sdata4_at(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static ALWAYS_INLINE uint64_t index_field(const struct fde_index *index, size_t number)
{
    struct reader reader = reader_of((struct bytes){index->pairs + number * index->field_size, 8});
    bool is_signed = index->encoding & DW_EH_PE_signed;
    if (index->field_size == 4)
        return is_signed ? (uint64_t)(int32_t)read_u32(&reader) : read_u32(&reader);
    if (index->field_size == 2)
        return is_signed ? (uint64_t)(int16_t)read_u16(&reader) : read_u16(&reader);
    return read_u64(&reader);
}

uint64_t fde_index_start(const struct fde_index *index, size_t position)
{
    return index->start_base + index_field(index, 2 * position);
}

uint64_t fde_index_address(const struct fde_index *index, size_t position)
{
    return index->fde_base + index_field(index, 2 * position + 1);
}

/* The last position that starts at or before `address`, or 0. Without a branch there is no
 * misprediction at each level, and with four parts a level the chain of loads is half as long. */
static size_t index_search(const struct fde_index *index, uint64_t address)
{
    size_t count = index->count;
    if (LIKELY((index->encoding & DW_EH_PE_FORMAT_MASK) == DW_EH_PE_sdata4)) {
        const size_t pair_size = 8;
        const uint8_t *low = index->pairs;
        int64_t wanted = (int64_t)(address - index->start_base);
        for (size_t quarter; (quarter = count / 4) > 0; count -= 3 * quarter) {
            size_t step = quarter * pair_size;
            low += step * (size_t)((sdata4_at(low + step) <= wanted) +
                                   (sdata4_at(low + 2 * step) <= wanted) +
                                   (sdata4_at(low + 3 * step) <= wanted));
        }
        for (const uint8_t *first = low; --count > 0;)
            low += pair_size * (sdata4_at(first + count * pair_size) <= wanted);
        return (size_t)(low - index->pairs) / pair_size;
    }
    size_t low = 0;
    for (size_t half; (half = count / 2) > 0; count -= half)
        low = fde_index_start(index, low + half) <= address ? low + half : low;
    return low;
}

static enum fde_search find_indexed(const struct unwind_table *table, uint64_t address,
                                    struct fde *fde)
{
    const struct fde_index *index = &table->index;
    if (index->count == 0)
        return FDE_ABSENT;
    size_t position = index_search(index, address);

    /* A function that is only `unreachable` has an empty FDE at the address of the next. */
    for (unsigned i = 0; i < MAX_EMPTY_FDES; i++) {
        uint64_t offset = fde_index_address(index, position) - table->section.address;
        __builtin_prefetch(
            pointer_at((uintptr_t)table->section.bytes.data + offset + 48)); /* its program */
        if (!cfi_read_fde_at(&table->section, offset, fde))
            return FDE_CORRUPT;
        if (fde_covers(fde, address))
            return FDE_FOUND;
        if (fde->size > 0 || position-- == 0)
            break;
    }
    return FDE_ABSENT;
}

enum fde_search unwind_table_find(const struct unwind_table *table, uint64_t address,
                                  struct fde *fde)
{
    if (table->index.pairs)
        return find_indexed(table, address, fde);
    struct fault fault;
    for (uint64_t offset = 0; cfi_next_fde(&table->section, &offset, fde, &fault);) {
        if (fde_covers(fde, address))
            return FDE_FOUND;
    }
    return fault.cause ? FDE_CORRUPT : FDE_ABSENT;
}
