#include "profgen/common/print.h"
#include "profgen/profile/write.h"

static void indent(struct writer *out, size_t depth)
{
    if (writer_has_room(out, depth)) {
        memset(out->data + out->size, ' ', depth);
        out->size += depth;
    }
}

static void write_count(struct writer *out, uint64_t count)
{
    write_u8(out, ':');
    write_decimal(out, count);
}

static void start_line(struct writer *out, size_t depth, location at)
{
    indent(out, depth);
    write_location(out, at);
    write_text(out, ": ");
}

static void write_note(struct writer *out, size_t depth, const char *name, uint64_t value)
{
    indent(out, depth);
    write_text(out, name);
    write_decimal(out, value);
    write_u8(out, '\n');
}

static void write_body(const struct profile *profile, const struct node *node, size_t depth,
                       struct writer *out)
{
    const struct names *names = profile->tree.names;
    size_t next = 0;
    write_u8(out, '\n');
    FOR_EACH (line, &node->samples->lines) {
        start_line(out, depth, line->at);
        write_decimal(out, line->count);
        size_t count;
        const struct call *calls = calls_at_line(names, node->samples, line->at, &next, &count);
        for (size_t i = 0; i < count; i++) {
            write_u8(out, ' ');
            write_name(out, names, calls[i].target);
            write_count(out, calls[i].count);
        }
        write_u8(out, '\n');
    }
    FOR_EACH (child, &node->children) {
        if (!profile_is_inlined(profile, *child))
            continue;
        start_line(out, depth, (*child)->call);
        write_name(out, names, (*child)->function);
        write_count(out, (*child)->samples->total);
        write_body(profile, *child, depth + 1, out);
    }
    if (profile->has_probes)
        write_note(out, depth, "!CFGChecksum: ", node->samples->checksum);
    if (node->samples->attributes)
        write_note(out, depth, "!Attributes: ", node->samples->attributes);
}

static void write_context(const struct names *names, const struct node *node, struct writer *out)
{
    if (node->parent->parent) {
        write_context(names, node->parent, out);
        write_u8(out, ':');
        write_location(out, node->call);
        write_text(out, " @ ");
    }
    write_name(out, names, node->function);
}

void write_text_profile(const struct profile *profile, const node_list *listed, struct writer *out)
{
    id_list order = order_by_total(listed);
    FOR_EACH (index, &order) {
        const struct node *node = listed->items[*index];
        write_text(out, profile->has_contexts ? "[" : "");
        write_context(profile->tree.names, node, out);
        write_text(out, profile->has_contexts ? "]" : "");
        write_count(out, node->samples->total);
        write_count(out, node->samples->head);
        write_body(profile, node, 1, out);
    }
    vector_deinit(&order);
}
