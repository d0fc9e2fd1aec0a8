#include "arch/aarch64/aarch64.h"

#include <elf.h>

#include "arch/linked/to_return.h"

enum { X8 = 8, X16 = 16, X17 = 17, SYSTEM_CALL_EXIT = 93, SYSTEM_CALL_EXIT_GROUP = 94 };

#define NOP 0xd503201fu
#define BTI_C 0xd503245fu

static bool decode(const struct memory *memory, uint64_t pc, bool in_block, struct operation *op)
{
    (void)in_block;
    uint32_t word;
    if (pc % sizeof word != 0 || !memory_read(memory, pc, &word, sizeof word))
        return false;
    aarch64_decode(word, pc, op);
    return true;
}

static const struct isa isa = {
    .arch = &arch_aarch64,
    .pc = REGISTER_PC,
    .system_call_number = X8,
    .exit_numbers = {SYSTEM_CALL_EXIT, SYSTEM_CALL_EXIT_GROUP},
    .stub_registers = REGISTER_BIT(X16) | REGISTER_BIT(X17),
    .decode = decode,
};

static bool follows_call(const struct memory *memory, uint64_t address)
{
    struct operation op;
    return decode(memory, address - 4, false, &op) && op.kind == OP_CALL;
}

static bool direct_callee(const struct memory *memory, uint64_t address, uint64_t *callee)
{
    struct operation op;
    if (!decode(memory, address - 4, false, &op) || op.kind != OP_CALL || op.address == 0)
        return false;
    *callee = op.address;
    for (uint64_t at = *callee; at < *callee + 20 && decode(memory, at, false, &op); at += 4) {
        if (op.kind == OP_BRANCH || (op.target == REGISTER_PC && op.base != FW_AARCH64_LR))
            return false;
    }
    return true;
}

bool aarch64_is_branch(const struct memory *memory, uint64_t address)
{
    struct operation op;
    return decode(memory, address, false, &op) && op.kind == OP_BRANCH;
}

static bool has_words(const struct memory *memory, uint64_t address, uint32_t first,
                      uint32_t second, uint32_t second_mask)
{
    uint32_t words[2];
    return memory_read(memory, address, words, sizeof words) && words[0] == first &&
           (words[1] & second_mask) == second;
}

static bool is_signal_return(const struct memory *memory, uint64_t address)
{
    /* mov x8, SYS_rt_sigreturn; svc 0 */
    return has_words(memory, address, 0xd2801168, 0xd4000001, UINT32_MAX);
}

static bool signal_return_row(const struct memory *memory, uint64_t pc, bool interrupted,
                              struct row *row)
{
    if (!is_signal_return(memory, pc) && !(interrupted && is_signal_return(memory, pc - 4)))
        return false;
    row_init(row, ROW_PC_APART);
    row_set_cfa(row, FW_AARCH64_SP, AARCH64_SIGNAL_REGISTERS);
    for (unsigned column = 0; column < FW_REGISTER_COUNT; column++)
        row_set(row, column, SAVED_AT_CFA, 8 * (int32_t)column);
    row->pc_offset = 8 * FW_REGISTER_COUNT;
    return true;
}

/* glibc's __startcontext begins with `mov x0, x19; cbnz x0, setcontext`. */
static bool is_context_entry(const struct memory *memory, uint64_t pc)
{
    uint32_t first;
    if (memory_read(memory, pc, &first, sizeof first) && (first == NOP || first == BTI_C))
        pc += sizeof first;
    return has_words(memory, pc, 0xaa1303e0, 0xb5000000, 0xff00001f);
}

static void entry_row(struct row *row)
{
    row_init(row, FW_AARCH64_LR);
    row_set_cfa(row, FW_AARCH64_SP, 0);
}

static void lose_all_but_fp(struct row *row)
{
    for (register_set left = AARCH64_PRESERVED & ~REGISTER_BIT(FW_AARCH64_FP); left;
         left &= left - 1)
        row_set(row, (unsigned)__builtin_ctz(left), SAVED_UNDEFINED, 0);
}

static void frame_record_row(struct row *row)
{
    row_init(row, FW_AARCH64_LR);
    row_set_cfa(row, FW_AARCH64_FP, 16);
    lose_all_but_fp(row);
    row_set(row, FW_AARCH64_FP, SAVED_AT_CFA, -16);
    row_set(row, FW_AARCH64_LR, SAVED_AT_CFA, -8);
}

/* Whether lr follows a call of code just before the pc, none of which stores lr. */
static bool is_in_leaf(const struct memory *memory, const fw_registers *registers)
{
    const uint64_t max_leaf_size = 4096;
    uint64_t link;
    struct operation op;
    if (!registers_get(registers, FW_AARCH64_LR, &link) || !decode(memory, link - 4, false, &op) ||
        op.kind != OP_CALL || registers->pc - op.address >= max_leaf_size)
        return false;
    for (uint64_t at = op.address; at < registers->pc; at += 4) {
        if (!decode(memory, at, false, &op) || op.kind == OP_CALL ||
            (operation_transfers(&op) & REGISTER_BIT(FW_AARCH64_LR)))
            return false;
    }
    return true;
}

