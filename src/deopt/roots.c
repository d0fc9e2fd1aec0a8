#include "deopt/roots.h"

#include <inttypes.h>

#include "deopt/storage.h"
#include "jit/batch.h"

static void add(struct roots *roots, void *reference)
{
    roots->is_out_of_memory |= !vector_push(&roots->references, (void **)reference);
}

/* `*home` is NULL for what cannot move, and for a result that its call has yet to give. Returns
 * NULL, or why it cannot be found. */
static UNSANITIZED const char *find_home(const struct activation *frame,
                                         const struct layout *layout, struct location at,
                                         uint64_t **home)
{
    const char *lost = "an unwind table does not say where a register is saved";
    *home = NULL;
    if (at.where == IN_REGISTER) {
        *home = frame->homes[at.reg];
        if (*home ||
            ((MACHINE_RESULTS & REGISTER_BIT(at.reg)) && activation_is_before_its_state(frame)))
            return NULL;
        return NATIVE_ARCH->preserved & REGISTER_BIT(at.reg)
                   ? lost
                   : "a reference is in a register that its call does not preserve";
    }
    if (at.where != IN_SLOT)
        return NULL;
    if (at.reg != NATIVE_SP && !frame->homes[at.reg])
        return lost;
    uint64_t address =
        (at.reg == NATIVE_SP ? frame->sp : *frame->homes[at.reg]) + (uint64_t)at.operand;
    *home = pointer_at(address);
    uint64_t size = frame->cfa + layout->argument_size - frame->sp;
    if (address < frame->sp || address - frame->sp + sizeof **home > size)
        return "a slot lies outside its frame";
    return layout_has_saved_at(layout, (int64_t)(address - frame->cfa), sizeof **home)
               ? "a slot is that of a saved register or of the return address"
               : NULL;
}

static UNSANITIZED void add_derived(struct roots *roots, uint64_t *pointer, const uint64_t *base)
{
    roots->is_out_of_memory |=
        !vector_push(&roots->derived, (struct derived){pointer, base, *pointer - *base});
}

fw_status roots_add_state(struct roots *roots, const struct activation *frame, size_t number,
                          fw_error *error)
{
    const struct state_table *table = &frame->unit->table;
    struct state_head state = state_head_of(table, number);
    const uint8_t *at = state.parts;
    for (uint32_t left = state.frame_count + state.object_count + state.has_roots; left > 0;
         left--) {
        struct part part;
        const uint8_t *next = take_part(table, &at, &part);
        uint64_t *base = NULL;
        for (uint32_t i = 0; i < part.count; i++) {
            struct location value = take_location(&at);
            uint64_t *home;
            if (value.type != FW_TYPE_REFERENCE && part.kind != PART_ROOTS)
                continue;
            const char *mistake = find_home(frame, state.layout, value, &home);
            if (mistake)
                return FAIL(error, FW_ERROR_UNSUPPORTED, "state %zu: %s", number, mistake);
            if (value.type == FW_TYPE_REFERENCE && (base = home))
                add(roots, home);
            else if (home && base)
                add_derived(roots, home, base);
        }
        at = next ?: at;
    }
    return FW_OK;
}

/* A function without any state has no references. */
static bool has_states(const struct activation *frame)
{
    const struct state_table *table = &frame->unit->table;
    const struct generated_function *function = &frame->function->function;
    uint64_t end = function_end(function) - MIN(function_end(function), frame->unit->base);
    size_t count = state_table_count_up_to(table, end);
    return count > 0 && frame->unit->base + state_at(table, count - 1) > function->start;
}

fw_status roots_add_activation(void *roots, const struct activation *frame, fw_error *error)
{
    uint64_t at = frame->pc - frame->unit->base;
    ptrdiff_t number =
        frame->is_interrupted ? -1 : state_table_find_during(&frame->unit->table, at);
    if (frame->has_exited || (number < 0 && !has_states(frame)))
        return FW_OK;
    fw_status status = number >= 0
                           ? roots_add_state(roots, frame, (size_t)number, error)
                           : FAIL(error, FW_ERROR_ARGUMENT,
                                  "it is on a stack at 0x%" PRIx64 ", where it has no state", at);
    if (status != FW_OK)
        error_prefix(error, "function \"%.200s\"",
                     function_name(space_at(frame->function->space, frame->function->offset)));
    return status;
}

static void add_values(struct roots *roots, fw_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i].type == FW_TYPE_REFERENCE)
            add(roots, (void *)&values[i].reference);
    }
}

static void add_blocks(struct roots *roots, struct list *blocks)
{
    LIST_FOR_EACH (struct rebuilt, block, blocks) {
        for (size_t i = 0; i < block->exit.frame_count; i++)
            add_values(roots, block->exit.frames[i].values, block->exit.frames[i].value_count);
        for (size_t i = 0; i < block->object_count; i++) {
            add(roots, (void *)&block->objects[i].reference);
            add_values(roots, block->objects[i].fields, block->objects[i].field_count);
        }
    }
}

void roots_add_storage(struct roots *roots, struct storage *storage)
{
    add_blocks(roots, &storage->running);
    add_blocks(roots, &storage->kept);
}

static int compare_addresses(const void *left, const void *right)
{
    return THREE_WAY(*(const uintptr_t *)left, *(const uintptr_t *)right);
}

/* Inlined frames share slots, and a copying collector would move such an object twice. */
UNSANITIZED void roots_collect(struct roots *roots, fw_collector *collector, void *argument)
{
    void ***references = roots->references.items;
    size_t count = 0;
    if (roots->references.count > 1)
        qsort((void *)references, roots->references.count, sizeof *references, compare_addresses);
    for (size_t i = 0; i < roots->references.count; i++) {
        if (count == 0 || references[i] != references[count - 1])
            references[count++] = references[i];
    }
    collector(argument, references, count);
    for (size_t i = 0; i < roots->derived.count; i++) {
        const struct derived *derived = &roots->derived.items[i];
        *derived->pointer = *derived->base + derived->distance;
    }
}

void roots_deinit(struct roots *roots)
{
    vector_deinit(&roots->references);
    vector_deinit(&roots->derived);
}
