#include "tables/write.h"

#include "arch/native.h"
#include "tables/expression.h"
#include "tables/instruction.h"

enum { CIE_VERSION = 1, RECORD_ALIGNMENT = 4 };

void cfi_write_advance(struct writer *out, uint32_t distance)
{
    if (distance > UINT16_MAX) {
        write_u8(out, DW_CFA_advance_loc4);
        write_u32(out, distance);
    } else if (distance > DW_CFA_OPERAND_MASK) {
        write_u8(out, DW_CFA_advance_loc2);
        write_u16(out, (uint16_t)distance);
    } else if (distance > 0) {
        write_u8(out, (uint8_t)(DW_CFA_advance_loc | distance));
    }
}

static void write_save(struct writer *out, unsigned column, int32_t offset)
{
    int64_t factored = (int64_t)offset / WRITTEN_DATA_ALIGNMENT;
    if (factored >= 0 && column <= DW_CFA_OPERAND_MASK) {
        write_u8(out, (uint8_t)(DW_CFA_offset | column));
        write_uleb(out, (uint64_t)factored);
    } else {
        write_u8(out, DW_CFA_offset_extended_sf);
        write_uleb(out, column);
        write_sleb(out, factored);
    }
}

static void write_restore(struct writer *out, unsigned column)
{
    bool is_embedded = column <= DW_CFA_OPERAND_MASK;
    write_u8(out, is_embedded ? (uint8_t)(DW_CFA_restore | column) : DW_CFA_restore_extended);
    if (!is_embedded)
        write_uleb(out, column);
}

static void write_cfa(struct writer *out, const struct row *from, const struct row *to)
{
    bool keeps_register = from->cfa_kind == CFA_REGISTER && from->cfa_register == to->cfa_register;
    if (keeps_register && from->cfa_offset == to->cfa_offset)
        return;
    write_u8(out, keeps_register ? DW_CFA_def_cfa_offset : DW_CFA_def_cfa);
    if (!keeps_register)
        write_uleb(out, to->cfa_register);
    write_uleb(out, (uint64_t)to->cfa_offset);
}

void cfi_write_change(struct writer *out, const struct row *from, const struct row *to)
{
    write_cfa(out, from, to);
    for (register_set left = from->described | to->described; left; left &= left - 1) {
        unsigned column = (unsigned)__builtin_ctz(left);
        unsigned number =
            column + (column < NATIVE_ARCH->vector_count ? NATIVE_ARCH->first_vector : 0);
        if (!(to->described & REGISTER_BIT(column)))
            write_restore(out, number);
        else if (!(from->described & REGISTER_BIT(column)) ||
                 from->operand[column] != to->operand[column])
            write_save(out, number, to->operand[column]);
    }
}

static bool has_encoded_address(const struct cfi_section *section, const struct cfi_instruction *in)
{
    bool saves_by_expression = in->action == CFI_SAVE &&
                               (in->kind == SAVED_AT_EXPRESSION || in->kind == SAVED_IS_EXPRESSION);
    if (!saves_by_expression && in->action != CFI_SET_CFA_EXPRESSION)
        return false;
    struct reader reader = expression_open(section, (uint32_t)in->operand);
    struct expression_op op;
    while (reader_left(&reader) > 0 && reader.data[reader.offset] != DW_OP_GNU_encoded_addr &&
           expression_decode(section, &reader, &op)) {
    }
    return reader_left(&reader) > 0;
}

bool cfi_copy_program(struct writer *out, const struct cfi_section *section, const struct fde *fde,
                      uint32_t start, uint32_t end, struct fault *fault)
{
    struct reader reader = reader_between(section->bytes, start, end);
    uint64_t location = fde->start;
    while (reader_left(&reader) > 0) {
        size_t at = reader.offset;
        struct cfi_instruction in = cfi_decode(section, fde, &reader);
        if (in.action == CFI_ADVANCE || in.action == CFI_SET_LOCATION) {
            uint64_t distance = in.action == CFI_ADVANCE ? in.operand : in.operand - location;
            cfi_write_advance(out, (uint32_t)distance);
            location += distance;
        } else if (has_encoded_address(section, &in)) {
            return fault_at(fault, at, "DW_OP_GNU_encoded_addr is not supported");
        } else if (reader.data[at] != DW_CFA_nop) {
            write_bytes(out, reader.data + at, reader.offset - at);
        }
    }
    return true;
}

