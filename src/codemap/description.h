/* What a JIT said of a function's source, as the registry and raw profiles hold it: a header, the
 * sites, the positions, and the strings. docs/formats.md defines it. Signal-safe.
 *
 * Every field is four bytes. A string is the offset of its terminated text, or 0 for none. */
#ifndef CODEMAP_DESCRIPTION_H
#define CODEMAP_DESCRIPTION_H

#include "base/reader.h"

enum { MAX_INLINE_DEPTH = 1000, DESCRIPTION_INTERPRETED = 1 << 0 };

struct stored_callee {
    uint32_t name, file, line;
};

struct stored_source {
    uint32_t site, file, line, column;
};

struct description_header {
    uint32_t flags, site_count, position_count;
    struct stored_callee function;
};

struct stored_site {
    struct stored_callee callee;
    struct stored_source call;
};

struct stored_position {
    uint32_t offset;
    struct stored_source source;
};

struct description {
    struct bytes bytes;
    struct description_header header;
};

/* False if the bytes are too few for the counts in their header. */
bool description_open(struct bytes bytes, struct description *description);

/* Site 0 is the function, whose call is all zeroes. So is all of a site that does not exist. */
struct stored_site description_site(const struct description *description, uint32_t number);

/* NULL if there is none, or if it has no terminator. */
const char *description_string(const struct description *description, uint32_t string);

/* The source of the innermost frame at an offset in the code. */
struct stored_source description_source_at(const struct description *description, uint64_t offset);

/* Moves to the call that the source's site stands for. False in the function itself. */
bool description_leave_site(const struct description *description, struct stored_source *source);

static inline bool description_has_source(const struct description *description)
{
    return description->header.position_count > 0 || description->header.function.file != 0;
}

/* Goes through a function's code in stretches that have one source, none of them empty. */
struct source_spans {
    const struct description *description;
    uint32_t code_size, index;
    struct stored_position current, next; /* the stretch lies between their offsets */
};

struct source_spans source_spans_of(const struct description *description, uint32_t code_size);
bool source_spans_next(struct source_spans *spans);

#endif
