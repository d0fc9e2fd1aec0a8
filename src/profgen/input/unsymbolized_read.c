#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "profgen/input/scan.h"
#include "profgen/input/unsymbolized.h"

struct parser {
    FILE *file;
    const char *name;
    struct counters *counters;
    struct binary *binary;
    struct tally *tally;
    fw_error *error;

    char *buffer;
    size_t capacity;
    const char *start, *end; /* of the line, without blanks; NULL after the last */
    uint64_t line;
    bool is_unfinished; /* it has no line end */

    id_list frames;
    bool has_contexts, has_flat_counts, has_branches_or_long_ranges;
};

static ssize_t read_line(struct parser *parser)
{
    char *buffer = parser->buffer;
    size_t capacity = parser->capacity;
    ssize_t size = getline(&buffer, &capacity, parser->file);
    parser->buffer = buffer;
    parser->capacity = capacity;
    return size;
}

static void next_line(struct parser *parser)
{
    for (ssize_t size; (size = read_line(parser)) > 0;) {
        parser->is_unfinished = parser->buffer[size - 1] != '\n';
        parser->start = skip_blanks(parser->line++ ? parser->buffer
                                                   : text_after_byte_order_mark(parser->buffer));
        parser->end = trim_end(parser->start, parser->buffer + size - !parser->is_unfinished);
        if (parser->start < parser->end && *parser->start != '#')
            return;
    }
    need(feof(parser->file) || errno != ENOMEM);
    parser->start = parser->end = NULL;
}

static fw_status fail(const struct parser *parser, const char *expected)
{
    if (ferror(parser->file))
        return FAIL_ERRNO(parser->error, "%s", parser->name);
    if (!parser->start)
        return FAIL(parser->error, FW_ERROR_FORMAT,
                    "%s:%" PRIu64 ": the file is truncated; expected %s", parser->name,
                    parser->line, expected);
    return FAIL(parser->error, FW_ERROR_FORMAT, "%s:%" PRIu64 ": expected %s, not \"%.*s\"",
                parser->name, parser->line, expected, (int)MIN(parser->end - parser->start, 60),
                parser->start);
}

/* OUTSIDE if no instruction starts there. */
static place checked(struct parser *parser, uint64_t address)
{
    place at = code_place(&parser->binary->code, address + unsymbolized_base(parser->binary));
    uint8_t fact = code_fact(&parser->binary->code, at);
    if (fact != FACT_FOREIGN)
        tally_add(parser->tally, fact & FACT_START ? ADDRESS_FITS : FAULT_BETWEEN_INSTRUCTIONS, 1,
                  parser->line);
    return fact & FACT_START ? at : OUTSIDE;
}

/* NAME[:LINE[.DISCRIMINATOR]] */
static bool read_site(struct parser *parser, const char *start, const char *end)
{
    const char *colon = memrchr(start, ':', (size_t)(end - start));
    uint64_t line = 0;
    uint64_t discriminator = 0;
    const char *after = scan_decimal(scan_text(colon, ":"), &line);
    if (after != end && scan_decimal(scan_text(after, "."), &discriminator) != end) {
        colon = end;
        line = discriminator = 0;
    }
    if (colon == start || has_hex_prefix(start) || memchr(start, 0, (size_t)(end - start)))
        return false;
    struct names *names = &parser->binary->names;
    PUSH(&parser->frames, names_site(names, names_add(names, text_between(start, colon)),
                                     location_of((uint32_t)line, (uint32_t)discriminator)));
    return true;
}

static fw_status read_frame(struct parser *parser, const char *start, const char *end)
{
    uint64_t address;
    if (parser->frames.count > MAX_CONTEXT_DEPTH)
        return fail(parser, "a context of at most 4097 frames");
    if (!parser->binary->has_probes)
        return read_site(parser, start, end)
                   ? FW_OK
                   : fail(parser, "a context of function names, as a profile of lines has");
    if (!has_hex_prefix(start) || scan_hex(start, &address) != end)
        return fail(
            parser,
            "a context of addresses, as a profile of probes has (see --use-dwarf-correlation)");
    PUSH(&parser->frames, checked(parser, address));
    return FW_OK;
}

