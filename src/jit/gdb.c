/* gdb's time grows with the square of the number of symbol files, and a file cannot be changed. So
 * neighbours share one, which is written again when they change. A group swallows neighbours that
 * are no larger, like the digits of a binary counter: groups stay few, and a function that is added
 * at the end is written about five times. No two overlap, since gdb would drop one. */
#include "jit/gdb.h"

#include "base/error.h"
#include "jit/gdb_list.h"
#include "jit/index.h"
#include "jit/symbol_file.h"

enum { MAX_GROUP_SIZE = 1024 };

struct gdb_group {
    struct jit_code_entry entry;
    struct writer file; /* empty for a batch that has an image */
    uint64_t start, end;
    size_t count;
    function_pointer functions[]; /* by address */
};

typedef VECTOR(function_pointer) function_vector;
typedef VECTOR(struct gdb_group *) group_vector;

/* The groups [first, end). */
struct span {
    size_t first, end;
};

static void destroy_group(struct gdb_group *group)
{
    gdb_list_remove(&group->entry);
    writer_deinit(&group->file);
    free(group);
}

static struct gdb_group *create_group(const fw_jit *jit, const function_pointer *functions,
                                      size_t count)
{
    struct gdb_group *group = malloc(sizeof *group + count * sizeof(function_pointer));
    if (!group)
        return NULL;
    *group = (struct gdb_group){
        .start = functions[0]->start, .end = function_end(functions[count - 1]), .count = count};
    memcpy((void *)group->functions, (const void *)functions, count * sizeof(function_pointer));
    if (!function_image(functions[0]))
        group->file = symbol_file_write(jit, functions, count);
    if (!group->file.failed)
        return group;
    destroy_group(group);
    return NULL;
}

static void list_group(struct gdb_group *group)
{
    const struct generated_image *image = function_image(group->functions[0]);
    gdb_list_add(&group->entry, image ? (struct bytes){image->bytes, (size_t)image->size}
                                      : writer_bytes(&group->file));
}

static bool partition(const fw_jit *jit, const function_vector *functions, group_vector *groups)
{
    for (size_t first = 0, end = 0, count; first < functions->count; first += count) {
        const struct generated_image *image = function_image(functions->items[first]);
        while (end < functions->count && function_image(functions->items[end]) == image)
            end++;
        size_t parts = image ? 1 : 1 + (end - first - 1) / MAX_GROUP_SIZE;
        count = (end - first) / parts;
        if (!vector_reserve(groups, groups->count + 1) ||
            !(groups->items[groups->count] = create_group(jit, functions->items + first, count)))
            return false;
        groups->count++;
    }
    return true;
}

static int compare_functions(const void *left, const void *right)
{
    return THREE_WAY((*(const function_pointer *)left)->start,
                     (*(const function_pointer *)right)->start);
}

static bool can_swallow(const struct gdb_group *neighbour, size_t count)
{
    return neighbour->count <= count && neighbour->count + count <= MAX_GROUP_SIZE &&
           !(neighbour->count > 0 && function_image(neighbour->functions[0]));
}

static struct span widen(const fw_jit *jit, struct span span, size_t count)
{
    struct gdb_group *const *groups = jit->gdb_groups.items;
    for (size_t i = span.first; i < span.end; i++)
        count += groups[i]->count;
    for (;;) {
        if (span.first > 0 && can_swallow(groups[span.first - 1], count))
            count += groups[--span.first]->count;
        else if (span.end < jit->gdb_groups.count && can_swallow(groups[span.end], count))
            count += groups[span.end++]->count;
        else
            return span;
    }
}

/* Puts new groups in place of the span, with its functions and those given, which it frees. The
 * new files are listed first, so gdb is never without a function. */
