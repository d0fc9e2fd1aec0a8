/* Objects from LLVM, as units. */
#include <inttypes.h>

#include "base/kernel.h"
#include "deopt/stack_map.h"
#include "deopt/unit.h"
#include "jit/batch.h"
#include "loader/link.h"

static fw_status read_section(const struct link *link, size_t index, uint64_t base,
                              fw_states *states)
{
    const struct relocatable *file = &link->object;
    const struct object_section *section = &file->sections.items[index];
    struct bytes bytes = {pointer_at(link->section_addresses[index]), section->contents.size};
    uint64_t offset = offset_in_file(file, section->contents);
    if (states->states.count > 0 || offset + bytes.size > UINT32_MAX)
        return FAIL_AT(file->error, section->header, "there is a second one, or it lies past 4 GB");
    if (!bytes.data || !kernel_bytes_are_readable(bytes))
        return FAIL_AT(file->error, section->header, "it is not in memory at its header's address");
    return stack_map_read(bytes, (uint32_t)offset, base, states, file->error);
}

static fw_status read_states(const struct link *link, fw_unit *unit, fw_states *states)
{
    const struct relocatable *file = &link->object;
    for (size_t i = 0; i < file->sections.count; i++) {
        const struct object_section *section = &file->sections.items[i];
        if (section->contents.size > 0 &&
            strcmp(section->name, file->is_macho ? "__llvm_stackmaps" : ".llvm_stackmaps") == 0)
            TRY(read_section(link, i, unit->base, states));
    }
    return unit_take_states(unit, states, NULL, 0, file->error);
}

/* Before the object's constructors, which may exit too. */
static fw_status take_states(void *context, const struct link *link, fw_code *code)
{
    fw_unit *unit = context;
    fw_error *error = link->object.error;
    fw_states *states;
    TRY(fw_states_create(&states, error));
    unit->code = code;
    unit->base = code->count > 0 ? code->functions[0].start : 0;
    fw_status status = read_states(link, unit, states);
    fw_states_destroy(states);
    if (status != FW_OK)
        unit->code = NULL; /* the loader retires it */
    if (status == FW_ERROR_FORMAT && error)
        error_prefix(error, "%s: offset 0x%" PRIx64 ": the stack map", link->object.name,
                     error->offset);
    return status;
}

static fw_status load(fw_deopt *deopt, struct object_request request, void *context, fw_unit **unit,
                      fw_error *error)
{
    fw_unit *made = unit_create(deopt, context);
    request.extra_symbol = "__llvm_deoptimize";
    request.extra_address = (uintptr_t)deopt_llvm_stub;
    request.on_published = take_states;
    request.context = made;
    return unit_finish(
        made, made ? object_create(deopt->jit, &request, &made->object, error) : FAIL_MEMORY(error),
        unit);
}

fw_status fw_deopt_load(fw_deopt *deopt, const void *bytes, size_t size,
                        const fw_object_options *options, void *context, fw_unit **unit,
                        fw_error *error)
{
    return load(deopt, (struct object_request){{bytes, size}, options, .is_linked = false}, context,
                unit, error);
}

fw_status fw_deopt_load_linked(fw_deopt *deopt, const void *bytes, size_t size,
                               const fw_object_options *options, void *context, fw_unit **unit,
                               fw_error *error)
{
    return load(deopt, (struct object_request){{bytes, size}, options, .is_linked = true}, context,
                unit, error);
}
