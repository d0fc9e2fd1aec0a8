/* Chooses among the ways to read a frame from the code: ahead to a return, from the prologue, or as
 * one that has done nothing yet. */
#include "arch/arm/prologue.h"
#include "arch/arm/rewind.h"
#include "arch/linked/to_return.h"

/* The nearest may be data, or a later part of the function. */
enum { MAX_PUSHES_TRIED = 3 };

enum { MAX_DISTANCE_FROM_CALL = 96 };

static void start(struct paths *paths, const struct memory *memory, const fw_registers *registers,
                  bool interrupted)
{
    uint64_t status;
    paths_init(paths, &isa_arm, memory, registers->pc);
    if (!interrupted || !registers_get(registers, FW_ARM_CPSR, &status))
        return;
    paths->path.flags = (uint16_t)(1 << bits_at((uint32_t)status, ARM_CPSR_FLAGS_BIT, 4));
    if (is_thumb(registers->pc))
        paths->path.block =
            (uint8_t)(bits_at((uint32_t)status, 10, 6) << 2 | bits_at((uint32_t)status, 25, 2));
}

/* glibc's clone has a new thread call through ip, and then exit. */
static bool is_thread_entry(const struct memory *memory, uint64_t pc)
{
    static const uint8_t thumb[] = {0xe0, 0x47, 0x4f, 0xf0, 0x01, 0x07, 0x00, 0xdf};
    static const uint8_t arm[] = {0x3c, 0xff, 0x2f, 0xe1, 0x01, 0x70, 0xa0, 0xe3};
    uint8_t code[24];
    if (!memory_read(memory, (pc & ~(uint64_t)1) - 8, code, sizeof code))
        return false;
    for (size_t at = 0; at <= (is_thumb(pc) ? 14 : 16); at += 2) {
        if (memcmp(code + at, is_thumb(pc) ? thumb : arm, sizeof thumb) == 0)
            return true;
    }
    return false;
}

/* libgcc's entries for a throw store all registers, call, and end with `ldr lr, [sp, #64]; add sp,
 * #72; bx lr`. The callee unwinds those stored registers in place. */
static bool is_in_throwing_wrapper(const struct memory *memory, uint64_t pc)
{
    uint64_t code;
    return memory_read_number(memory, pc & ~(uint64_t)1, sizeof code, &code) &&
           code == (is_thumb(pc) ? 0x4770b012e040f8dd : 0xe28dd048e59de040);
}

static bool throw_has_kept_caller(const struct memory *memory, const fw_registers *registers)
{
    struct {
        uint32_t sp, lr, pc;
    } stored;
    uint64_t sp = registers->value[FW_ARM_SP];
    return memory_read(memory, sp + 60, &stored, sizeof stored) && stored.sp == sp + 72 &&
           stored.lr == stored.pc;
}

/* The function before the pc, as far as it has been followed. */
struct candidate {
    struct approach approach;
    uint64_t push;
};

/* That which reaches the pc, or else the nearest with a body. */
static struct candidate find_candidate(struct paths *paths, uint64_t pc, uint16_t flags,
                                       struct row *row)
{
    const struct memory *memory = paths->memory;
    struct candidate best = {0};
    struct row found;
    uint64_t at = pc;
    for (unsigned i = 0; i < MAX_PUSHES_TRIED && !best.approach.is_reached &&
                         !best.approach.jumps && (at = arm_previous_push(memory, at));
         i++) {
        struct approach approach = arm_approach(paths, memory, at, pc, flags, &found);
        if (approach.is_reached || (approach.has_row && !best.approach.has_row)) {
            best = (struct candidate){approach, at};
            *row = found;
        }
    }
    return best;
}

/* 0 if it cannot be read. */
static uint64_t saved_link(const struct memory *memory, const fw_registers *registers,
                           const struct row *row)
{
    uint64_t base;
    uint64_t saved = 0;
    if (row_has(row, FW_ARM_LR, SAVED_AT_CFA) && registers_get(registers, row->cfa_register, &base))
        memory_read_number(memory,
                           (uint32_t)(base + (uint64_t)(row->cfa_offset + row->operand[FW_ARM_LR])),
                           4, &saved);
    return saved;
}

/* Whether the instructions around the pc lead up to a jump as a whole function would that has no
 * frame. Those before an interpreter's jump need its frame or its registers. */
static bool is_in_thunk(const struct memory *memory, uint64_t pc)
{
    const unsigned least_length = 3;
    const unsigned most_length = 48;
    struct operation op;
    uint64_t at = arm_block_start(memory, pc);
    for (unsigned length = 1;
         at != 0 && length < most_length && isa_arm.decode(memory, at, false, &op);
         length++, at += op.length) {
        register_set used = operation_uses(&op);
        if (used & (ARM_PRESERVED | REGISTER_BIT(FW_ARM_SP) | REGISTER_BIT(FW_ARM_LR)))
            return false;
        if (op.target == FW_ARM_PC && at >= pc)
            return length >= least_length;
    }
    return false;
}

