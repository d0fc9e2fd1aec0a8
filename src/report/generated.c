#include "report/generated.h"

#include "codemap/description.h"

static int compare_owners(const struct generated_record *a, const struct generated_record *b)
{
    return THREE_WAY(a->process, b->process) ?: THREE_WAY(a->serial, b->serial);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct generated_record *a = left;
    const struct generated_record *b = right;
    return compare_owners(a, b) ?: THREE_WAY(a->offset, b->offset);
}

/* A piece may have been written twice. */
static void join_pieces(const struct generated_record *pieces, size_t count, struct writer *out)
{
    writer_clear(out);
    for (size_t i = 0; i < count; i++) {
        if (pieces[i].offset == out->size)
            write_bytes(out, pieces[i].piece.data, pieces[i].piece.size);
    }
}

static void describe_by_name(const struct generated_record *first, struct writer *out)
{
    struct reader flags = reader_of(first->piece);
    struct description_header header = {read_u32(&flags), .function.name = sizeof header};
    writer_clear(out);
    write_bytes(out, &header, sizeof header);
    write_bytes(out, first->name.data, first->name.size);
    write_u8(out, 0);
}

/* Functions with one description are one, so a runtime that compiles the same again and again adds
 * no stacks. The names of a function with an image depend on its address. */
static bool add_code(struct generated_index *index, struct profile *profile,
                     const struct generated_record *head, struct bytes whole)
{
    const uint64_t id[] = {head->process, head->serial};
    uint32_t number = (uint32_t)profile->code.count;
    if (interner_find(&index->ids, KEY_OF(id)) != NO_INDEX)
        return true;
    if (head->image == 0 && head->start != 0) {
        uint32_t alike = interner_add(&index->descriptions, whole);
        if (alike == NO_INDEX ||
            (alike == index->firsts.count && !vector_push(&index->firsts, number)))
            return false;
        number = index->firsts.items[alike];
    }
    if (interner_add(&index->ids, KEY_OF(id)) == NO_INDEX || !vector_push(&index->numbers, number))
        return false;
    if (number < profile->code.count)
        return true;
    struct profile_code code = {
        head->start, {arena_copy(&profile->arena, whole), whole.size}, NO_INDEX};
    return code.bytes.data && vector_push(&profile->code, code);
}

/* Most come whole. Taking those at once spares reading their part of the file again. */
bool generated_index_add(struct generated_index *index, struct profile *profile,
                         const struct generated_record *record)
{
    return record->image == 0 && record->offset == 0 && record->piece.size == record->size
               ? add_code(index, profile, record, record->piece)
               : vector_push(&index->pieces, *record);
}

bool generated_index_finish(struct generated_index *index, struct profile *profile)
{
    const struct generated_record *pieces = index->pieces.items;
    struct writer whole = writer_growing();
    bool has_memory = true;
    vector_sort(&index->pieces, compare_pieces);
    for (size_t first = 0, end = 0; has_memory && first < index->pieces.count; first = end) {
        while (end < index->pieces.count && compare_owners(&pieces[first], &pieces[end]) == 0)
            end++;
        join_pieces(pieces + first, end - first, &whole);
        bool is_whole = whole.size == pieces[first].size;
        if (!is_whole) {
            has_memory =
                profile_add_note(profile, "some generated code lacks lines and inlined calls: the "
                                          "profile has only a part of its description");
            describe_by_name(&pieces[first], &whole);
        }
        if (is_whole || pieces[first].name.size > 0)
            has_memory &=
                !whole.failed && add_code(index, profile, &pieces[first], writer_bytes(&whole));
    }
    writer_deinit(&whole);
    for (size_t i = 0; has_memory && i < index->pieces.count; i++) {
        uint32_t own = generated_index_find(index, pieces[i].process, pieces[i].serial);
        if (own != NO_INDEX && pieces[i].image != 0)
            profile->code.items[own].image =
                generated_index_find(index, pieces[i].process, pieces[i].image);
    }
    return has_memory;
}

uint32_t generated_index_find(const struct generated_index *index, uint64_t process,
                              uint64_t serial)
{
    const uint64_t id[] = {process, serial};
    uint32_t found = interner_find(&index->ids, KEY_OF(id));
    return found == NO_INDEX ? NO_INDEX : index->numbers.items[found];
}

void generated_index_deinit(struct generated_index *index)
{
    vector_deinit(&index->pieces);
    interner_deinit(&index->ids);
    interner_deinit(&index->descriptions);
    vector_deinit(&index->numbers);
    vector_deinit(&index->firsts);
}
