#include "arch/arm/arm.h"

#include <elf.h>
#include <stdlib.h>

#include "arch/arm/decode.h"
#include "arch/arm/rewind.h"

enum { SYSTEM_CALL_EXIT = 1, SYSTEM_CALL_EXIT_GROUP = 248 };
enum { SYSTEM_CALL_SIGRETURN = 119, SYSTEM_CALL_RT_SIGRETURN = 173 };

/* As the jump of a veneer does. */
static bool follows_load_of_ip(const struct memory *memory, uint64_t pc)
{
    uint32_t word;
    return memory_read(memory, pc - sizeof word, &word, sizeof word) && word >> 12 == 0xe59fc;
}

static bool decode(const struct memory *memory, uint64_t pc, bool in_block, struct operation *op)
{
    uint32_t word;
    uint16_t halves[2];
    if (!is_thumb(pc)) {
        if (pc % 4 != 0 || !memory_read(memory, pc, &word, sizeof word))
            return false;
        arm_decode(word, (uint32_t)pc, op);
        if (op->kind == OP_SWITCH && op->other == ARM_IP && follows_load_of_ip(memory, pc))
            op_add_register(op, FW_ARM_PC, FW_ARM_PC, false, ARM_IP);
        return true;
    }
    if (!memory_read(memory, pc - 1, &halves[0], sizeof halves[0]) ||
        (thumb_is_wide(halves[0]) && !memory_read(memory, pc + 1, &halves[1], sizeof halves[1])))
        return false;
    if (thumb_is_wide(halves[0]))
        thumb_decode_wide((uint32_t)halves[0] << 16 | halves[1], (uint32_t)pc, op);
    else
        thumb_decode_narrow(halves[0], (uint32_t)pc, in_block, op);
    return true;
}

/* A table of words holds branches, or else addresses or their distances from it. */
static bool table_target(const struct memory *memory, uint64_t table, unsigned size, uint64_t entry,
                         uint64_t *target)
{
    const uint32_t reach = 1 << 17;
    uint64_t number;
    struct operation op;
    if (!memory_read_number(memory, entry - is_thumb(table), size, &number))
        return false;
    if (size < 4) {
        *target = table + 2 * number;
        return number > 0;
    }
    bool is_absolute = llabs((int32_t)(number - table)) < llabs((int32_t)number);
    *target = (uint32_t)(is_absolute ? number : (table & ~(uint64_t)1) + number);
    if ((uint32_t)(*target - table + reach) < 2 * reach)
        return is_thumb(table) ? is_thumb(*target) : *target % 4 == 0;
    *target = decode(memory, entry, false, &op) ? op.address : 0;
    return *target != 0 && op.kind == OP_BRANCH && op.condition == CONDITION_ALWAYS;
}

const struct isa isa_arm = {
    .arch = &arch_arm,
    .pc = FW_ARM_PC,
    .system_call_number = ARM_R7,
    .exit_numbers = {SYSTEM_CALL_EXIT, SYSTEM_CALL_EXIT_GROUP},
    .stub_registers = REGISTER_BIT(ARM_IP),
    .saves_by_pushing = true,
    .decode = decode,
    .data_follows = arm_literal_is_at,
    .table_after = arm_table_after,
    .table_length = arm_table_length,
    .table_target = table_target,
};

static bool decode_call_before(const struct memory *memory, uint64_t pc, struct operation *op)
{
    for (unsigned length = 4; length >= (is_thumb(pc) ? 2 : 4); length -= 2) {
        if (decode(memory, pc - length, false, op) && op->kind == OP_CALL && op->length == length)
            return true;
    }
    return false;
}

bool arm_follows_call(const struct memory *memory, uint64_t pc)
{
    const uint32_t mov_lr_pc = 0xe1a0e00f; /* before a jump, in code for ARMv4 */
    struct operation op;
    uint32_t word;
    return decode_call_before(memory, pc, &op) ||
           (pc % 4 == 0 && memory_read(memory, pc - 8, &word, sizeof word) && word == mov_lr_pc);
}

bool arm_call_target(const struct memory *memory, uint64_t pc, uint64_t *target)
{
    struct operation op;
    *target = decode_call_before(memory, pc, &op) ? op.address : 0;
    return *target != 0;
}

/* Of the system call that the two instructions at `pc` make, or 0. */
static int32_t system_call_at(const struct memory *memory, uint64_t pc, uint64_t *second)
{
    struct operation move;
    struct operation call;
    if (!decode(memory, pc, false, &move) || move.kind != OP_ADD || move.target != ARM_R7 ||
        move.base != REGISTER_ZERO)
        return 0;
    *second = pc + move.length;
    return decode(memory, *second, false, &call) && call.kind == OP_SYSTEM_CALL ? move.offset : 0;
}

