#include "arch/x86_64/x86_64.h"

#include <elf.h>

#include "arch/x86_64/decode.h"

enum { LONGEST_CALL = 7 }; /* without prefixes: opcode, ModRM, SIB and 4 bytes of displacement */

/* Prefixes need no attention: what follows them is a call of its own with the same end. */
static bool follows_call(const struct memory *memory, uint64_t address)
{
    uint8_t code[LONGEST_CALL];
    size_t size = sizeof code;
    if (!memory_read(memory, address - size, code, size)) {
        size = (size_t)(address - page_start(address));
        if (size >= sizeof code || !memory_read(memory, address - size, code, size))
            return false;
    }
    for (size_t length = 2; length <= size; length++) {
        struct bytes tail = {code + size - length, length};
        struct x86_instruction instruction;
        if ((tail.data[0] == X86_CALL || tail.data[0] == X86_GROUP_5) &&
            x86_decode(tail, &instruction) && instruction.length == length &&
            x86_is_call(&instruction))
            return true;
    }
    return false;
}

/* A function's first instruction that is no landing pad. */
static bool decode_first(const struct memory *memory, uint64_t start, struct x86_instruction *first)
{
    return x86_decode_at(memory, start, first) &&
           (first->opcode != X86_ENDBR || x86_decode_at(memory, start + first->length, first));
}

static bool direct_callee(const struct memory *memory, uint64_t address, uint64_t *callee)
{
    const unsigned call_length = 5;
    struct x86_instruction call;
    if (!x86_decode_at(memory, address - call_length, &call) || call.opcode != X86_CALL ||
        call.length != call_length)
        return false;
    *callee = address + (uint64_t)call.immediate;

    struct x86_instruction first;
    return decode_first(memory, *callee, &first) && first.opcode != X86_JMP &&
           !x86_is_indirect_jump(&first);
}

/* Where a call or jump that ends at `end` leads now, or 0 if registers decide that. */
static uint64_t target_of(const struct memory *memory, const struct x86_instruction *in,
                          uint64_t end)
{
    uint64_t target;
    if (in->opcode != X86_GROUP_5)
        return end + (uint64_t)in->immediate;
    if (in->base == X86_RIP &&
        memory_read_number(memory, end + (uint64_t)in->displacement, sizeof target, &target))
        return target;
    return 0;
}

/* Follows the jump that is all of a PLT stub. */
static bool leads_to(const struct memory *memory, uint64_t address, uint64_t function)
{
    struct x86_instruction in;
    if (address == function)
        return true;
    if (x86_decode_at(memory, address, &in) && in.opcode == X86_ENDBR)
        address += in.length;
    return x86_decode_at(memory, address, &in) &&
           (in.opcode == X86_JMP || x86_is_indirect_jump(&in)) &&
           target_of(memory, &in, address + in.length) == function;
}

static enum callee_match match_callee(const struct memory *memory, uint64_t return_address,
                                      uint64_t function)
{
    const unsigned direct_length = 5, through_got_length = 6;
    if (!follows_call(memory, return_address))
        return CALLS_NOTHING;
    enum callee_match match = CALLS_BY_POINTER;
    for (unsigned length = direct_length; length <= through_got_length; length++) {
        struct x86_instruction call;
        if (!x86_decode_at(memory, return_address - length, &call) || !x86_is_call(&call) ||
            call.length != length)
            continue;
        if (leads_to(memory, target_of(memory, &call, return_address), function))
            return CALLS_IT;
        if (call.opcode == X86_CALL)
            match = CALLS_ANOTHER;
    }
    return match;
}

