#include "jit/describe.h"

#include <stdlib.h>

#include "base/error.h"
#include "codemap/description.h"

enum { MAX_ENTRIES = 1 << 24, RECENT_STRINGS = 64 };

struct describer {
    struct writer *out;
    size_t start;
    /* Most positions and sites repeat a few strings, at the same addresses. */
    uint64_t recent_in_use;
    struct {
        const char *text;
        uint32_t string;
    } recent[RECENT_STRINGS];
};

static uint32_t add_string(struct describer *describer, const char *text, uint32_t if_absent)
{
    if (!text)
        return if_absent;
    unsigned slot = (unsigned)((uintptr_t)text * 0x9e3779b97f4a7c15 >> 58);
    if (!(describer->recent_in_use >> slot & 1) || describer->recent[slot].text != text) {
        describer->recent_in_use |= (uint64_t)1 << slot;
        describer->recent[slot].text = text;
        describer->recent[slot].string = (uint32_t)(describer->out->size - describer->start);
        write_string(describer->out, text);
    }
    return describer->recent[slot].string;
}

/* Of a site that has been written. */
static uint32_t file_of(const struct describer *describer, uint32_t site)
{
    const struct writer *out = describer->out;
    struct description description;
    return !out->failed && description_open((struct bytes){out->data + describer->start,
                                                           out->size - describer->start},
                                            &description)
               ? description_site(&description, site).callee.file
               : 0;
}

static fw_status check_depths(const fw_function *function, fw_error *error)
{
    if (function->site_count <= MAX_INLINE_DEPTH)
        return FW_OK;
    uint16_t *depths = calloc(function->site_count + 1, sizeof *depths);
    if (!depths)
        return FAIL_MEMORY(error);
    size_t site = 1;
    while (site <= function->site_count &&
           (depths[site] = (uint16_t)(depths[function->sites[site - 1].parent] + 1)) <=
               MAX_INLINE_DEPTH)
        site++;
    free(depths);
    return site > function->site_count
               ? FW_OK
               : FAIL(error, FW_ERROR_UNSUPPORTED, "site %zu is inlined more than %d deep", site,
                      MAX_INLINE_DEPTH);
}

static fw_status write_sites(struct describer *describer, const fw_function *function, size_t at,
                             fw_error *error)
{
    for (size_t i = 0; i < function->site_count; i++, at += sizeof(struct stored_site)) {
        const fw_inline_site *site = &function->sites[i];
        if (!site->name)
            return FAIL(error, FW_ERROR_ARGUMENT, "site %zu has no name", i + 1);
        if (site->parent > i)
            return FAIL(error, FW_ERROR_ARGUMENT, "site %zu does not come after its parent, %u",
                        i + 1, site->parent);
        uint32_t inherited = file_of(describer, site->parent);
        struct stored_site stored = {.callee.line = site->line,
                                     .call = {site->parent, 0, site->call_line, site->call_column}};
        stored.callee.name = add_string(describer, site->name, 0);
        stored.callee.file = add_string(describer, site->file, inherited);
        stored.call.file = add_string(describer, site->call_file, inherited);
        write_over(describer->out, at, &stored, sizeof stored);
    }
    return check_depths(function, error);
}

static fw_status write_positions(struct describer *describer, const fw_function *function,
                                 size_t at, fw_error *error)
{
    for (size_t i = 0; i < function->position_count; i++, at += sizeof(struct stored_position)) {
        const fw_position *position = &function->positions[i];
        const char *cause = position->offset > function->code_size ? "lies past the end of the code"
                            : i > 0 && position->offset < position[-1].offset
                                ? "lies before the one that precedes it"
                            : position->site > function->site_count
                                ? "names a site that does not exist"
                                : NULL;
        if (cause) {
            error_set(error, position->offset, "code offset 0x%x: position %zu %s",
                      position->offset, i, cause);
            return FW_ERROR_ARGUMENT;
        }
        uint32_t file = add_string(describer, position->file, file_of(describer, position->site));
        struct stored_position stored = {position->offset,
                                         {position->site, file, position->line, position->column}};
        write_over(describer->out, at, &stored, sizeof stored);
    }
    return FW_OK;
}

fw_status describe_function(const fw_function *function, struct writer *out, fw_error *error)
{
    if ((function->site_count > 0 && !function->sites) ||
        (function->position_count > 0 && !function->positions))
        return FAIL(error, FW_ERROR_ARGUMENT, "it has a count of sites or positions, but no array");
    if (function->site_count > MAX_ENTRIES || function->position_count > MAX_ENTRIES)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "it has over %d sites or positions", MAX_ENTRIES);
    struct describer describer;
    describer.out = out;
    describer.start = out->size;
    describer.recent_in_use = 0;
    struct description_header header = {
        function->flags & FW_FUNCTION_INTERPRETED ? DESCRIPTION_INTERPRETED : 0,
        (uint32_t)function->site_count,
        (uint32_t)function->position_count,
        {.line = function->line}};
    size_t sites = describer.start + sizeof header;
    size_t positions = sites + function->site_count * sizeof(struct stored_site);
    write_zeroes(out,
                 positions + function->position_count * sizeof(struct stored_position) - out->size);
    header.function.name = add_string(&describer, function->name, 0);
    header.function.file = add_string(&describer, function->file, 0);
    write_over(out, describer.start, &header, sizeof header);
    TRY(write_sites(&describer, function, sites, error));
    return write_positions(&describer, function, positions, error);
}
