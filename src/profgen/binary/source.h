/* The line and the inlined calls of each instruction. A part of a function is read when one of its
 * instructions is first asked for. One thread uses it at a time. */
#ifndef PROFGEN_BINARY_SOURCE_H
#define PROFGEN_BINARY_SOURCE_H

#include "profgen/binary/binary.h"
#include "profgen/dwarf/line_table.h"

/* A function with the chain of calls by which it is inlined. Equal ones have one number. */
struct scope {
    name_id function;
    uint32_t caller; /* a scope, or NO_INDEX */
    location call;   /* in the caller */
};

struct instruction {
    place start;
    uint32_t scope;
    location line; /* with its whole discriminator, as a scope's call is */
};

struct listing {
    struct instruction *items;
    size_t count;
};

struct unit_lines {
    struct line_table table;
    bool is_read;
};

struct source {
    struct binary *binary;
    bool skips_lines;         /* for those who want only scopes */
    struct listing *listings; /* by part */
    struct unit_lines *lines; /* by unit */
    VECTOR(struct scope) scopes;
    struct table scope_numbers;
    struct table origins;                 /* from an abstract entry to its name and line */
    const struct instruction *next, *end; /* after the one last found */
};

void source_init(struct source *source, struct binary *binary);
void source_deinit(struct source *source);

struct listing source_of_part(struct source *source, const struct part *part);

const struct instruction *source_search(struct source *source, place at);

/* NULL if no function has an instruction there. It is fastest for one instruction after another. */
static inline const struct instruction *source_at(struct source *source, place at)
{
    return LIKELY(source->next != source->end && source->next->start == at)
               ? source->next++
               : source_search(source, at);
}

#endif