static fw_status read_context(struct parser *parser)
{
    const char *close = parser->end - 1;
    if (*close != ']')
        return fail(parser, "a context in square brackets");
    for (const char *start = parser->start + 1; start < close;) {
        const char *separator = memmem(start, (size_t)(close - start), " @ ", 3);
        TRY(read_frame(parser, start, separator ?: close));
        start = separator ? separator + 3 : close;
    }
    next_line(parser);
    return FW_OK;
}

/* Cuts a range to the span of the code. It is from OUTSIDE if nothing is left. */
static struct count within_code(const struct parser *parser, uint64_t from, uint64_t to,
                                uint64_t count)
{
    const struct code *code = &parser->binary->code;
    uint64_t base = unsymbolized_base(parser->binary);
    uint64_t first = MAX(from + base, code->origin + 1);
    uint64_t last = MIN(to + base, code->origin + code->end - 1);
    return (struct count){first <= last ? code_place(code, first) : OUTSIDE, code_place(code, last),
                          count};
}

static void add_count(struct parser *parser, uint32_t context, enum counted what, uint64_t from,
                      uint64_t to, uint64_t times)
{
    struct count count = {checked(parser, from), checked(parser, to), times};
    if (what == COUNTED_RANGE)
        count = within_code(parser, from, to, times);
    parser->has_branches_or_long_ranges |= what == COUNTED_BRANCH || from != to;
    if (what == COUNTED_RANGE && from > to) {
        tally_add(parser->tally, FAULT_BACKWARD_RANGE, 1, parser->line);
    } else if ((what == COUNTED_RANGE ? count.from : count.to) == OUTSIDE) {
        tally_add(parser->tally, FAULT_COUNT_OUTSIDE, 1, parser->line);
    } else {
        tally_add(parser->tally, COUNTS_READ, 1, parser->line);
        counters_add(parser->counters, context, what, count);
    }
}

static fw_status read_counts(struct parser *parser, uint32_t context, enum counted what)
{
    bool is_range = what == COUNTED_RANGE;
    uint64_t left;
    if (!parser->start || scan_decimal(parser->start, &left) != parser->end)
        return fail(parser, is_range ? "the number of ranges" : "the number of branches");
    for (next_line(parser); left > 0; left--, next_line(parser)) {
        uint64_t from = 0;
        uint64_t to = 0;
        uint64_t count;
        const char *at =
            scan_hex(scan_text(scan_hex(parser->start, &from), is_range ? "-" : "->"), &to);
        if (!at || scan_decimal(scan_text(at, ":"), &count) != parser->end)
            return fail(parser, is_range ? "a range, as FIRST-LAST:COUNT"
                                         : "a branch, as SOURCE->TARGET:COUNT");
        if (parser->is_unfinished)
            tally_add(parser->tally, FAULT_CUT_LINE, 1, parser->line);
        add_count(parser, context, what, from, to, count);
    }
    return FW_OK;
}

static fw_status read_all(struct parser *parser)
{
    for (next_line(parser); parser->start;) {
        bool has_context = *parser->start == '[';
        if (has_context ? parser->has_flat_counts : parser->has_contexts)
            return fail(parser,
                        has_context ? "the number of ranges" : "a context in square brackets");
        parser->has_contexts = has_context;
        parser->has_flat_counts = !has_context;
        parser->frames.count = 0;
        if (has_context)
            TRY(read_context(parser));
        uint32_t context = counters_context(parser->counters, &parser->frames);
        TRY(read_counts(parser, context, COUNTED_RANGE));
        TRY(read_counts(parser, context, COUNTED_BRANCH));
    }
    if (ferror(parser->file))
        return FAIL_ERRNO(parser->error, "%s", parser->name);
    if (parser->tally->of[COUNTS_READ].count == 0)
        return FW_OK;
    bool is_plain =
        parser->binary->options->ignores_branches || !parser->has_branches_or_long_ranges;
    return counters_accept(parser->counters,
                           parser->has_contexts ? SAMPLES_WITH_STACKS
                           : is_plain           ? SAMPLES_PLAIN
                                                : SAMPLES_BRANCHES,
                           parser->name, parser->error);
}

fw_status unsymbolized_read(FILE *file, const char *name, struct counters *counters,
                            struct tally *tally, fw_error *error)
{
    struct parser parser = {.file = file,
                            .name = name,
                            .counters = counters,
                            .binary = counters->source->binary,
                            .tally = tally,
                            .error = error};
    fw_status status = read_all(&parser);
    tally_name_file(tally, name);
    free(parser.buffer);
    vector_deinit(&parser.frames);
    return status;
}
