#include "jit/debug_lines.h"

enum dw_lns {
    DW_LNS_copy = 1,
    DW_LNS_advance_pc,
    DW_LNS_advance_line,
    DW_LNS_set_file,
    DW_LNS_set_column,
};
enum dw_lne { DW_LNE_end_sequence = 1, DW_LNE_set_address };

void line_table_init(struct line_table *table)
{
    *table = (struct line_table){.program = writer_growing()};
}

uint32_t line_table_file(struct line_table *table, const struct description *description,
                         uint32_t file)
{
    const char *name = description_string(description, file);
    if (!name || !*name) /* an empty name would end the list of files */
        return 0;
    uint32_t index = interner_add(&table->files, bytes_of_string(name));
    table->program.failed |= index == NO_INDEX;
    return index + 1;
}

static void write_extended(struct writer *out, enum dw_lne opcode, uint8_t operand_size)
{
    const uint8_t bytes[] = {0, (uint8_t)(1 + operand_size), (uint8_t)opcode};
    write_bytes(out, bytes, sizeof bytes);
}

static void write_standard(struct writer *out, enum dw_lns opcode, uint32_t operand)
{
    write_u8(out, (uint8_t)opcode);
    write_uleb(out, operand);
}

/* `state` is the line machine's, and has the table's number for its file. */
static void write_row(struct line_table *table, const struct description *description,
                      struct stored_position row, struct stored_position *state)
{
    struct writer *out = &table->program;
    struct stored_source *source = &row.source;
    source->file = line_table_file(table, description, source->file);
    if (source->file == 0)
        *source = (struct stored_source){.file = state->source.file};
    if (row.offset != state->offset)
        write_standard(out, DW_LNS_advance_pc, row.offset - state->offset);
    if (source->file != state->source.file)
        write_standard(out, DW_LNS_set_file, source->file);
    if (source->column != state->source.column)
        write_standard(out, DW_LNS_set_column, source->column);
    write_u8(out, DW_LNS_advance_line);
    write_sleb(out, (int64_t)source->line - state->source.line);
    write_u8(out, DW_LNS_copy);
    *state = row;
}

void line_table_add(struct line_table *table, const struct generated_function *function)
{
    struct writer *out = &table->program;
    struct description description = function_description(function);
    write_extended(out, DW_LNE_set_address, sizeof(uintptr_t));
    write_address(out, (uintptr_t)function->start);
    struct stored_position state = {.source = {.file = 1, .line = 1}};
    for (struct source_spans spans = source_spans_of(&description, function->size);
         source_spans_next(&spans);)
        write_row(table, &description, spans.current, &state);
    write_standard(out, DW_LNS_advance_pc, function->size - state.offset);
    write_extended(out, DW_LNE_end_sequence, 0);
}

void line_table_finish(struct line_table *table, struct writer *out)
{
    /* Instructions of 1 byte and 1 operation, statements, a line base and range that no special
     * opcode uses, the standard opcodes' operands, and no folders. */
    static const uint8_t settings[] = {1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0};
    size_t unit = write_length_begin(out);
    write_u16(out, 4);
    size_t header = write_length_begin(out);
    write_bytes(out, settings, sizeof settings);
    for (uint32_t i = 0; i < MAX(table->files.keys.count, 1); i++) {
        write_string(out, table->files.keys.count > 0 ? interner_key(&table->files, i) : "?");
        write_zeroes(out, 3); /* its folder, time and size */
    }
    write_u8(out, 0);
    write_length_end(out, header);
    write_bytes(out, table->program.data, table->program.size);
    write_length_end(out, unit);
    out->failed |= table->program.failed;
    writer_deinit(&table->program);
    interner_deinit(&table->files);
}
