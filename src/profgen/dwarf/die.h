/* Debugging information entries. Any thread may read those of an open unit. */
#ifndef PROFGEN_DWARF_DIE_H
#define PROFGEN_DWARF_DIE_H

#include "profgen/dwarf/unit.h"

/* The attributes that are kept. */
enum die_field {
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_LOW_PC,
    FIELD_HIGH_PC,
    FIELD_RANGES,
    FIELD_ORIGIN,
    FIELD_SPECIFICATION,
    FIELD_DECL_LINE,
    FIELD_CALL_LINE,
    FIELD_DISCRIMINATOR,
    FIELD_LINES,
    FIELD_STRINGS_BASE,
    FIELD_ADDRESSES_BASE,
    FIELD_RANGE_LISTS_BASE,
    FIELD_SPLIT_RANGES_BASE,
    FIELD_SPLIT_ID,
    FIELD_SPLIT_NAME,
    FIELD_FOLDER,
    FIELD_OTHER,
};

struct die {
    const struct unit *unit;
    uint32_t present; /* a bit for each field */
    uint16_t forms[FIELD_OTHER + 1];
    uint64_t values[FIELD_OTHER + 1];
};

/* False if the unit's table is corrupt. */
bool abbreviations_read(struct unit *unit);

static inline struct reader die_reader(const struct unit *unit, size_t offset)
{
    return reader_between(unit->file->sections[DEBUG_INFO], offset, unit->end);
}

const struct abbreviation *abbreviation_search(const struct unit *unit, uint64_t code);

/* Starts an entry, which must then be read or skipped. NULL at the end of a list of siblings, and
 * if the reader has failed. */
static inline const struct abbreviation *die_begin(const struct unit *unit, struct reader *reader)
{
    uint64_t code = read_uleb(reader);
    if (code == 0)
        return NULL;
    if (LIKELY(code <= unit->abbreviations.count &&
               unit->abbreviations.items[code - 1].code == code))
        return &unit->abbreviations.items[code - 1];
    const struct abbreviation *found = abbreviation_search(unit, code);
    if (!found)
        reader_fail(reader);
    return found;
}

void die_read(const struct unit *unit, const struct abbreviation *abbreviation,
              struct reader *reader, struct die *die);

static inline void die_skip(const struct unit *unit, const struct abbreviation *abbreviation,
                            struct reader *reader)
{
    struct die unused;
    if (abbreviation->size == VARIABLE_SIZE)
        die_read(unit, abbreviation, reader, &unused);
    else
        reader_skip(reader, abbreviation->size);
}

bool die_read_at(const struct unit *unit, size_t offset, struct die *die);

static inline bool die_has(const struct die *die, enum die_field field)
{
    return die->present >> field & 1;
}

/* Each is 0 or NULL if the field is absent or corrupt. */
static inline uint64_t die_number(const struct die *die, enum die_field field)
{
    return die_has(die, field) ? die->values[field] : 0;
}

uint64_t die_address(const struct die *die, enum die_field field);
const char *die_string(const struct die *die, enum die_field field);

uint64_t unit_indexed_address(const struct unit *unit, uint64_t index);

/* What an entry says of its function, itself or through those that it refers to. */
struct function_identity {
    const char *name; /* the linker's, if it has one; NULL if it has none at all */
    uint32_t line;
};

struct function_identity die_function(const struct die *die);

#endif
