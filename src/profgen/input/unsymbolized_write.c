#include "profgen/common/print.h"
#include "profgen/input/unsymbolized.h"

struct heading {
    size_t text; /* its offset among those of all */
    uint32_t context;
};

static void write_place(const struct binary *binary, struct writer *out, place at)
{
    uint64_t address = at == OUTSIDE ? UNSYMBOLIZED_OUTSIDE : binary->code.origin + at;
    write_hex(out, address - unsymbolized_base(binary), 0);
}

static void write_frames(const struct binary *binary, struct writer *out, id_list frames)
{
    for (size_t i = 0; i < frames.count; i++) {
        write_text(out, i > 0 ? " @ " : "");
        if (binary->has_probes) {
            write_text(out, "0x");
            write_place(binary, out, frames.items[i]);
            continue;
        }
        struct site site = binary->names.sites.items[frames.items[i]];
        write_name(out, &binary->names, site.function);
        if (i + 1 < frames.count) {
            write_u8(out, ':');
            write_location(out, site.at);
        }
    }
    write_u8(out, '\0');
}

static int compare_headings(const void *a, const void *b, void *texts)
{
    return strcmp((char *)texts + ((const struct heading *)a)->text,
                  (char *)texts + ((const struct heading *)b)->text);
}

static int compare_counts(const void *left, const void *right)
{
    const struct count *a = left;
    const struct count *b = right;
    return THREE_WAY(a->from, b->from) ?: THREE_WAY(a->to, b->to);
}

static void write_counts(const struct counters *counters, struct writer *out,
                         struct count_list list, const char *separator)
{
    const char *indent = counters->kind == SAMPLES_WITH_STACKS ? "  " : "";
    vector_sort(&list, compare_counts);
    write_text(out, indent);
    write_decimal(out, list.count);
    write_u8(out, '\n');
    FOR_EACH (count, &list) {
        write_text(out, indent);
        write_place(counters->source->binary, out, count->from);
        write_text(out, separator);
        write_place(counters->source->binary, out, count->to);
        write_u8(out, ':');
        write_decimal(out, count->count);
        write_u8(out, '\n');
    }
}

void unsymbolized_write(const struct counters *counters, struct writer *out)
{
    struct writer texts = writer_growing();
    VECTOR(struct heading) headings = {0};
    for (uint32_t i = 0; i < counters->contexts.count; i++) {
        const struct context *context = &counters->contexts.items[i];
        if (context->ranges.count + context->branches.count == 0)
            continue;
        PUSH(&headings, (struct heading){texts.size, i});
        write_frames(counters->source->binary, &texts, counters_frames(counters, i));
    }
    need(!texts.failed);
    if (headings.count > 1)
        qsort_r(headings.items, headings.count, sizeof *headings.items, compare_headings,
                texts.data);
    FOR_EACH (heading, &headings) {
        if (counters->kind == SAMPLES_WITH_STACKS) {
            write_u8(out, '[');
            write_text(out, (const char *)texts.data + heading->text);
            write_text(out, "]\n");
        }
        write_counts(counters, out, counters->contexts.items[heading->context].ranges, "-");
        write_counts(counters, out, counters->contexts.items[heading->context].branches, "->");
    }
    vector_deinit(&headings);
    writer_deinit(&texts);
}
