#include "deopt/layout.h"

#include "tables/program.h"

static const char *take_saved(const struct row *row, unsigned column, int32_t *offset)
{
    *offset = row_has(row, column, SAVED_AT_CFA) ? row->operand[column] : 0;
    return *offset < 0 || !(row->described & REGISTER_BIT(column)) ||
                   row_has(row, column, SAVED_SAME)
               ? NULL
               : "its unwind table has a register saved elsewhere than in the frame";
}

const char *layout_at(const struct generated *function, uint64_t pc, struct layout *layout)
{
    struct module module;
    struct fde fde;
    enum table_kind kind;
    struct row row;
    struct fault fault;
    generated_as_module(function, &module);
    if (module_find_fde(&module, pc - 1, &fde, &kind) != FDE_FOUND)
        return "its function has no unwind table; in LLVM, give it `uwtable`";
    const struct cfi_section *section = &module.tables[kind].section;
    if (!cfi_row_at(section, &fde, pc - 1, &row, &fault))
        return fault.cause;
    if (row.cfa_kind != CFA_REGISTER || row.cfa_offset != (int32_t)row.cfa_offset ||
        row.cfa_register >= MACHINE_REGISTERS ||
        !((NATIVE_ARCH->preserved | REGISTER_BIT(NATIVE_SP)) & REGISTER_BIT(row.cfa_register)))
        return "its unwind table does not find the frame from sp or a preserved register";

    *layout = (struct layout){row.cfa_register, .cfa_offset = (int32_t)row.cfa_offset};
    const char *mistake = NULL;
    for (unsigned i = 0, first = 0; i < MACHINE_SAVED_COUNT && !mistake; i++) {
        if (machine_saved[i] - first >= FW_REGISTER_COUNT &&
            !cfi_columns_at(section, &fde, pc - 1, first = machine_saved[i], &row, &fault))
            return fault.cause;
        mistake = take_saved(&row, machine_saved[i] - first, &layout->saved[i]);
    }
    int32_t return_slot = layout->saved[MACHINE_RETURN_INDEX];
    if (return_slot == 0 || (MACHINE_RETURN_SIZE > 0 && return_slot != -MACHINE_RETURN_SIZE))
        return "the function's return address is not saved in its frame";
    return mistake;
}

bool layout_has_saved_at(const struct layout *layout, int64_t start, unsigned size)
{
    for (unsigned i = 0; i < MACHINE_SAVED_COUNT; i++) {
        int32_t saved = layout->saved[i];
        if (saved != 0 && start < saved + (int64_t)sizeof(uint64_t) && start + size > saved)
            return true;
    }
    return false;
}

static UNSANITIZED uint64_t read_slot(uint64_t cfa, int32_t offset)
{
    return *(const uint64_t *)pointer_at(cfa + (uint64_t)offset);
}

uint64_t layout_return_address(const struct layout *layout, struct machine *machine)
{
    return read_slot(layout_cfa(layout, machine), layout->saved[MACHINE_RETURN_INDEX]) &
           native_address_mask();
}

void layout_leave(const struct layout *layout, struct machine *machine)
{
    uint64_t cfa = layout_cfa(layout, machine);
    for (unsigned i = 0; i < MACHINE_SAVED_COUNT; i++)
        machine->leaving.saved[i] = layout->saved[i] ? read_slot(cfa, layout->saved[i])
                                                     : *machine_register(machine, machine_saved[i]);
    machine->leaving.saved[MACHINE_RETURN_INDEX] &= native_address_mask();
    machine->leaving.sp = cfa - MACHINE_RETURN_SIZE;
}
