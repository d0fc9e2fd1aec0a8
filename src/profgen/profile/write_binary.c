/* Both binary formats are LEB128 numbers. The extended one puts them in sections, after a table. */
#include "profgen/profile/summary.h"
#include "profgen/profile/write.h"

#define MAGIC UINT64_C(0x5350524f46343200) /* "SPROF42" and the format */

enum { FORMAT_BYTE_PLAIN = 0xff, FORMAT_BYTE_EXTENDED = 4, VERSION = 103 };

enum section {
    SECTION_SUMMARY = 1,
    SECTION_NAMES = 2,
    SECTION_SYMBOLS = 3,
    SECTION_OFFSETS = 4,
    SECTION_METADATA = 5,
    SECTION_CONTEXTS = 6,
    SECTION_PROFILES = 32,
};

/* A reader takes the sections in the table's order, and needs the offsets before the profiles. */
static const enum section table_order[] = {SECTION_SUMMARY, SECTION_NAMES,    SECTION_CONTEXTS,
                                           SECTION_OFFSETS, SECTION_PROFILES, SECTION_SYMBOLS,
                                           SECTION_METADATA};

/* Each section's own flags. */
enum { SUMMARY_CONTEXTS = 1 << 1, SUMMARY_FS_DISCRIMINATORS = 1 << 2, SUMMARY_PREINLINED = 1 << 4 };
enum { NAMES_MD5 = 1 << 0, NAMES_FIXED_LENGTH = 1 << 1, NAMES_UNIQUE_SUFFIX = 1 << 2 };
enum { OFFSETS_ORDERED = 1 << 0 };
enum { METADATA_PROBES = 1 << 0, METADATA_ATTRIBUTES = 1 << 1 };

struct section_header {
    uint64_t type, flags, offset, size;
};

struct encoder {
    struct profile *profile;
    const node_list *listed;
    struct writer *out;
    id_list names;     /* those in use, sorted */
    uint32_t *indices; /* among them, by name */
    size_t *offsets;   /* of the listed profiles, from the first */
    size_t table, section_start;
};

static void use_name(struct encoder *encoder, name_id name)
{
    if (encoder->indices[name] == 0)
        PUSH(&encoder->names, name);
    encoder->indices[name] = 1;
}

/* Returns whether the node or one below it is written. */
static bool use_names(struct encoder *encoder, const struct node *node)
{
    bool is_written = node->samples;
    if (!is_written && !encoder->profile->has_contexts)
        return false;
    for (size_t i = 0; node->samples && i < node->samples->calls.count; i++)
        use_name(encoder, node->samples->calls.items[i].target);
    FOR_EACH (child, &node->children)
        is_written |= use_names(encoder, *child);
    if (is_written)
        use_name(encoder, node->function);
    return is_written;
}

static struct encoder begin(struct profile *profile, const node_list *listed, uint8_t format,
                            struct writer *out)
{
    struct encoder encoder = {.profile = profile,
                              .listed = listed,
                              .out = out,
                              .indices = NEW_ARRAY(uint32_t, profile->tree.names->texts.keys.count),
                              .offsets = NEW_ARRAY(size_t, listed->count)};
    FOR_EACH (root, &profile->tree.root.children)
        use_names(&encoder, *root);
    names_sort(profile->tree.names, &encoder.names);
    for (uint32_t i = 0; i < encoder.names.count; i++)
        encoder.indices[encoder.names.items[i]] = i;
    write_uleb(out, MAGIC | format);
    write_uleb(out, VERSION);
    return encoder;
}

static void end(struct encoder *encoder)
{
    vector_deinit(&encoder->names);
    free(encoder->indices);
    free(encoder->offsets);
}

static void write_summary(const struct encoder *encoder)
{
    struct summary summary = summary_of(encoder->profile);
    uint64_t fields[] = {summary.total,      summary.highest,        summary.highest_head,
                         summary.line_count, summary.function_count, CUTOFF_COUNT};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        write_uleb(encoder->out, fields[i]);
    for (size_t i = 0; i < CUTOFF_COUNT; i++) {
        write_uleb(encoder->out, summary.cutoffs[i].share);
        write_uleb(encoder->out, summary.cutoffs[i].lowest);
        write_uleb(encoder->out, summary.cutoffs[i].line_count);
    }
}

/* Returns the section's flags. */
static unsigned write_names(const struct encoder *encoder, bool uses_md5)
{
    struct names *names = encoder->profile->tree.names;
    unsigned flags = 0;
    write_uleb(encoder->out, encoder->names.count);
    FOR_EACH (name, &encoder->names) {
        if (uses_md5)
            write_u64(encoder->out, names_guid(names, *name));
        else
            write_string(encoder->out, names_text(names, *name));
        flags |= strstr(names_text(names, *name), ".__uniq.") ? NAMES_UNIQUE_SUFFIX : 0;
    }
    return uses_md5 ? NAMES_MD5 | NAMES_FIXED_LENGTH : flags;
}

static void write_location(struct writer *out, location at)
{
    write_uleb(out, location_line(at));
    write_uleb(out, location_discriminator(at));
}

static void write_frames(const struct encoder *encoder, const struct node *node, location at,
                         size_t depth)
{
    if (node->parent->parent)
        write_frames(encoder, node->parent, node->call, depth + 1);
    else
        write_uleb(encoder->out, depth);
    write_uleb(encoder->out, encoder->indices[node->function]);
    write_location(encoder->out, at);
}

static void write_contexts(const struct encoder *encoder)
{
    size_t count = encoder->profile->has_contexts ? encoder->listed->count : 0;
    write_uleb(encoder->out, count);
    for (size_t i = 0; i < count; i++)
        write_frames(encoder, encoder->listed->items[i], 0, 1);
}

