#include "symbols/scopes.h"

#include <dwarf.h>

bool die_add_ranges(Dwarf_Die *die, uint64_t lowest, struct range_map *map, uint32_t value)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start >= lowest && !range_map_add(map, start, end, value))
            return false;
    }
    return true;
}

static bool is_in_c(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static bool may_hold_code(int tag, bool in_c)
{
    if (tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type)
        return !in_c;
    return tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site &&
           tag != DW_TAG_subroutine_type && tag != DW_TAG_array_type;
}

struct level {
    Dwarf_Die die;
    uint32_t scope; /* the one around it */
};

/* Sets `*inner` to the scope of the entry's children. */
static bool visit(struct scopes *scopes, struct level *level, int tag, uint64_t lowest,
                  uint32_t *inner)
{
    *inner = tag == DW_TAG_subprogram ? NO_INDEX : level->scope;
    /* A call in a dropped function has addresses that count from 0, and may reach living code. */
    if (tag != DW_TAG_subprogram && (tag != DW_TAG_inlined_subroutine || level->scope == NO_INDEX))
        return true;
    size_t range_count = scopes->map.ranges.count;
    uint32_t index = (uint32_t)scopes->list.count;
    if (!die_add_ranges(&level->die, lowest, &scopes->map, index))
        return false;
    if (tag == DW_TAG_subprogram && scopes->map.ranges.count == range_count)
        return true;
    struct scope scope = {level->die, *inner, NO_INDEX};
    *inner = index;
    return vector_push(&scopes->list, scope);
}

bool scopes_read(struct scopes *scopes, Dwarf_Die *unit, uint64_t lowest)
{
    struct level path[MAX_DIE_DEPTH];
    path[0].scope = NO_INDEX;
    bool in_c = is_in_c(unit);
    for (size_t depth = dwarf_child(unit, &path[0].die) == 0; depth > 0;) {
        struct level *level = &path[depth - 1];
        int tag = dwarf_tag(&level->die);
        uint32_t inner;
        if (!visit(scopes, level, tag, lowest, &inner))
            return false;
        Dwarf_Die child;
        if (may_hold_code(tag, in_c) && dwarf_child(&level->die, &child) == 0) {
            scopes->is_partial |= depth == MAX_DIE_DEPTH;
            if (depth < MAX_DIE_DEPTH) {
                path[depth++] = (struct level){child, inner};
                continue;
            }
        }
        for (; depth > 0; depth--) {
            int result = dwarf_siblingof(&path[depth - 1].die, &path[depth - 1].die);
            scopes->is_partial |= result < 0;
            if (result == 0)
                break;
        }
    }
    return range_map_finish(&scopes->map);
}

void scopes_deinit(struct scopes *scopes)
{
    vector_deinit(&scopes->list);
    range_map_deinit(&scopes->map);
}
