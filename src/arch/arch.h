/* What a walk needs to know about an architecture. Any host walks any target through this table;
 * native.h adds what only makes sense for the running process. Everything here is signal-safe. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include "arch/row.h"
#include "base/memory.h"
#include "base/reader.h"

struct arch {
    fw_arch id;
    uint16_t elf_machine;
    uint8_t address_size;
    uint8_t sp;
    uint8_t fp;
    uint8_t pc_column;                 /* the number by which an expression reads the pc */
    uint16_t column_count;             /* the ABI numbers no register beyond these */
    const char *const *register_names; /* of the general ones */
    register_set general;              /* the registers that a signal's context holds */
    register_set preserved;            /* those that a call leaves unchanged */

    /* Whether a call instruction ends at `address`. */
    bool (*follows_call)(const struct memory *memory, uint64_t address);

    /* The function that the call before `address` names directly, if that is no stub. */
    bool (*direct_callee)(const struct memory *memory, uint64_t address, uint64_t *callee);

    /* Whether `pc` is in the code that returns from a signal handler. If so, `row` describes the
     * context that the kernel saved. */
    bool (*signal_return_row)(const struct memory *memory, uint64_t pc, bool interrupted,
                              struct row *row);

    /* Whether `pc` starts the code that makecontext has a context's function return to. */
    bool (*is_context_entry)(const struct memory *memory, uint64_t pc);

    /* Finds the row at the pc by reading instructions up to the function's return. */
    bool (*row_from_code)(const struct memory *memory, const fw_registers *registers,
                          bool interrupted, struct row *row);

    /* The row at a function's first instruction, and that of a frame with a frame record. */
    void (*entry_row)(struct row *row);
    void (*frame_record_row)(struct row *row);

    /* How many of the first bytes are filler between functions. */
    size_t (*padding_size)(struct bytes code);

    /* The address of the word through which the PLT stub at `address` jumps, or 0. */
    uint64_t (*plt_slot)(struct bytes stub, uint64_t address);
    uint8_t plt_stub_size; /* where the section does not state it */
};

extern const struct arch arch_x86_64;

/* NULL if there is no such architecture. */
const struct arch *arch_by_id(fw_arch id);
const struct arch *arch_by_machine(unsigned elf_machine);

static inline bool registers_get(const fw_registers *registers, uint64_t number, uint64_t *value)
{
    if (number >= FW_REGISTER_COUNT || !(registers->known & REGISTER_BIT(number)))
        return false;
    *value = registers->value[number];
    return true;
}

static inline void registers_set(fw_registers *registers, unsigned number, uint64_t value)
{
    registers->known |= REGISTER_BIT(number);
    registers->value[number] = value;
}

/* Wraps as the target's own arithmetic does. */
static inline uint64_t address_wrap(unsigned address_size, uint64_t address)
{
    return address_size == 8 ? address : (uint32_t)address;
}

#endif