/* A listed profile is known by its context, if it has one. */
static void write_identity(const struct encoder *encoder, size_t index)
{
    write_uleb(encoder->out, encoder->profile->has_contexts
                                 ? index
                                 : encoder->indices[encoder->listed->items[index]->function]);
}

static void write_inlined(const struct encoder *encoder, const struct node *node,
                          void (*write_one)(const struct encoder *, const struct node *))
{
    size_t count = 0;
    FOR_EACH (child, &node->children)
        count += profile_is_inlined(encoder->profile, *child);
    write_uleb(encoder->out, count);
    FOR_EACH (child, &node->children) {
        if (!profile_is_inlined(encoder->profile, *child))
            continue;
        write_location(encoder->out, (*child)->call);
        write_uleb(encoder->out, encoder->indices[(*child)->function]);
        write_one(encoder, *child);
    }
}

static void write_body(const struct encoder *encoder, const struct node *node)
{
    struct writer *out = encoder->out;
    size_t next = 0;
    write_uleb(out, node->samples->total);
    write_uleb(out, node->samples->lines.count);
    FOR_EACH (line, &node->samples->lines) {
        size_t count;
        const struct call *calls =
            calls_at_line(encoder->profile->tree.names, node->samples, line->at, &next, &count);
        write_location(out, line->at);
        write_uleb(out, line->count);
        write_uleb(out, count);
        for (size_t i = 0; i < count; i++) {
            write_uleb(out, encoder->indices[calls[i].target]);
            write_uleb(out, calls[i].count);
        }
    }
    write_inlined(encoder, node, write_body);
}

static void write_profiles(struct encoder *encoder)
{
    size_t start = encoder->out->size;
    id_list order = order_by_total(encoder->listed);
    FOR_EACH (index, &order) {
        encoder->offsets[*index] = encoder->out->size - start;
        write_uleb(encoder->out, encoder->listed->items[*index]->samples->head);
        write_identity(encoder, *index);
        write_body(encoder, encoder->listed->items[*index]);
    }
    vector_deinit(&order);
}

static void write_offsets(const struct encoder *encoder)
{
    write_uleb(encoder->out, encoder->listed->count);
    for (size_t i = 0; i < encoder->listed->count; i++) {
        write_identity(encoder, i);
        write_uleb(encoder->out, encoder->offsets[i]);
    }
}

static unsigned metadata_flags(const struct profile *profile)
{
    return (profile->has_probes ? METADATA_PROBES : 0) |
           (profile->has_contexts || profile->is_preinlined ? METADATA_ATTRIBUTES : 0);
}

static void write_metadata(const struct encoder *encoder, const struct node *node)
{
    if (metadata_flags(encoder->profile) & METADATA_PROBES)
        write_uleb(encoder->out, node->samples->checksum);
    if (metadata_flags(encoder->profile) & METADATA_ATTRIBUTES)
        write_uleb(encoder->out, node->samples->attributes);
    if (!encoder->profile->has_contexts)
        write_inlined(encoder, node, write_metadata);
}

/* All that has been written since the last one ended. */
static void end_section(struct encoder *encoder, enum section type, uint64_t flags)
{
    struct section_header header = {type, flags << 32, encoder->section_start,
                                    encoder->out->size - encoder->section_start};
    for (size_t i = 0; i < COUNT_OF(table_order); i++) {
        if (table_order[i] == type)
            write_over(encoder->out, encoder->table + i * sizeof header, &header, sizeof header);
    }
    encoder->section_start = encoder->out->size;
}

void write_binary_profile(struct profile *profile, const node_list *listed, struct writer *out)
{
    struct encoder encoder = begin(profile, listed, FORMAT_BYTE_PLAIN, out);
    write_summary(&encoder);
    write_names(&encoder, false);
    write_profiles(&encoder);
    end(&encoder);
}

void write_extended_profile(struct profile *profile, const node_list *listed,
                            const id_list *symbols, bool uses_md5, struct writer *out)
{
    struct encoder encoder = begin(profile, listed, FORMAT_BYTE_EXTENDED, out);
    write_u64(out, COUNT_OF(table_order));
    encoder.table = out->size;
    write_zeroes(out, COUNT_OF(table_order) * sizeof(struct section_header));
    encoder.section_start = out->size;

    write_summary(&encoder);
    end_section(&encoder, SECTION_SUMMARY,
                (profile->has_contexts ? SUMMARY_CONTEXTS : 0) |
                    (profile->is_preinlined ? SUMMARY_PREINLINED : 0) |
                    (profile->has_fs_discriminators ? SUMMARY_FS_DISCRIMINATORS : 0));
    end_section(&encoder, SECTION_NAMES, write_names(&encoder, uses_md5));
    write_contexts(&encoder);
    end_section(&encoder, SECTION_CONTEXTS, 0);
    write_profiles(&encoder);
    end_section(&encoder, SECTION_PROFILES, 0);
    FOR_EACH (symbol, symbols)
        write_string(out, names_text(profile->tree.names, *symbol));
    end_section(&encoder, SECTION_SYMBOLS, 0);
    write_offsets(&encoder);
    end_section(&encoder, SECTION_OFFSETS, profile->has_contexts ? OFFSETS_ORDERED : 0);
    for (size_t i = 0; metadata_flags(profile) && i < listed->count; i++) {
        write_identity(&encoder, i);
        write_metadata(&encoder, listed->items[i]);
    }
    end_section(&encoder, SECTION_METADATA, metadata_flags(profile));
    end(&encoder);
}
