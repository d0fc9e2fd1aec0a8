#include "jit/debug_info.h"

#include "jit/debug_lines.h"

/* DWARF 4, section 7.5. */
enum dw_tag {
    DW_TAG_compile_unit = 0x11,
    DW_TAG_inlined_subroutine = 0x1d,
    DW_TAG_subprogram = 0x2e,
};

enum dw_at {
    DW_AT_name = 0x03,
    DW_AT_stmt_list = 0x10,
    DW_AT_low_pc = 0x11,
    DW_AT_high_pc = 0x12,
    DW_AT_language = 0x13,
    DW_AT_inline = 0x20,
    DW_AT_abstract_origin = 0x31,
    DW_AT_decl_file = 0x3a,
    DW_AT_decl_line = 0x3b,
    DW_AT_external = 0x3f,
    DW_AT_ranges = 0x55,
    DW_AT_call_column = 0x57,
    DW_AT_call_file = 0x58,
    DW_AT_call_line = 0x59,
};

enum dw_form {
    DW_FORM_addr = 0x01,
    DW_FORM_string = 0x08,
    DW_FORM_udata = 0x0f,
    DW_FORM_ref4 = 0x13,
    DW_FORM_sec_offset = 0x17,
    DW_FORM_flag_present = 0x19,
};

enum { DW_LANG_C99 = 0x0c, DW_INL_inlined = 1 };
enum abbreviation { END_OF_CHILDREN, UNIT, FUNCTION, CALLEE, SITE };

/* clang-format off */
#define SOURCE DW_AT_name, DW_FORM_string, DW_AT_decl_file, DW_FORM_udata, DW_AT_decl_line, DW_FORM_udata
#define CODE DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_udata
static const uint8_t abbreviations[] = {
    UNIT, DW_TAG_compile_unit, true, DW_AT_name, DW_FORM_string, DW_AT_language, DW_FORM_udata,
        DW_AT_stmt_list, DW_FORM_sec_offset, CODE, 0, 0,
    FUNCTION, DW_TAG_subprogram, true, SOURCE, CODE, DW_AT_external, DW_FORM_flag_present, 0, 0,
    CALLEE, DW_TAG_subprogram, false, SOURCE, DW_AT_inline, DW_FORM_udata, 0, 0,
    SITE, DW_TAG_inlined_subroutine, true, DW_AT_abstract_origin, DW_FORM_ref4,
        DW_AT_ranges, DW_FORM_sec_offset, DW_AT_call_file, DW_FORM_udata,
        DW_AT_call_line, DW_FORM_udata, DW_AT_call_column, DW_FORM_udata, 0, 0,
    0};
/* clang-format on */

/* Each is an index, and 0 for none. Only sites that have code are in the tree. */
struct site_node {
    uint32_t first_child, next_sibling;
    uint32_t first_range, last_range;
    uint32_t callee; /* the offset of its DIE */
};

struct site_range {
    uint32_t start, end, next;
};

struct unit {
    struct debug_sections *out;
    size_t offset;
    uint64_t base;
    struct line_table lines;
    /* Of the function at hand: */
    const struct generated_function *function;
    struct description description;
    VECTOR(struct site_node) nodes;
    VECTOR(struct site_range) ranges;
};

/* Gives the code to its site, and to all around that. */
static bool add_range(struct unit *unit, struct stored_source source, uint32_t start, uint32_t end)
{
    for (uint32_t site = source.site; description_leave_site(&unit->description, &source);
         site = source.site) {
        struct site_node *node = &unit->nodes.items[site];
        uint32_t index = (uint32_t)unit->ranges.count;
        if (node->last_range != 0 && unit->ranges.items[node->last_range].end == start) {
            unit->ranges.items[node->last_range].end = end;
            continue;
        }
        if (!vector_push(&unit->ranges, (struct site_range){start, end, 0}))
            return false;
        if (node->last_range != 0) {
            unit->ranges.items[node->last_range].next = index;
        } else {
            node->first_range = index;
            node->next_sibling = unit->nodes.items[source.site].first_child;
            unit->nodes.items[source.site].first_child = site;
        }
        node->last_range = index;
    }
    return true;
}

static bool build_tree(struct unit *unit)
{
    size_t count = (size_t)unit->description.header.site_count + 1;
    if (!vector_reserve(&unit->nodes, count) || !vector_reserve(&unit->ranges, 1))
        return false;
    memset(unit->nodes.items, 0, count * sizeof(struct site_node));
    unit->nodes.count = count;
    unit->ranges.count = 1;
    for (struct source_spans spans = source_spans_of(&unit->description, unit->function->size);
         count > 1 && source_spans_next(&spans);) {
        if (!add_range(unit, spans.current.source, spans.current.offset, spans.next.offset))
            return false;
    }
    return true;
}

