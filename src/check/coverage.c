/* The code that no entry covers. */
#include "check/object.h"
#include "symbols/symbol_table.h"

/* For an architecture whose instructions are unknown, less than this between entries is padding. */
enum { SMALLEST_BLIND_GAP = 32 };

static uint64_t skip_padding(const struct object *object, const struct part *code, uint64_t at,
                             uint64_t end)
{
    struct bytes rest;
    if (!object->arch || !bytes_slice(code->bytes, at - code->address, end - at, &rest))
        return end - at < SMALLEST_BLIND_GAP ? end : at;
    return at + object->arch->padding_size(rest);
}

/* One gap for each function in [at, end), as far as symbols tell them apart. */
static void report_stretch(struct object *object, const struct symbol_table *symbols,
                           const struct part *code, uint64_t at, uint64_t end)
{
    while (at < end && (at = skip_padding(object, code, at, end)) < end) {
        const struct symbol *symbol = symbol_table_find(symbols, at);
        size_t next = vector_upper_bound(&symbols->symbols, start, at);
        uint64_t stop = next < symbols->symbols.count ? symbols->symbols.items[next].start : end;
        if (symbol && symbol->size > 0)
            stop = symbol->start + symbol->size;
        else if (symbol && symbol->is_export && symbol->start != at)
            symbol = NULL;
        stop = MIN(stop, end);
        struct check_gap gap = {code->name,
                                at - (object->file.header.e_type == ET_REL ? code->address : 0),
                                stop - at, symbol ? symbol->name : NULL};
        object->totals->gaps++;
        object->totals->gap_size += gap.size;
        object->listener->gap(object->listener->context, object->file.name, &gap);
        at = stop;
    }
}

static void report_part(struct object *object, const struct symbol_table *symbols,
                        const struct part *code)
{
    const struct range_map *covered = &object->covered;
    uint64_t at = code->address;
    uint64_t end = code->address + code->bytes.size;
    object->totals->code_size += code->bytes.size;
    size_t count = vector_upper_bound(&covered->ranges, start, at);
    for (size_t i = count - (count > 0); i < covered->ranges.count && at < end; i++) {
        report_stretch(object, symbols, code, at, MIN(covered->ranges.items[i].start, end));
        at = MAX(at, covered->ranges.items[i].end);
    }
    report_stretch(object, symbols, code, at, end);
}

bool check_coverage(struct object *object)
{
    struct symbol_table symbols = {.prefers_plain_names = true};
    bool has_memory = range_map_finish(&object->covered) &&
                      symbol_table_add_file(&symbols, &object->file) &&
                      symbol_table_finish(&symbols);
    for (size_t i = 0; has_memory && i < object->code.count; i++)
        report_part(object, &symbols, &object->code.items[i]);
    symbol_table_deinit(&symbols);
    return has_memory;
}
