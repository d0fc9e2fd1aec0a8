/* Loads the input with its stack map, and decodes each state that was accepted. */
#include "deopt.h"
#include "deopt/runtime.h"

static void *resolve(void *context, const char *symbol)
{
    (void)context, (void)symbol;
    return (void *)&deopt;
}

static void decode(const struct state_table *table, size_t number)
{
    struct state_head state = state_head_of(table, number);
    const uint8_t *at = state.parts;
    uint32_t values = 0;
    for (uint32_t left = state.frame_count + state.object_count + state.has_roots; left > 0;
         left--) {
        struct part part;
        const uint8_t *next = take_part(table, &at, &part);
        for (uint32_t i = 0; i < part.count; i++, values += part.kind != PART_ROOTS) {
            struct location value = take_location(&at);
            if (value.size - 1U >= sizeof(uint64_t) ||
                (value.where == IN_OBJECT && value.operand >= state.object_count) ||
                (value.where == IN_REGISTER && value.reg >= MACHINE_REGISTERS &&
                 !register_is_vector(value.reg)))
                abort();
        }
        at = next ?: at;
    }
    if (values != state.value_count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fw_object_options options = {sizeof options, "input", resolve, NULL,
                                 .flags = FW_OBJECT_NO_CONSTRUCTORS};
    fw_unit *unit;
    start_once();
    if (fw_deopt_load(deopt, data, size, &options, NULL, &unit, &(fw_error){0}) != FW_OK)
        return 0;
    for (size_t i = 0; i < unit->table.states.count; i++)
        decode(&unit->table, i);
    fw_unit_invalidate(unit, NULL);
    fw_deopt_safepoint(attached);
    return 0;
}