static void write_source(struct unit *unit, enum abbreviation kind, uint32_t site)
{
    struct writer *out = &unit->out->info;
    struct stored_callee callee = description_site(&unit->description, site).callee;
    write_u8(out, (uint8_t)kind);
    write_string(out, description_string(&unit->description, callee.name));
    write_uleb(out, line_table_file(&unit->lines, &unit->description, callee.file));
    write_uleb(out, callee.line);
}

static void open_site(struct unit *unit, uint32_t site)
{
    struct writer *out = &unit->out->info;
    struct writer *ranges = &unit->out->ranges;
    struct stored_source call = description_site(&unit->description, site).call;
    write_u8(out, SITE);
    write_u32(out, unit->nodes.items[site].callee);
    write_u32(out, (uint32_t)ranges->size);
    write_uleb(out, line_table_file(&unit->lines, &unit->description, call.file));
    write_uleb(out, call.line);
    write_uleb(out, call.column);

    uintptr_t base = (uintptr_t)(unit->function->start - unit->base);
    for (uint32_t i = unit->nodes.items[site].first_range; i != 0; i = unit->ranges.items[i].next) {
        write_address(ranges, base + unit->ranges.items[i].start);
        write_address(ranges, base + unit->ranges.items[i].end);
    }
    write_zeroes(ranges, 2 * sizeof(uintptr_t));
}

/* Writes the function's children, depth first, and ends them. */
static void write_sites(struct unit *unit)
{
    const struct site_node *nodes = unit->nodes.items;
    for (uint32_t site = 0, next = nodes[0].first_child;;) {
        if (next != 0) {
            open_site(unit, site = next);
            next = nodes[site].first_child;
            continue;
        }
        write_u8(&unit->out->info, END_OF_CHILDREN);
        if (site == 0)
            return;
        next = nodes[site].next_sibling;
        site = description_site(&unit->description, site).call.site;
    }
}

static void write_function(struct unit *unit, const struct generated_function *function)
{
    struct writer *out = &unit->out->info;
    unit->function = function;
    unit->description = function_description(function);
    if (!build_tree(unit)) {
        out->failed = true;
        return;
    }
    for (uint32_t site = 1; site < unit->nodes.count; site++) {
        if (unit->nodes.items[site].first_range == 0)
            continue;
        unit->nodes.items[site].callee = (uint32_t)(out->size - unit->offset);
        write_source(unit, CALLEE, site);
        write_uleb(out, DW_INL_inlined);
    }
    write_source(unit, FUNCTION, 0);
    write_address(out, (uintptr_t)function->start);
    write_uleb(out, function->size);
    write_sites(unit);
    line_table_add(&unit->lines, function);
}

static bool has_source(const struct generated_function *function)
{
    struct description description = function_description(function);
    return description_has_source(&description);
}

void debug_write_unit(struct debug_sections *out, const function_pointer *functions, size_t count)
{
    for (; count > 0 && !has_source(*functions); count--)
        functions++;
    if (count == 0)
        return;
    if (out->abbrev.size == 0)
        write_bytes(&out->abbrev, abbreviations, sizeof abbreviations);
    struct unit unit = {.out = out, .offset = out->info.size, .base = functions[0]->start};
    line_table_init(&unit.lines);
    size_t length = write_length_begin(&out->info);
    write_u16(&out->info, 4);
    write_u32(&out->info, 0); /* the offset of its abbreviations */
    write_u8(&out->info, sizeof(uintptr_t));

    write_u8(&out->info, UNIT);
    write_string(&out->info, "<generated code>");
    write_uleb(&out->info, DW_LANG_C99);
    write_u32(&out->info, (uint32_t)out->line.size);
    write_address(&out->info, (uintptr_t)unit.base);
    write_uleb(&out->info, function_end(functions[count - 1]) - unit.base);
    for (size_t i = 0; i < count; i++) {
        if (has_source(functions[i]))
            write_function(&unit, functions[i]);
    }
    write_u8(&out->info, END_OF_CHILDREN);
    write_length_end(&out->info, length);
    line_table_finish(&unit.lines, &out->line);
    vector_deinit(&unit.nodes);
    vector_deinit(&unit.ranges);
}
