#include "tables/cfi.h"

#include "arch/arch.h"

static const uint32_t extended_length = 0xffffffff;

bool cfi_encoding_is_valid(uint8_t encoding)
{
    unsigned size_code = encoding & DW_EH_PE_FORMAT_MASK & ~DW_EH_PE_signed;
    return size_code <= DW_EH_PE_udata8 && (encoding & DW_EH_PE_BASE_MASK) <= DW_EH_PE_aligned;
}

static ALWAYS_INLINE uint64_t read_encoded_number(struct reader *reader, uint8_t encoding,
                                                  unsigned address_size)
{
    /* The usual two come first, so that a first walk does not fault in a jump table. */
    unsigned format = encoding & DW_EH_PE_FORMAT_MASK;
    if (LIKELY((format & ~DW_EH_PE_signed) == DW_EH_PE_udata4))
        return format == DW_EH_PE_sdata4 ? (uint64_t)(int32_t)read_u32(reader) : read_u32(reader);
    switch (format) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_signed:
        return read_word(reader, address_size);
    case DW_EH_PE_uleb128:
        return read_uleb(reader);
    case DW_EH_PE_sleb128:
        return (uint64_t)read_sleb(reader);
    case DW_EH_PE_udata2:
        return read_u16(reader);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)read_u16(reader);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return read_u64(reader);
    default:
        reader_fail(reader);
        return 0;
    }
}

uint64_t cfi_read_pointer(const struct cfi_section *section, struct reader *reader,
                          uint8_t encoding, unsigned address_size, uint64_t function)
{
    uint64_t here = section->address + reader->offset;
    uint64_t base = section->bias;
    switch (encoding & DW_EH_PE_BASE_MASK) {
    case DW_EH_PE_pcrel:
        base = here;
        break;
    case DW_EH_PE_absptr:
    case DW_EH_PE_textrel: /* no supported ABI has a text base, so it is zero, as in libgcc */
        break;
    case DW_EH_PE_datarel:
        base = section->data_base ? section->data_base : base;
        break;
    case DW_EH_PE_funcrel:
        base = function;
        break;
    case DW_EH_PE_aligned:
        reader_skip(reader, -here & (address_size - 1));
        break;
    default:
        reader_fail(reader);
    }
    return address_wrap(address_size, base + read_encoded_number(reader, encoding, address_size));
}

bool cfi_read_record(const struct cfi_section *section, uint64_t offset, struct cfi_record *record,
                     struct fault *fault)
{
    size_t size = MIN(section->bytes.size, MAX_CFI_SECTION_SIZE);
    struct reader reader = reader_between(section->bytes, offset, size);
    uint64_t length = read_u32(&reader);
    bool is_extended = length == extended_length;
    if (UNLIKELY(is_extended))
        length = read_u64(&reader);
    if (reader.failed)
        return fault_at(fault, offset, "the section ends inside a record's length");
    if (length > reader_left(&reader))
        return fault_at(fault, offset, "the record's length runs past the end of the section");

    reader.end = reader.offset + (size_t)length;
    *record = (struct cfi_record){.offset = (uint32_t)offset, .end = (uint32_t)reader.end};
    if (length == 0)
        return true;

    /* The id has four bytes in .eh_frame, whatever the form of the length. */
    size_t id_offset = reader.offset;
    bool has_long_id = is_extended && section->is_debug_frame;
    uint64_t id = has_long_id ? read_u64(&reader) : read_u32(&reader);
    if (reader.failed)
        return fault_at(fault, offset, "the record is too short to be a CIE or an FDE");
    record->body = (uint32_t)reader.offset;

    uint64_t cie_id = !section->is_debug_frame ? 0 : has_long_id ? UINT64_MAX : UINT32_MAX;
    record->kind = id == cie_id ? CFI_CIE : CFI_FDE;
    uint64_t cie = section->is_debug_frame ? id : id_offset - (uint64_t)(int32_t)id;
    record->cie = cie < size ? (uint32_t)cie : UINT32_MAX;
    return true;
}

/* Reads the data of a "z" augmentation. Letters after an unknown one cannot be placed, and are
 * skipped, as the format intends. */
