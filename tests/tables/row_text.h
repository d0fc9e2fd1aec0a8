/* A row in the notation of `readelf --debug-dump=frames-interp`, with numbers for registers. */
#ifndef TABLES_ROW_TEXT_H
#define TABLES_ROW_TEXT_H

#include <inttypes.h>
#include <stdio.h>

#include "arch/row.h"

static inline void print_row(const struct row *row, FILE *out)
{
    static const char *const spellings[] = {
        [SAVED_UNDEFINED] = "u",       [SAVED_SAME] = "s",        [SAVED_AT_CFA] = "c",
        [SAVED_IS_CFA] = "v",          [SAVED_IN_REGISTER] = "r", [SAVED_AT_EXPRESSION] = "exp",
        [SAVED_IS_EXPRESSION] = "vexp"};
    if (row->cfa_kind == CFA_EXPRESSION)
        fputs("exp", out);
    else
        fprintf(out, "r%" PRIu32 "%+" PRId64, row->cfa_register, row->cfa_offset);
    for (unsigned column = 0; column < FW_REGISTER_COUNT; column++) {
        if (!(row->described & REGISTER_BIT(column)))
            continue;
        enum saved_kind kind = row->kind[column];
        fprintf(out, " %u=%s", column, spellings[kind]);
        if (kind == SAVED_AT_CFA || kind == SAVED_IS_CFA)
            fprintf(out, "%+d", row->operand[column]);
        else if (kind == SAVED_IN_REGISTER)
            fprintf(out, "%d", row->operand[column]);
    }
}

#endif