static bool is_signal_return(const struct memory *memory, uint64_t address)
{
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const uint8_t expected[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    uint8_t code[sizeof expected];
    return memory_read(memory, address, code, sizeof code) &&
           memcmp(code, expected, sizeof code) == 0;
}

static bool signal_return_row(const struct memory *memory, uint64_t pc, bool interrupted,
                              struct row *row)
{
    const unsigned mov_length = 7;
    if (!is_signal_return(memory, pc) &&
        !(interrupted && is_signal_return(memory, pc - mov_length)))
        return false;
    row_init(row, X86_RETURN_COLUMN);
    row_set_cfa(row, FW_X86_64_RSP, X86_SIGNAL_REGISTERS);
    for (unsigned column = 0; column <= X86_RETURN_COLUMN; column++)
        row_set(row, column, SAVED_AT_CFA, 8 * x86_context_slot[column]);
    return true;
}

/* glibc's __start_context begins with `mov %rbx, %rsp`. */
static bool is_context_entry(const struct memory *memory, uint64_t pc)
{
    const uint8_t mov = 0x89;
    struct x86_instruction first;
    return decode_first(memory, pc, &first) && first.opcode == mov && first.wide &&
           first.reg == FW_X86_64_RBX && first.rm == FW_X86_64_RSP;
}

static void entry_row(struct row *row)
{
    row_init(row, X86_RETURN_COLUMN);
    row_set_cfa(row, FW_X86_64_RSP, 8);
    row_set(row, X86_RETURN_COLUMN, SAVED_AT_CFA, -8);
}

/* A frame record says nothing of the other preserved registers. */
static void frame_record_row(struct row *row)
{
    entry_row(row);
    row_set_cfa(row, FW_X86_64_RBP, 16);
    for (unsigned column = 0; column < X86_RETURN_COLUMN; column++) {
        if (X86_PRESERVED & REGISTER_BIT(column))
            row_set(row, column, SAVED_UNDEFINED, 0);
    }
    row_set(row, FW_X86_64_RBP, SAVED_AT_CFA, -16);
}

/* Zeroes, traps and no-ops; the assembler puts a jump before a long run of those. */
static size_t padding_size(struct bytes code)
{
    const uint16_t nop = 0x90, long_nop = X86_MAP_0F | 0x1f, trap = 0xcc, short_jump = 0xeb;
    struct bytes rest = code;
    while (rest.size > 0) {
        struct x86_instruction in = {.opcode = nop, .length = 1};
        if (rest.data[0] != 0 && !x86_decode(rest, &in))
            break;
        bool skips_the_rest = (in.opcode == X86_JMP || in.opcode == short_jump) &&
                              in.immediate > 0 && (uint64_t)in.immediate == rest.size - in.length;
        if (in.opcode != nop && in.opcode != long_nop && in.opcode != trap && !skips_the_rest)
            break;
        bytes_slice(rest, in.length, rest.size - in.length, &rest);
    }
    return code.size - rest.size;
}

static uint64_t plt_slot(struct bytes stub, uint64_t address)
{
    struct x86_instruction instruction;
    struct bytes rest = stub;
    while (x86_decode(rest, &instruction)) {
        address += instruction.length;
        if (x86_is_indirect_jump(&instruction) && instruction.base == X86_RIP)
            return address + (uint64_t)instruction.displacement;
        bytes_slice(rest, instruction.length, rest.size - instruction.length, &rest);
    }
    return 0;
}

static const char *const register_names[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                             "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                             "r12", "r13", "r14", "r15"};

static const uint8_t kernel_slots[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0};

static uint64_t portable_number(uint64_t number)
{
    enum { POLL = 7, SELECT = 23, PAUSE = 34, EPOLL_WAIT = 232 };
    enum { RT_SIGSUSPEND = 130, PSELECT6 = 270, PPOLL = 271, EPOLL_PWAIT = 281 };
    switch (number) {
    case POLL:
        return PPOLL;
    case SELECT:
        return PSELECT6;
    case PAUSE:
        return RT_SIGSUSPEND;
    case EPOLL_WAIT:
        return EPOLL_PWAIT;
    default:
        return number;
    }
}

static const struct system_call_registers system_calls = {
    .number = 15,  /* orig_rax */
    .result = 10,  /* rax */
    .next_pc = 11, /* rcx */
    .instruction_size = 2,
    .arguments = {FW_X86_64_RDI, FW_X86_64_RSI, FW_X86_64_RDX, FW_X86_64_R10, FW_X86_64_R8,
                  FW_X86_64_R9},
    .portable_number = portable_number,
};

const struct arch arch_x86_64 = {
    .id = FW_ARCH_X86_64,
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .address_size = 8,
    .push_size = 8,
    .sp = FW_X86_64_RSP,
    .fp = FW_X86_64_RBP,
    .second_fp = FW_X86_64_RBP,
    .pc_column = X86_RETURN_COLUMN,
    .column_count = 146,
    .register_names = register_names,
    .kernel_registers = &(const struct kernel_registers){27, 16, 21, kernel_slots},
    .system_calls = &system_calls,
    .has_self_pointer = true,
    .general = X86_GENERAL,
    .preserved = X86_PRESERVED,
    .follows_call = follows_call,
    .direct_callee = direct_callee,
    .frame_size = x86_frame_size,
    .match_callee = match_callee,
    .signal_return_row = signal_return_row,
    .is_context_entry = is_context_entry,
    .row_from_code = x86_row_from_code,
    .entry_row = entry_row,
    .frame_record_row = frame_record_row,
    .padding_size = padding_size,
    .plt_slot = plt_slot,
    .plt_stub_size = 16,
};