/* Whether lr is the return address of a function that lies after the candidate, and not something
 * which that or its callees have left there. `row` is that of the candidate's body. */
static bool link_is_of_later_function(const struct memory *memory, const fw_registers *registers,
                                      struct candidate candidate, const struct row *row)
{
    uint64_t link;
    uint64_t callee;
    if (!registers_get(registers, FW_ARM_LR, &link) || !arm_follows_call(memory, link))
        return false;
    if (arm_call_target(memory, link, &callee) && callee > candidate.push &&
        callee <= registers->pc)
        return true;
    /* If the candidate had gone on from its last call, lr would not be from another of its own. */
    bool is_not_of_last_call =
        candidate.approach.crosses_call && registers->pc - link > MAX_DISTANCE_FROM_CALL;
    uint64_t saved = saved_link(memory, registers, row);
    return saved != link &&
           !(candidate.approach.jumps && arm_follows_call(memory, saved) &&
             !is_in_thunk(memory, registers->pc)) &&
           (is_not_of_last_call || arm_previous_push(memory, link) != candidate.push);
}

/* A function that calls nothing may still have a frame, and jump within itself. */
static bool row_of_framed_leaf(struct paths *paths, uint64_t low, uint64_t pc, uint16_t flags,
                               struct row *row)
{
    uint64_t start = arm_previous_leaf_prologue(paths->memory, low, pc);
    struct approach approach =
        start ? arm_approach(paths, paths->memory, start, pc, flags, row) : (struct approach){0};
    return approach.has_row && (approach.is_reached || approach.jumps);
}

/* For a frame from which no return can be reached. */
static struct code_reading read_from_before(struct paths *paths, const fw_registers *registers,
                                            uint16_t flags, struct outlook outlook, struct row *row)
{
    struct candidate candidate = find_candidate(paths, registers->pc, flags, row);
    struct approach approach = candidate.approach;
    bool has_frame = outlook.calls || outlook.uses_preserved;
    bool may_hold_pc = approach.has_row && (approach.is_reached || approach.is_partial);
    if (approach.is_reached ? !approach.has_row : outlook.leaves)
        return (struct code_reading){CODE_UNREAD, false};
    if (approach.is_reached && (has_frame || !approach.crosses_call))
        return (struct code_reading){CODE_CERTAIN, false};
    struct row leaf;
    bool has_leaf = !outlook.calls && outlook.jumps &&
                    row_of_framed_leaf(paths, candidate.push, registers->pc, flags, &leaf);
    if (has_leaf &&
        (!may_hold_pc || link_is_of_later_function(paths->memory, registers, candidate, row))) {
        *row = leaf;
        return (struct code_reading){CODE_CERTAIN, may_hold_pc};
    }
    if (has_frame)
        return (struct code_reading){may_hold_pc ? CODE_GUESSED : CODE_UNREAD, has_leaf};

    /* Only lr's value tells a function without a frame from the end of the one before it. */
    bool is_doubtful = may_hold_pc || (approach.has_row && !outlook.jumps);
    if (is_doubtful && !link_is_of_later_function(paths->memory, registers, candidate, row))
        return (struct code_reading){approach.is_reached ? CODE_CERTAIN
                                     : may_hold_pc       ? CODE_GUESSED
                                                         : CODE_UNREAD,
                                     true};
    arch_arm.entry_row(row);
    return (struct code_reading){CODE_CERTAIN, is_doubtful};
}

struct code_reading arm_row_from_code(const struct memory *memory, const fw_registers *registers,
                                      bool interrupted, enum code_trust least, struct row *row)
{
    struct paths paths;
    struct outlook outlook;
    bool is_in_throw = !interrupted && is_in_throwing_wrapper(memory, registers->pc);
    if (is_in_throw && !throw_has_kept_caller(memory, registers))
        return (struct code_reading){CODE_LEAVING, true};
    start(&paths, memory, registers, interrupted);
    uint16_t flags = paths.path.flags;
    if (row_from_return(&paths, interrupted, row, &outlook))
        return (struct code_reading){CODE_RETURNS, is_in_throw};
    if (outlook.prologue) {
        row->cfa_offset += arm_size_before_push(memory, outlook.prologue);
        return (struct code_reading){CODE_CERTAIN, false};
    }
    if (outlook.jumps && !outlook.calls && arm_follows_pop_of_link(memory, registers->pc)) {
        arch_arm.entry_row(row);
        return (struct code_reading){CODE_CERTAIN, false};
    }
    if (is_thread_entry(memory, registers->pc))
        return (struct code_reading){CODE_OUTERMOST, false};
    if (least == CODE_RETURNS)
        return (struct code_reading){CODE_UNREAD, false};
    return read_from_before(&paths, registers, flags, outlook, row);
}
