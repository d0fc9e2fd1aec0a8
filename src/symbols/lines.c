#include "symbols/lines.h"

enum { ROWS_PER_MARK = 8 };

static uint64_t row_address(const struct lines *lines, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines->rows, index), &address);
    return address;
}

bool lines_index(struct lines *lines, size_t count)
{
    lines->count = count;
    lines->marks.count = 0;
    for (size_t i = 0; i < count; i += ROWS_PER_MARK) {
        if (!vector_push(&lines->marks, (struct line_mark){row_address(lines, i)}))
            return false;
    }
    return true;
}

Dwarf_Line *lines_find(const struct lines *lines, uint64_t address)
{
    size_t marks = vector_upper_bound(&lines->marks, address, address);
    if (marks == 0)
        return NULL;
    size_t index = (marks - 1) * ROWS_PER_MARK;
    while (index + 1 < lines->count && row_address(lines, index + 1) <= address)
        index++;
    Dwarf_Line *row = dwarf_onesrcline(lines->rows, index);
    bool is_end = true;
    dwarf_lineendsequence(row, &is_end);
    return is_end ? NULL : row;
}
