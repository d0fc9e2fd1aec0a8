#include "profgen/binary/source.h"

#include <dwarf.h>

#include "profgen/dwarf/ranges.h"

enum { LINE_MASK = 0xffff, MAX_ENTRY_DEPTH = 4096 };

void source_init(struct source *source, struct binary *binary)
{
    *source = (struct source){.binary = binary,
                              .listings = NEW_ARRAY(struct listing, binary->functions.parts.count),
                              .lines = NEW_ARRAY(struct unit_lines, binary->dwarf.units.count)};
}

void source_deinit(struct source *source)
{
    for (size_t i = 0; i < source->binary->functions.parts.count; i++)
        free(source->listings[i].items);
    for (size_t i = 0; i < source->binary->dwarf.units.count; i++)
        line_table_deinit(&source->lines[i].table);
    free(source->listings);
    free(source->lines);
    vector_deinit(&source->scopes);
    table_deinit(&source->scope_numbers);
    table_deinit(&source->origins);
}

/* An entry whose children are being read. */
struct level {
    uint32_t scope; /* NO_INDEX within a nested function, which has parts of its own */
    uint32_t function_line;
};

struct reading {
    struct source *source;
    const struct part *part;
    struct listing listing;
    address_ranges ranges;
    bool has_bad_ranges;
};

static uint32_t scope_number(struct source *source, struct scope scope)
{
    struct entry *entry =
        table_get(&source->scope_numbers, key_of_wide(scope.call, scope.function, scope.caller));
    if (entry->link == NO_INDEX) {
        entry->link = (uint32_t)source->scopes.count;
        PUSH(&source->scopes, scope);
    }
    return entry->link;
}

/* NO_INDEX if it has no name. */
static name_id identify(struct reading *reading, const struct die *die, uint32_t *line)
{
    struct source *source = reading->source;
    struct entry own = {.link = NO_INDEX};
    struct entry *known = &own;
    bool says_more = die_has(die, FIELD_NAME) || die_has(die, FIELD_LINKAGE_NAME) ||
                     die_has(die, FIELD_DECL_LINE);
    if (die_has(die, FIELD_ORIGIN) && !says_more)
        known =
            table_get(&source->origins, key_of_wide(die->values[FIELD_ORIGIN],
                                                    die->forms[FIELD_ORIGIN], reading->part->unit));
    if (known->link == NO_INDEX) {
        struct function_identity identity = die_function(die);
        known->link = identity.name
                          ? names_add(&source->binary->names, bytes_of_string(identity.name))
                          : NO_INDEX;
        known->count = identity.line;
    }
    *line = (uint32_t)known->count;
    return known->link;
}

/* Until the lines are read, an instruction's `line` holds that of its function. */
static void assign(struct reading *reading, struct address_range range, struct level level)
{
    const struct code *code = &reading->source->binary->code;
    struct listing *listing = &reading->listing;
    place start = code_place(code, range.start);
    if (start == OUTSIDE || range.end <= range.start)
        return;
    for (size_t i = vector_upper_bound(listing, start, start - 1);
         i < listing->count && listing->items[i].start < range.end - code->origin; i++) {
        listing->items[i].scope = level.scope;
        listing->items[i].line = level.function_line;
    }
}

static struct level enter_call(struct reading *reading, const struct die *die, struct level outer)
{
    uint32_t line = (uint32_t)die_number(die, FIELD_CALL_LINE) - outer.function_line;
    struct level level;
    struct scope scope = {
        identify(reading, die, &level.function_line), outer.scope,
        location_of(line & LINE_MASK, (uint32_t)die_number(die, FIELD_DISCRIMINATOR))};
    if (scope.function == NO_INDEX)
        return outer;
    level.scope = scope_number(reading->source, scope);
    reading->has_bad_ranges |= !die_ranges(die, &reading->ranges);
    FOR_EACH (range, &reading->ranges)
        assign(reading, *range, level);
    return level;
}

static struct level enter_function(struct reading *reading, const struct die *die)
{
    struct level level;
    struct scope scope = {identify(reading, die, &level.function_line), NO_INDEX, 0};
    level.scope = scope_number(reading->source, scope);
    uint64_t origin = reading->source->binary->code.origin;
    assign(reading,
           (struct address_range){origin + reading->part->start, origin + reading->part->end},
           level);
    return level;
}

