#include "profgen/binary/functions.h"

#include <dwarf.h>

#include "profgen/common/parallel.h"
#include "profgen/common/sort.h"
#include "profgen/dwarf/ranges.h"

struct claim {
    struct part part;
    struct bytes name;
};

struct findings {
    VECTOR(struct claim) claims;
    size_t fault; /* the offset of a corrupt entry, or 0 */
};

struct search {
    const struct dwarf *dwarf;
    const struct code *code;
    struct findings *by_unit;
};

static bool add_claims(const struct search *search, const struct die *die, struct part part,
                       address_ranges *ranges)
{
    bool is_whole = die_ranges(die, ranges);
    const char *name = NULL;
    FOR_EACH (range, ranges) {
        part.start = code_place(search->code, range->start);
        if (part.start == OUTSIDE || range->end <= range->start ||
            !(name = name ?: die_function(die).name))
            continue;
        part.end = (place)MIN(range->end - search->code->origin, search->code->end);
        PUSH(&search->by_unit[part.unit].claims, (struct claim){part, bytes_of_string(name)});
    }
    return is_whole;
}

static void search_unit(void *context, size_t index)
{
    const struct search *search = context;
    const struct unit *unit = search->dwarf->units.items[index];
    struct reader reader = die_reader(unit, unit->entries);
    address_ranges ranges = {0};
    size_t offset = unit->entries;
    while (!unit->is_corrupt && reader_left(&reader) > 0) {
        offset = reader.offset;
        const struct abbreviation *abbreviation = die_begin(unit, &reader);
        if (abbreviation && abbreviation->tag == DW_TAG_subprogram && abbreviation->has_code) {
            struct die die;
            die_read(unit, abbreviation, &reader, &die);
            struct part part = {.copies = 1, .unit = (uint32_t)index, .entry = offset};
            if (!add_claims(search, &die, part, &ranges))
                reader_fail(&reader);
        } else if (abbreviation) {
            die_skip(unit, abbreviation, &reader);
        }
    }
    search->by_unit[index].fault = unit->is_corrupt || reader.failed ? offset : 0;
    vector_deinit(&ranges);
}

/* The first claim to a start names the part. Its source comes from the last claim of that unit, or
 * of the split unit whose skeleton that is. */
static void merge_claims(struct functions *functions, const struct dwarf *dwarf)
{
    SORT_BY_FIRST_FIELD(&functions->parts);
    size_t count = 0;
    FOR_EACH (part, &functions->parts) {
        struct part *kept = count > 0 ? &functions->parts.items[count - 1] : NULL;
        if (!kept || kept->start != part->start) {
            functions->parts.items[count++] = *part;
            continue;
        }
        if (kept->function == part->function && kept->copies < UINT16_MAX)
            kept->copies++;
        if (unit_in_binary(dwarf->units.items[part->unit]) ==
            unit_in_binary(dwarf->units.items[kept->unit])) {
            kept->is_folded = kept->unit == part->unit;
            kept->unit = part->unit;
            kept->entry = part->entry;
        }
    }
    functions->parts.count = count;
    while (count-- > 0) {
        struct part *part = &functions->parts.items[count];
        part->next = functions->by_name.items[part->function].first_part;
        functions->by_name.items[part->function].first_part = (uint32_t)count;
    }
}

void functions_read(struct functions *functions, const struct dwarf *dwarf, const struct code *code,
                    struct names *names, const struct profgen_options *options)
{
    struct search search = {dwarf, code, NEW_ARRAY(struct findings, dwarf->units.count)};
    parallel_for((size_t)options->threads, dwarf->units.count, search_unit, &search);
    size_t faults = 0;
    for (size_t i = 0; i < dwarf->units.count; i++) {
        struct findings *findings = &search.by_unit[i];
        if (findings->fault && faults++ == 0)
            profgen_warn(options,
                         "%s: .debug_info+0x%zx is corrupt, so the profile may lack functions",
                         dwarf->units.items[i]->file->name, findings->fault);
        FOR_EACH (claim, &findings->claims) {
            name_id name = claim->part.function = names_add(names, claim->name);
            if (name == functions->by_name.count)
                PUSH(&functions->by_name, (struct function){.first_part = NO_INDEX});
            functions->by_name.items[name].range_count++;
            PUSH(&functions->parts, claim->part);
        }
        vector_deinit(&findings->claims);
    }
    if (faults > 1)
        profgen_warn(options, "%s: %zu units are corrupt in all", dwarf->own.name, faults);
    free(search.by_unit);
    merge_claims(functions, dwarf);
}

void functions_deinit(struct functions *functions)
{
    vector_deinit(&functions->parts);
    vector_deinit(&functions->by_name);
}

const struct part *functions_part_at(const struct functions *functions, place at)
{
    size_t after = vector_upper_bound(&functions->parts, start, at);
    return after > 0 && at < functions->parts.items[after - 1].end
               ? &functions->parts.items[after - 1]
               : NULL;
}
