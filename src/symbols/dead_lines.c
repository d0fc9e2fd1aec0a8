#include "symbols/dead_lines.h"

#include <dwarf.h>

#include "base/reader.h"

struct line_program {
    struct reader opcodes;
    struct bytes operand_counts; /* of the standard opcodes, from the first */
};

static struct line_program open_program(struct bytes section, uint64_t offset)
{
    struct reader reader = reader_between(section, offset, section.size);
    uint64_t length = read_u32(&reader);
    unsigned offset_size = length == DWARF3_LENGTH_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    if (offset_size == sizeof(uint64_t))
        length = read_u64(&reader);
    struct reader unit = reader_of(read_bytes(&reader, length));
    unsigned version = read_u16(&unit);
    reader_skip(&unit, version >= 5 ? 2 : 0); /* address_size and segment_selector_size */
    struct reader header = reader_of(read_bytes(&unit, read_word(&unit, offset_size)));
    reader_skip(&header, version >= 4 ? 5 : 4); /* from minimum_instruction_length to line_range */
    uint8_t opcode_base = read_u8(&header);
    struct bytes operand_counts = read_bytes(&header, (uint64_t)opcode_base - 1);
    if (header.failed)
        reader_fail(&unit);
    return (struct line_program){unit, operand_counts};
}

/* The opcode and the operands of the next extended instruction; empty at the program's end. */
static struct bytes next_extended(struct line_program *program)
{
    struct reader *reader = &program->opcodes;
    while (!reader->failed && reader_left(reader) > 0) {
        uint8_t opcode = read_u8(reader);
        if (opcode == 0)
            return read_bytes(reader, read_uleb(reader));
        if (opcode > program->operand_counts.size)
            continue;
        if (opcode == DW_LNS_fixed_advance_pc) {
            read_u16(reader);
            continue;
        }
        for (unsigned i = 0; i < program->operand_counts.data[opcode - 1]; i++)
            read_uleb(reader);
    }
    return (struct bytes){0};
}

void dead_lines_move(uint8_t *section, size_t size, uint64_t offset, struct code_extent code)
{
    struct line_program program = open_program((struct bytes){section, size}, offset);
    enum { UNKNOWN, LIVE, DEAD } sequence = UNKNOWN;
    for (struct bytes instruction; (instruction = next_extended(&program)).size > 0;) {
        if (instruction.data[0] == DW_LNE_end_sequence)
            sequence = UNKNOWN;
        size_t address_size = instruction.size - 1;
        if (instruction.data[0] != DW_LNE_set_address || address_size > sizeof(uint64_t))
            continue;
        uint8_t *operand = section + (instruction.data + 1 - section);
        uint64_t address = 0;
        memcpy(&address, operand, address_size);
        if (sequence == UNKNOWN)
            sequence = address < code.start ? DEAD : LIVE;
        if (sequence == DEAD)
            memcpy(operand, &code.end, address_size);
    }
}