/* An inner call comes after the one around it, and so has the last word on its instructions. */
static void read_scopes(struct reading *reading)
{
    const struct binary *binary = reading->source->binary;
    const struct unit *unit = binary->dwarf.units.items[reading->part->unit];
    struct reader reader = die_reader(unit, reading->part->entry);
    struct level levels[MAX_ENTRY_DEPTH];
    struct die die;
    const struct abbreviation *abbreviation = die_begin(unit, &reader);
    die_read(unit, abbreviation, &reader, &die);
    levels[0] = enter_function(reading, &die);
    size_t depth = abbreviation->has_children;
    while (depth > 0 && depth < MAX_ENTRY_DEPTH && reader_left(&reader) > 0) {
        struct level level = levels[depth - 1];
        abbreviation = die_begin(unit, &reader);
        if (!abbreviation) {
            depth--;
            continue;
        }
        if (abbreviation->tag == DW_TAG_inlined_subroutine && level.scope != NO_INDEX) {
            die_read(unit, abbreviation, &reader, &die);
            level = enter_call(reading, &die, level);
        } else {
            die_skip(unit, abbreviation, &reader);
            level.scope = abbreviation->tag == DW_TAG_subprogram ? NO_INDEX : level.scope;
        }
        if (abbreviation->has_children)
            levels[depth++] = level;
    }
    if (reading->has_bad_ranges)
        profgen_warn(binary->options,
                     "%s: .debug_info+0x%zx: the ranges of an inlined call are corrupt, so the "
                     "profile has wrong lines",
                     unit->file->name, reading->part->entry);
    if (depth == MAX_ENTRY_DEPTH)
        profgen_warn(
            binary->options,
            "%s: .debug_info+0x%zx: entries nest more than %d deep, so inlined calls are lost",
            unit->file->name, reading->part->entry, MAX_ENTRY_DEPTH);
}

static void read_lines(struct reading *reading)
{
    const struct binary *binary = reading->source->binary;
    const struct unit *unit = unit_in_binary(binary->dwarf.units.items[reading->part->unit]);
    struct unit_lines *lines = &reading->source->lines[reading->part->unit];
    if (!lines->is_read && !line_table_read(&lines->table, unit, binary->code.origin + 1))
        profgen_warn(
            binary->options,
            "%s: the table at .debug_line+0x%zx is corrupt, so the profile has wrong lines",
            unit->file->name, (size_t)unit->lines_offset);
    lines->is_read = true;
    struct line_cursor cursor = {.table = &lines->table, .takes_last = reading->part->is_folded};
    FOR_EACH (instruction, &reading->listing) {
        struct line_row row = line_cursor_seek(&cursor, binary->code.origin + instruction->start);
        instruction->line =
            location_of((row.line - (uint32_t)instruction->line) & LINE_MASK, row.discriminator);
    }
}

static struct listing list_instructions(const struct code *code, const struct part *part)
{
    struct listing listing = {0};
    place first = code_round_up(code, part->start);
    for (place at = first; at < part->end; at = code_next(code, at))
        listing.count++;
    listing.items = NEW_ARRAY(struct instruction, listing.count);
    for (size_t i = 0; i < listing.count; i++)
        listing.items[i].start = i == 0 ? first : code_next(code, listing.items[i - 1].start);
    return listing;
}

struct listing source_of_part(struct source *source, const struct part *part)
{
    struct listing *listing = &source->listings[part - source->binary->functions.parts.items];
    if (!listing->items) {
        struct reading reading = {source, part,
                                  .listing = list_instructions(&source->binary->code, part)};
        read_scopes(&reading);
        if (!source->skips_lines)
            read_lines(&reading);
        vector_deinit(&reading.ranges);
        *listing = reading.listing;
    }
    return *listing;
}

const struct instruction *source_search(struct source *source, place at)
{
    const struct part *part = functions_part_at(&source->binary->functions, at);
    struct listing listing = part ? source_of_part(source, part) : (struct listing){0};
    size_t after = vector_upper_bound(&listing, start, at);
    if (after == 0 || listing.items[after - 1].start != at)
        return NULL;
    source->next = listing.items + after;
    source->end = listing.items + listing.count;
    return source->next - 1;
}
