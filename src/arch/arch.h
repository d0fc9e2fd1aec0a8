/* What a walk needs to know about an architecture. Any host walks any target through this table;
 * native.h adds what only makes sense for the running process. Everything here is signal-safe. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include "arch/row.h"
#include "base/memory.h"
#include "base/reader.h"

/* How far a row that was read from instructions can be trusted. */
struct code_reading {
    enum code_trust {
        CODE_UNREAD,    /* there is no row */
        CODE_GUESSED,   /* any table is better */
        CODE_CERTAIN,   /* unless the function has not been told from its neighbour */
        CODE_RETURNS,   /* it was followed to a return */
        CODE_OUTERMOST, /* there is no row, and no caller */
        CODE_LEAVING,   /* there is no row: it is overwriting the way back, as longjmp does */
    } trust;
    bool varies; /* it depends on the frame's values, and not only on its pc and flags */
};

/* The words of NT_PRSTATUS, as ptrace and core files give them. */
struct kernel_registers {
    uint8_t count, pc;
    uint8_t thread_pointer; /* 0 if it has a note of its own */
    const uint8_t *slots;   /* by a general register's number; NULL if that is its slot */
};

enum { SYSTEM_CALL_ARGUMENTS = 6 };

/* How the words of NT_PRSTATUS hold the system call that a stopped thread is returning from. */
struct system_call_registers {
    uint8_t number;  /* the slot of the call's number, which is negative if there is no call */
    uint8_t result;  /* that of its result, and of the number when a call is made */
    uint8_t next_pc; /* that in which the call's instruction leaves the address after it */
    uint8_t instruction_size;
    uint8_t arguments[SYSTEM_CALL_ARGUMENTS]; /* general registers, which a call preserves */

    /* For a wait that only older architectures have, such as epoll_wait, the number of the call
     * that all have for it, such as epoll_pwait. Other numbers are returned as they are. */
    uint64_t (*portable_number)(uint64_t number);
};

/* What a function's instructions say of the distance from its sp up to its frame record. */
struct frame_size {
    uint64_t least;
    bool is_fixed; /* it has no alloca, no array of variable length and no realignment */
};

/* What the call before a return address says of one function. */
enum callee_match { CALLS_NOTHING, CALLS_ANOTHER, CALLS_BY_POINTER, CALLS_IT };

/* Here the pc of a frame includes the `mode_bits`. */
struct arch {
    fw_arch id;
    const char *name;
    uint16_t elf_machine;
    uint8_t address_size;
    uint8_t sp;
    uint8_t fp;
    uint8_t second_fp; /* another instruction set's, or else `fp` again */
    uint8_t link;      /* the register, with `has_link`, where a call leaves its address */
    uint8_t mode_bits; /* those of a pc that name its instruction set */
    bool has_link;
    bool signs_returns;   /* a return address may have a signature in its upper bits */
    bool record_hides_sp; /* a frame record may be anywhere in its frame */
    uint8_t push_size;
    uint8_t first_vector, vector_count; /* those that calls preserve, for the frame builder */
    uint8_t pc_column;                  /* the number by which an expression reads the pc */
    uint16_t column_count;              /* the ABI numbers no register beyond these */
    const char *const *register_names;  /* of the general ones */
    const struct kernel_registers *kernel_registers;
    /* NULL if a tracer cannot make a call again, because the result replaces an argument. */
    const struct system_call_registers *system_calls;
    bool has_self_pointer;  /* the thread pointer points at a word that holds it */
    register_set general;   /* the registers that a signal's context holds */
    register_set preserved; /* those that a call leaves unchanged */

    /* Whether a call instruction ends at `address`. */
    bool (*follows_call)(const struct memory *memory, uint64_t address);

    /* The function that the call before `address` names directly, if that is no stub. Only an
     * architecture with frame records has this. */
    bool (*direct_callee)(const struct memory *memory, uint64_t address, uint64_t *callee);

    /* These two find the frame pointer of a thread that has not been stopped, and may be NULL. The
     * first is for the function at [start, end), in the call that returns to `pc`. */
    struct frame_size (*frame_size)(const struct memory *memory, uint64_t start, uint64_t end,
                                    uint64_t pc);
    enum callee_match (*match_callee)(const struct memory *memory, uint64_t return_address,
                                      uint64_t function);

    /* Whether `pc` is in the code that returns from a signal handler. If so, `row` describes the
     * context that the kernel saved. */
    bool (*signal_return_row)(const struct memory *memory, uint64_t pc, bool interrupted,
                              struct row *row);

    /* Whether `pc` starts the code that makecontext has a context's function return to. */
    bool (*is_context_entry)(const struct memory *memory, uint64_t pc);

    /* Finds the row at the pc by reading the function's instructions. It may spare itself the work
     * for a row that would be trusted less than `least`. */
    struct code_reading (*row_from_code)(const struct memory *memory, const fw_registers *registers,
                                         bool interrupted, enum code_trust least, struct row *row);

    /* The row at a function's first instruction, and that of a frame record, if there are any. */
    void (*entry_row)(struct row *row);
    void (*frame_record_row)(struct row *row);

    /* With `mode_bits`: the pc of an interrupted frame, whose other registers name its mode. */
    uint64_t (*interrupted_pc)(const fw_registers *registers);

    /* How many of the first bytes are filler between functions. */
    size_t (*padding_size)(struct bytes code);

    /* The address of the word through which the PLT stub at `address` jumps, or 0. */
    uint64_t (*plt_slot)(struct bytes stub, uint64_t address);
    uint8_t plt_stub_size; /* where the section does not state it; 0 if stubs differ in size */
};

extern const struct arch arch_x86_64, arch_aarch64, arch_arm;

/* NULL if there is no such architecture. */
const struct arch *arch_by_id(fw_arch id);
const struct arch *arch_by_machine(unsigned elf_machine);
const struct arch *arch_by_name(const char *name);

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

static inline uint64_t instruction_address(const struct arch *arch, uint64_t pc)
{
    return pc & ~(uint64_t)arch->mode_bits;
}

/* An address in the instruction that a frame is at. */
static inline uint64_t lookup_address(const struct arch *arch, uint64_t pc, bool interrupted)
{
    return instruction_address(arch, pc) - !interrupted;
}

/* Wraps as the target's own arithmetic does. */
static inline uint64_t address_wrap(unsigned address_size, uint64_t address)
{
    return address_size == 8 ? address : (uint32_t)address;
}

#endif