static bool read_augmentation(const struct cfi_section *section, struct reader *reader,
                              const char *letters, struct cie *cie, struct fault *fault)
{
    uint64_t size = read_uleb(reader);
    struct reader data = *reader;
    if (!reader_skip(reader, size))
        return fault_at(fault, data.offset, "the augmentation data runs past the end of the CIE");
    data.end = reader->offset;
    cie->has_augmentation_data = true;

    for (; *letters; letters++) {
        /* AArch64 has B for its second signing key, and G for a tagged stack. */
        if (*letters == 'S' || *letters == 'B' || *letters == 'G') {
            cie->is_signal_frame |= *letters == 'S';
            cie->has_key_b |= *letters == 'B';
            continue;
        }
        if (*letters != 'R' && *letters != 'L' && *letters != 'P')
            break;
        size_t at = data.offset;
        uint8_t encoding = read_u8(&data);
        if (*letters == 'R' ? !cfi_encoding_is_valid(encoding) || (encoding & DW_EH_PE_indirect)
                            : !cfi_encoding_is_valid(encoding) && encoding != DW_EH_PE_omit)
            return fault_at(fault, at, "invalid pointer encoding");
        if (*letters == 'R') {
            cie->address_encoding = encoding;
        } else if (*letters == 'L') {
            cie->lsda_encoding = encoding;
        } else if (encoding != DW_EH_PE_omit) {
            cie->personality = (uint32_t)at;
            cfi_read_pointer(section, &data, encoding, cie->address_size, 0);
        }
        if (data.failed)
            return fault_at(fault, at, "the augmentation data is shorter than its letters need");
    }
    return true;
}

bool cfi_read_cie(const struct cfi_section *section, const struct cfi_record *record,
                  struct cie *cie, struct fault *fault)
{
    struct reader reader = reader_between(section->bytes, record->body, record->end);
    *cie = (struct cie){.offset = record->offset,
                        .address_size = section->address_size,
                        .address_encoding = DW_EH_PE_absptr,
                        .lsda_encoding = DW_EH_PE_omit};
    uint8_t version = read_u8(&reader);
    if (version != 1 && version != 3 && version != 4)
        return fault_at(fault, record->body, "unknown CIE version");

    const char *augmentation = read_string(&reader);
    if (augmentation[0] == 'e' && augmentation[1] == 'h') { /* gcc 2's exception table pointer */
        reader_skip(&reader, cie->address_size);
        augmentation += 2;
    }
    if (version == 4) {
        cie->address_size = read_u8(&reader);
        if ((cie->address_size != 4 && cie->address_size != 8) || read_u8(&reader) != 0)
            return fault_at(fault, record->offset, "unsupported address or segment size in CIE");
    }
    cie->code_alignment = read_uleb(&reader);
    cie->data_alignment = read_sleb(&reader);
    size_t column_offset = reader.offset;
    uint64_t return_column = version == 1 ? read_u8(&reader) : read_uleb(&reader);
    if (return_column >= FW_REGISTER_COUNT)
        return fault_at(fault, column_offset, "the return address column is no general register");
    cie->return_column = (uint8_t)return_column;

    if (augmentation[0] == 'z') {
        if (!read_augmentation(section, &reader, augmentation + 1, cie, fault))
            return false;
    } else if (augmentation[0] == 'S' && augmentation[1] == 0) { /* gas, in .debug_frame */
        cie->is_signal_frame = true;
    } else if (augmentation[0] != 0) {
        return fault_at(fault, record->body + 1, "unknown CIE augmentation");
    }
    if (reader.failed)
        return fault_at(fault, record->offset, "the CIE ends inside its header");
    cie->program = (uint32_t)reader.offset;
    cie->end = record->end;
    return true;
}

static NOINLINE bool load_cie_of(const struct cfi_section *section, const struct cfi_record *record,
                                 struct cie *cie, struct fault *fault)
{
    struct cfi_record cie_record;
    if (!cfi_read_record(section, record->cie, &cie_record, fault) || cie_record.kind != CFI_CIE)
        return fault_at(fault, record->offset, "the FDE's CIE pointer does not point at a CIE");
    return cfi_read_cie(section, &cie_record, cie, fault);
}