static bool signal_return_row(const struct memory *memory, uint64_t pc, bool interrupted,
                              struct row *row)
{
    uint64_t second = 0;
    int32_t number = system_call_at(memory, pc, &second);
    for (unsigned back = 2; interrupted && number == 0 && back <= 4; back += 2) {
        number = system_call_at(memory, pc - back, &second);
        number = second == pc ? number : 0;
    }
    if (number != SYSTEM_CALL_SIGRETURN && number != SYSTEM_CALL_RT_SIGRETURN)
        return false;
    row_init(row, FW_ARM_PC);
    row_set_cfa(row, FW_ARM_SP,
                ARM_CONTEXT_REGISTERS + (number == SYSTEM_CALL_SIGRETURN ? 0 : ARM_SIGINFO_SIZE));
    for (unsigned column = 0; column <= FW_ARM_CPSR; column++)
        row_set(row, column, SAVED_AT_CFA, 4 * (int32_t)column);
    return true;
}

/* glibc's __startcontext begins with `movs r0, r4; bne setcontext`. */
static bool is_context_entry(const struct memory *memory, uint64_t pc)
{
    uint32_t words[2];
    return memory_read(memory, pc, words, sizeof words) && words[0] == 0xe1b00004 &&
           words[1] >> 24 == 0x1a;
}

static void entry_row(struct row *row)
{
    row_init(row, FW_ARM_LR);
    row_set_cfa(row, FW_ARM_SP, 0);
}

static uint64_t interrupted_pc(const fw_registers *registers)
{
    uint64_t status;
    return registers_get(registers, FW_ARM_CPSR, &status)
               ? (registers->pc & ~(uint64_t)1) | (status >> ARM_CPSR_THUMB_BIT & 1)
               : registers->pc;
}

/* Zeroes, the no-ops of both sets, and lld's traps. */
static size_t padding_size(struct bytes code)
{
    size_t size = 0;
    for (struct reader reader = reader_of(code); reader_left(&reader) >= 2; size = reader.offset) {
        uint32_t unit = read_u16(&reader);
        if (unit == 0 || unit == 0xbf00 || unit == 0x46c0 || unit == 0xd4d4)
            continue;
        unit |= (uint32_t)read_u16(&reader) << 16;
        if (unit != 0xe320f000 && unit != 0x8000f3af)
            break;
    }
    return size;
}

/* Additions to the pc in ip, and a load through it. */
static uint64_t plt_slot(struct bytes stub, uint64_t address)
{
    struct reader reader = reader_of(stub);
    uint32_t ip = 0;
    while (reader_left(&reader) >= 4) {
        struct operation op;
        uint32_t pc = (uint32_t)(address + reader.offset);
        arm_decode(read_u32(&reader), pc, &op);
        if (op.kind == OP_ADDRESS && op.target == ARM_IP)
            ip = (uint32_t)op.address;
        else if (op.kind == OP_ADD && op.target == ARM_IP && op.base == ARM_IP && ip != 0)
            ip += (uint32_t)op.offset;
        else
            return op.kind == OP_LOAD && op.target == FW_ARM_PC && op.base == ARM_IP && ip != 0
                       ? ip + (uint32_t)op.offset
                       : 0;
    }
    return 0;
}

static const char *const register_names[] = {"r0", "r1", "r2", "r3", "r4",  "r5",
                                             "r6", "r7", "r8", "r9", "r10", "r11",
                                             "ip", "sp", "lr", "pc", "cpsr"};

const struct arch arch_arm = {
    .id = FW_ARCH_ARM,
    .name = "arm",
    .elf_machine = EM_ARM,
    .address_size = 4,
    .sp = FW_ARM_SP,
    .fp = ARM_R11,
    .second_fp = ARM_R7,
    .link = FW_ARM_LR,
    .pc_column = FW_ARM_PC,
    .mode_bits = 1,
    .has_link = true,
    .column_count = 324,
    .register_names = register_names,
    .kernel_registers = &(const struct kernel_registers){.count = 18, .pc = FW_ARM_PC},
    .general = ARM_GENERAL,
    .preserved = ARM_PRESERVED,
    .follows_call = arm_follows_call,
    .signal_return_row = signal_return_row,
    .is_context_entry = is_context_entry,
    .row_from_code = arm_row_from_code,
    .entry_row = entry_row,
    .interrupted_pc = interrupted_pc,
    .padding_size = padding_size,
    .plt_slot = plt_slot,
};