static bool regroup(fw_jit *jit, struct span span, function_vector functions)
{
    bool has_memory = true;
    span = widen(jit, span, functions.count);
    for (size_t i = span.first; i < span.end; i++) {
        const struct gdb_group *group = jit->gdb_groups.items[i];
        for (size_t j = 0; j < group->count; j++)
            has_memory &= vector_push(&functions, group->functions[j]);
    }
    vector_sort(&functions, compare_functions);
    group_vector made = {0};
    has_memory = has_memory && partition(jit, &functions, &made) &&
                 vector_reserve(&jit->gdb_groups, jit->gdb_groups.count + made.count);
    for (size_t i = 0; i < made.count; i++)
        (has_memory ? list_group : destroy_group)(made.items[i]);
    if (has_memory && (made.count > 0 || span.first < span.end)) {
        for (size_t i = span.first; i < span.end; i++)
            destroy_group(jit->gdb_groups.items[i]);
        vector_splice(&jit->gdb_groups, span.first, span.end - span.first, made.count);
        for (size_t i = 0; i < made.count; i++)
            jit->gdb_groups.items[span.first + i] = made.items[i];
    }
    vector_deinit(&made);
    vector_deinit(&functions);
    return has_memory;
}

static struct span groups_over(const fw_jit *jit, uint64_t start, uint64_t end)
{
    struct gdb_group *const *groups = jit->gdb_groups.items;
    struct span span = {0, jit->gdb_groups.count};
    while (span.end > 0 && groups[span.end - 1]->start >= end)
        span.end--;
    for (span.first = span.end; span.first > 0 && groups[span.first - 1]->end > start;)
        span.first--;
    return span;
}

static fw_status collect(fw_jit *jit, fw_code *batch, void *vector)
{
    (void)jit;
    function_vector *functions = vector;
    for (uint32_t i = 0; i < batch->count; i++) {
        if (function_is_native(&batch->functions[i]) &&
            !vector_push(functions, &batch->functions[i])) {
            vector_deinit(functions);
            return FW_ERROR_MEMORY;
        }
    }
    return FW_OK;
}

fw_status gdb_add(fw_jit *jit, fw_code *batch, fw_error *error)
{
    function_vector added = {0};
    if (collect(jit, batch, &added) != FW_OK)
        return FAIL_MEMORY(error);
    if (added.count == 0)
        return FW_OK;
    struct span span =
        groups_over(jit, added.items[0]->start, function_end(added.items[added.count - 1]));
    return regroup(jit, span, added) ? FW_OK : FAIL_MEMORY(error);
}

fw_status gdb_add_all(fw_jit *jit, fw_error *error)
{
    function_vector all = {0};
    return index_visit(jit, collect, &all) == FW_OK && regroup(jit, (struct span){0, 0}, all)
               ? FW_OK
               : FAIL_MEMORY(error);
}

/* False if the group had none of them. */
static bool drop_functions(struct gdb_group *group, const fw_code *batch)
{
    size_t count = group->count;
    group->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (function_batch(group->functions[i]) != batch)
            group->functions[group->count++] = group->functions[i];
    }
    return group->count < count;
}

void gdb_remove(fw_jit *jit, const fw_code *batch)
{
    if (batch->count == 0)
        return;
    struct span span = groups_over(jit, batch->functions[0].start,
                                   function_end(&batch->functions[batch->count - 1]));
    bool has_changed = false;
    for (size_t i = span.first; i < span.end; i++)
        has_changed |= drop_functions(jit->gdb_groups.items[i], batch);
    if (!has_changed)
        return;
    if (!regroup(jit, span, (function_vector){0})) {
        for (size_t i = span.first; i < span.end; i++)
            gdb_list_remove(&jit->gdb_groups.items[i]->entry);
    }
    gdb_list_lift_breakpoints();
}

void gdb_remove_all(fw_jit *jit)
{
    if (jit->gdb_groups.count == 0)
        return;
    while (jit->gdb_groups.count > 0)
        destroy_group(jit->gdb_groups.items[--jit->gdb_groups.count]);
    gdb_list_lift_breakpoints();
}