bool cfi_read_fde(const struct cfi_section *section, const struct cfi_record *record,
                  struct fde *fde, struct fault *fault)
{
    if (record->kind != CFI_FDE)
        return fault_at(fault, record->offset, "the record is no FDE");
    const struct cie *cie = &fde->cie;
    if ((cie->end == 0 || cie->offset != record->cie) &&
        !load_cie_of(section, record, &fde->cie, fault))
        return false;

    struct reader reader = reader_between(section->bytes, record->body, record->end);
    if (LIKELY(cie->address_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4))) {
        uint64_t distance = read_encoded_number(&reader, DW_EH_PE_sdata4, 0);
        fde->start = address_wrap(cie->address_size, section->address + record->body + distance);
        fde->size = read_encoded_number(&reader, DW_EH_PE_sdata4, 0);
    } else {
        fde->start =
            cfi_read_pointer(section, &reader, cie->address_encoding, cie->address_size, 0);
        fde->size = read_encoded_number(&reader, cie->address_encoding, cie->address_size);
    }
    if (cie->has_augmentation_data)
        reader_skip(&reader, read_uleb(&reader));
    if (reader.failed)
        return fault_at(fault, record->offset, "the FDE ends inside its header");
    if ((int64_t)fde->size < 0)
        return fault_at(fault, record->offset, "the FDE's address range is negative");
    fde->offset = record->offset;
    fde->program = (uint32_t)reader.offset;
    fde->end = record->end;
    return true;
}

__attribute__((flatten)) bool cfi_read_fde_at(const struct cfi_section *section, uint64_t offset,
                                              struct fde *fde)
{
    struct cfi_record record;
    struct fault fault;
    return cfi_read_record(section, offset, &record, &fault) &&
           cfi_read_fde(section, &record, fde, &fault);
}

/* A field of zeroes is a null pointer, whatever it is relative to. */
static struct cfi_pointer read_pointer_field(const struct cfi_section *section,
                                             const struct fde *fde, struct reader *reader,
                                             uint8_t encoding)
{
    struct reader number = *reader;
    size_t offset = reader->offset;
    uint64_t value = cfi_read_pointer(section, reader, encoding, fde->cie.address_size, fde->start);
    bool is_null = read_encoded_number(&number, encoding, fde->cie.address_size) == 0;
    return (struct cfi_pointer){is_null ? 0 : value, (uint32_t)offset,
                                (uint8_t)(reader->offset - offset), encoding};
}

bool cfi_read_pointers(const struct cfi_section *section, const struct fde *fde,
                       struct fde_pointers *pointers, struct fault *fault)
{
    const struct cie *cie = &fde->cie;
    struct cfi_record record;
    *pointers = (struct fde_pointers){0};
    if (!cfi_read_record(section, fde->offset, &record, fault))
        return false;
    if (cie->personality != 0) {
        struct reader data = reader_between(section->bytes, cie->personality, cie->program);
        uint8_t encoding = read_u8(&data);
        pointers->personality = read_pointer_field(section, fde, &data, encoding);
    }
    struct reader reader = reader_between(section->bytes, record.body, fde->program);
    pointers->start = read_pointer_field(section, fde, &reader, cie->address_encoding);
    read_encoded_number(&reader, cie->address_encoding, cie->address_size);
    if (cie->lsda_encoding != DW_EH_PE_omit && read_uleb(&reader) > 0)
        pointers->lsda = read_pointer_field(section, fde, &reader, cie->lsda_encoding);
    return !reader.failed ||
           fault_at(fault, fde->offset, "the FDE's augmentation data is too short for its LSDA");
}

bool cfi_next_fde(const struct cfi_section *section, uint64_t *offset, struct fde *fde,
                  struct fault *fault)
{
    while (*offset < section->bytes.size) {
        struct cfi_record record;
        if (!cfi_read_record(section, *offset, &record, fault))
            return false;
        /* In .debug_frame, which has a size instead of a terminator, a zero length is padding. */
        if (record.kind == CFI_TERMINATOR && !section->is_debug_frame)
            break;
        *offset = record.end;
        if (record.kind == CFI_FDE)
            return cfi_read_fde(section, &record, fde, fault);
    }
    return fault_at(fault, *offset, NULL);
}
