#include "profgen/dwarf/line_table.h"

#include <dwarf.h>

struct program {
    struct reader reader;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct bytes operand_counts;

    struct line_table *table;
    uint64_t lowest, address;
    uint32_t line, discriminator;
    struct line_sequence sequence;
};

static bool read_header(struct program *program)
{
    struct reader *reader = &program->reader;
    uint8_t offset_size = dwarf_enter(reader);
    uint16_t version = read_u16(reader);
    if (version >= 5)
        reader_skip(reader, 2); /* the sizes of an address and a segment */
    uint64_t length = read_word(reader, offset_size);
    struct reader header = *reader;
    reader_skip(reader, length);
    program->instruction_size = read_u8(&header);
    reader_skip(&header, version >= 4 ? 2 : 1); /* operations in an instruction, default_is_stmt */
    program->line_base = (int8_t)read_u8(&header);
    program->line_range = read_u8(&header);
    program->opcode_base = read_u8(&header);
    program->operand_counts = read_bytes(&header, program->opcode_base - 1u);
    return !reader->failed && !header.failed && program->line_range != 0;
}

/* Of several rows for one address the last counts, and one that changes nothing is left out. */
static ALWAYS_INLINE void add_row(struct program *program)
{
    struct line_table *table = program->table;
    bool is_first = table->rows.count <= program->sequence.first_row;
    if (is_first)
        program->sequence.start = program->address;
    struct line_row row = {(uint32_t)(program->address - program->sequence.start), program->line,
                           program->discriminator};
    struct line_row last = is_first ? row : LAST(&table->rows);
    if (!is_first && last.offset == row.offset)
        LAST(&table->rows) = row;
    else if (is_first || last.line != row.line || last.discriminator != row.discriminator)
        PUSH(&table->rows, row);
    program->discriminator = 0;
}

static void end_sequence(struct program *program)
{
    struct line_table *table = program->table;
    struct line_sequence *sequence = &program->sequence;
    sequence->end = program->address;
    sequence->row_count = table->rows.count - sequence->first_row;
    if (sequence->row_count > 0 && sequence->start >= program->lowest &&
        sequence->start < sequence->end)
        PUSH(&table->sequences, *sequence);
    else
        table->rows.count = sequence->first_row;
    *sequence = (struct line_sequence){.first_row = table->rows.count};
    program->address = program->discriminator = 0;
    program->line = 1;
}

static void run_extended(struct program *program)
{
    struct reader operands = reader_of(read_bytes(&program->reader, read_uleb(&program->reader)));
    switch (read_u8(&operands)) {
    case DW_LNE_end_sequence:
        end_sequence(program);
        break;
    case DW_LNE_set_address:
        program->address = read_u64(&operands);
        break;
    case DW_LNE_set_discriminator:
        program->discriminator = (uint32_t)read_uleb(&operands);
        break;
    default:
        break;
    }
}

static void advance(struct program *program, uint64_t instructions)
{
    program->address += instructions * program->instruction_size;
}

static void run_standard(struct program *program, uint8_t opcode)
{
    struct reader *reader = &program->reader;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(program);
        break;
    case DW_LNS_advance_pc:
        advance(program, read_uleb(reader));
        break;
    case DW_LNS_advance_line:
        program->line += (uint32_t)read_sleb(reader);
        break;
    case DW_LNS_const_add_pc:
        advance(program, (255u - program->opcode_base) / program->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        program->address += read_u16(reader);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts.data[opcode - 1]; i++)
            read_uleb(reader);
    }
}

static int compare_sequences(const void *left, const void *right)
{
    const struct line_sequence *a = left;
    const struct line_sequence *b = right;
    return THREE_WAY(a->start, b->start) ?: THREE_WAY(a->first_row, b->first_row);
}

bool line_table_read(struct line_table *table, const struct unit *unit, uint64_t lowest)
{
    if (!unit->has_lines)
        return true;
    struct bytes section = unit->file->sections[DEBUG_LINE];
    struct program program = {.reader = reader_between(section, unit->lines_offset, section.size),
                              .table = table,
                              .lowest = lowest,
                              .line = 1};
    if (!read_header(&program))
        return false;
    while (reader_left(&program.reader) > 0) {
        uint8_t opcode = read_u8(&program.reader);
        if (opcode >= program.opcode_base) {
            unsigned step = opcode - program.opcode_base;
            advance(&program, step / program.line_range);
            program.line += (uint32_t)program.line_base + step % program.line_range;
            add_row(&program);
        } else if (opcode == 0) {
            run_extended(&program);
        } else {
            run_standard(&program, opcode);
        }
    }
    vector_sort(&table->sequences, compare_sequences);
    return !program.reader.failed;
}

void line_table_deinit(struct line_table *table)
{
    vector_deinit(&table->rows);
    vector_deinit(&table->sequences);
}

static bool enter_sequence(struct line_cursor *cursor, uint64_t address)
{
    const struct line_table *table = cursor->table;
    size_t after = vector_upper_bound(&table->sequences, start, address);
    uint64_t start = after > 0 ? table->sequences.items[after - 1].start : 0;
    if (start > 0 && !cursor->takes_last)
        after = vector_upper_bound(&table->sequences, start, start - 1) + 1;
    if (after == 0 || address >= table->sequences.items[after - 1].end)
        return false;
    cursor->sequence = &table->sequences.items[after - 1];
    struct {
        const struct line_row *items;
        size_t count;
    } rows = {table->rows.items + cursor->sequence->first_row, cursor->sequence->row_count};
    after = vector_upper_bound(&rows, offset, address - cursor->sequence->start);
    cursor->row = &rows.items[MAX(after, 1) - 1];
    return true;
}

struct line_row line_cursor_seek(struct line_cursor *cursor, uint64_t address)
{
    if ((!cursor->sequence || address >= cursor->sequence->end) && !enter_sequence(cursor, address))
        return (struct line_row){0};
    const struct line_sequence *sequence = cursor->sequence;
    const struct line_row *last =
        &cursor->table->rows.items[sequence->first_row + sequence->row_count - 1];
    while (cursor->row < last && cursor->row[1].offset <= address - sequence->start)
        cursor->row++;
    return *cursor->row;
}