/* In a function that has saved lr, it still holds that, or else follows one of its own calls. */
static bool link_is_of_caller(const struct memory *memory, const fw_registers *registers)
{
    const uint64_t max_function_size = 32 << 10;
    uint64_t link;
    uint64_t fp;
    uint64_t recorded;
    struct operation op;
    if (!registers_get(registers, FW_AARCH64_LR, &link) || !follows_call(memory, link) ||
        !registers_get(registers, FW_AARCH64_FP, &fp) ||
        !memory_read_number(memory, fp + 8, 8, &recorded) || (uint32_t)recorded == (uint32_t)link)
        return false;
    uint64_t at = MIN(link, registers->pc);
    uint64_t end = MAX(link, registers->pc);
    for (; end - at < max_function_size && at < end && decode(memory, at, false, &op); at += 4) {
        if (op.kind == OP_STORE && op.target == FW_AARCH64_FP && op.other == FW_AARCH64_LR)
            return true;
    }
    return at < end;
}

/* The first entry of a PLT pushes x16 and lr, and jumps four instructions later. */
static bool follows_push_for_binding(const struct memory *memory, uint64_t pc)
{
    uint32_t word;
    for (unsigned back = 4; back <= 16 && memory_read(memory, pc - back, &word, sizeof word);
         back += 4) {
        if (word == 0xa9bf7bf0)
            return true;
    }
    return false;
}

static bool follows_end_of_frame(const struct memory *memory, uint64_t pc)
{
    struct operation op;
    for (unsigned back = 4; back <= 8 && decode(memory, pc - back, false, &op) &&
                            op.kind < OP_BRANCH && op.target != REGISTER_PC;
         back += 4) {
        if (op.base == FW_AARCH64_SP &&
            (op.writeback > 0 || (op.target == op.base && op.offset > 0)))
            return true;
    }
    return false;
}

/* Where no return can be reached, the frame record has the last word. */
static struct code_reading row_from_code(const struct memory *memory, const fw_registers *registers,
                                         bool interrupted, enum code_trust least, struct row *row)
{
    struct paths paths;
    struct outlook outlook;
    if (interrupted && follows_push_for_binding(memory, registers->pc)) {
        entry_row(row);
        row->cfa_offset = 16;
        return (struct code_reading){CODE_RETURNS, false};
    }
    paths_init(&paths, &isa, memory, registers->pc);
    if (row_from_return(&paths, interrupted, row, &outlook))
        return (struct code_reading){CODE_RETURNS, false};
    if (outlook.leaves)
        return (struct code_reading){CODE_LEAVING, false};
    if (outlook.prologue)
        return (struct code_reading){CODE_CERTAIN, false};
    entry_row(row);
    if (outlook.jumps && interrupted && follows_end_of_frame(memory, registers->pc))
        return (struct code_reading){CODE_CERTAIN, false};
    lose_all_but_fp(row);
    bool has_no_record =
        outlook.sets_fp || (least <= CODE_GUESSED && !outlook.calls &&
                            (is_in_leaf(memory, registers) ||
                             (!outlook.uses_preserved && link_is_of_caller(memory, registers))));
    return (struct code_reading){has_no_record ? CODE_GUESSED : CODE_UNREAD, true};
}

/* Zeroes, no-ops, and lld's traps. */
static size_t padding_size(struct bytes code)
{
    size_t size = 0;
    for (struct reader reader = reader_of(code); reader_left(&reader) >= 4; size = reader.offset) {
        uint32_t word = read_u32(&reader);
        if (word != 0 && word != NOP && word != 0xd4d4d4d4)
            break;
    }
    return size;
}

/* adrp x16, and a load through it. */
static uint64_t plt_slot(struct bytes stub, uint64_t address)
{
    struct reader reader = reader_of(stub);
    struct operation page;
    struct operation load;
    aarch64_decode(read_u32(&reader), address, &page);
    if (page.kind == OP_OTHER && page.clobbered == 0) /* a landing pad for BTI */
        aarch64_decode(read_u32(&reader), address + 4, &page);
    aarch64_decode(read_u32(&reader), 0, &load);
    return page.kind == OP_ADDRESS && load.kind == OP_LOAD && load.base == page.target
               ? page.address + (uint64_t)load.offset
               : 0;
}

static const char *const register_names[] = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",
                                             "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
                                             "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
                                             "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"};

const struct arch arch_aarch64 = {
    .id = FW_ARCH_AARCH64,
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .address_size = 8,
    .push_size = 16,
    .first_vector = FW_AARCH64_D8,
    .vector_count = 8,
    .sp = FW_AARCH64_SP,
    .fp = FW_AARCH64_FP,
    .second_fp = FW_AARCH64_FP,
    .link = FW_AARCH64_LR,
    .pc_column = 32,
    .has_link = true,
    .signs_returns = true,
    .record_hides_sp = true,
    .column_count = 128,
    .register_names = register_names,
    .kernel_registers = &(const struct kernel_registers){.count = 34, .pc = 32},
    .general = UINT32_MAX,
    .preserved = AARCH64_PRESERVED,
    .follows_call = follows_call,
    .direct_callee = direct_callee,
    .signal_return_row = signal_return_row,
    .is_context_entry = is_context_entry,
    .row_from_code = row_from_code,
    .entry_row = entry_row,
    .frame_record_row = frame_record_row,
    .padding_size = padding_size,
    .plt_slot = plt_slot,
};