struct cfi_entry cfi_entry_of(const struct cfi_section *section, const struct fde *fde)
{
    const struct cie *cie = &fde->cie;
    const uint8_t *data = section->bytes.data;
    return (struct cfi_entry){.start = fde->start,
                              .size = fde->size,
                              .data_alignment = cie->data_alignment,
                              .initial_program = {data + cie->program, cie->end - cie->program},
                              .program = {data + fde->program, fde->end - fde->program},
                              .return_column = cie->return_column,
                              .is_signal_frame = cie->is_signal_frame,
                              .has_key_b = cie->has_key_b};
}

static void end_record(struct writer *out, size_t begin, struct bytes program)
{
    write_bytes(out, program.data, program.size);
    for (size_t left = (begin - out->size) % RECORD_ALIGNMENT; left > 0; left--)
        write_u8(out, DW_CFA_nop);
    write_length_end(out, begin);
}

static void write_cie(const struct cfi_writer *writer, const struct cfi_entry *entry)
{
    struct writer *out = writer->out;
    size_t begin = write_length_begin(out);
    write_u32(out, 0);
    write_u8(out, CIE_VERSION);
    if (entry->personality)
        write_text(out, "zPLR");
    else
        write_text(out, "zR");
    if (entry->is_signal_frame)
        write_u8(out, 'S');
    if (entry->has_key_b)
        write_u8(out, 'B');
    write_u8(out, 0);
    write_uleb(out, 1);
    write_sleb(out, entry->data_alignment);
    write_u8(out, entry->return_column);
    write_uleb(out, entry->personality ? 3 + sizeof(uintptr_t) : 1);
    if (entry->personality) {
        write_u8(out, DW_EH_PE_absptr | entry->personality_form);
        write_address(out, (uintptr_t)entry->personality);
        write_u8(out, DW_EH_PE_absptr | entry->lsda_form);
    }
    write_u8(out, writer->is_relative ? DW_EH_PE_pcrel | DW_EH_PE_sdata4 : DW_EH_PE_absptr);
    end_record(out, begin, entry->initial_program);
}

static void share_or_write_cie(struct cfi_writer *writer, const struct cfi_entry *entry)
{
    struct writer *out = writer->out;
    size_t cie = out->size;
    write_cie(writer, entry);
    if (!out->failed && out->size - cie == writer->cie_size &&
        memcmp(out->data + writer->cie, out->data + cie, writer->cie_size) == 0) {
        out->size = cie;
    } else {
        writer->cie = cie;
        writer->cie_size = out->size - cie;
    }
}

size_t cfi_write_entry(struct cfi_writer *writer, const struct cfi_entry *entry)
{
    struct writer *out = writer->out;
    share_or_write_cie(writer, entry);
    size_t fde = out->size;
    size_t begin = write_length_begin(out);
    write_u32(out, (uint32_t)(begin - writer->cie));
    if (writer->is_relative) {
        write_u32(out, (uint32_t)(entry->start - out->size));
        write_u32(out, (uint32_t)entry->size);
    } else {
        write_address(out, (uintptr_t)entry->start);
        write_address(out, (uintptr_t)entry->size);
    }
    write_uleb(out, entry->personality ? sizeof(uintptr_t) : 0);
    if (entry->personality)
        write_address(out, (uintptr_t)entry->lsda -
                               (entry->lsda_form == DW_EH_PE_pcrel ? out->size : 0));
    end_record(out, begin, entry->program);
    return fde;
}
