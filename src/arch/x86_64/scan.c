/* Finds the row of code that has no table, by following its instructions to the function's return.
 *
 * A search of the stack for something that looks like a return address finds stale ones, and so
 * invents frames. The epilogue says where the live one is. Only what compilers use for frames is
 * modelled: pushes, pops, moves and constant additions. A path on which sp is lost is dropped.
 *
 * Paths are explored without a work list. Each branch takes its other way on every second visit,
 * and a dropped path starts over from the pc, which in time covers every path. */
#include "arch/x86_64/decode.h"
#include "arch/x86_64/x86_64.h"

enum {
    MAX_INSTRUCTIONS = 1500,
    MAX_PATHS = 12,
    MAX_STORES = 12,
    MAX_OFFSET = 1 << 28,
    SP = FW_X86_64_RSP,
    FP = FW_X86_64_RBP,
};

/* A register's contents, in terms of the registers and memory at the pc. */
struct value {
    enum { UNKNOWN, SUM, LOADED } kind : 8; /* base + offset, or the word at that address */
    uint8_t base;
    int32_t offset;
};

struct path {
    uint64_t pc;
    struct value registers[X86_RETURN_COLUMN];
    struct {
        struct value address, value;
    } stores[MAX_STORES]; /* the live ones among those made on this path */
    unsigned store_count;
    struct value sp_at_call; /* the latest call's; UNKNOWN if there was none */
};

struct scan {
    const struct memory *memory;
    unsigned budget;
    uint64_t taken_next[4]; /* one bit for each branch, by a hash of its address */
    bool branched;
};

enum outcome {
    GOES_ON,
    DROPPED,
    RETURNS, /* or makes a tail call: either way the return address is on top of the stack */
    JUMPS,   /* to a computed address: a tail call or a switch */
};

static const struct value unknown = {UNKNOWN, 0, 0};

static struct value plus(struct value value, int64_t addend)
{
    int64_t offset = value.offset + addend;
    if (value.kind != SUM || offset > MAX_OFFSET || offset < -MAX_OFFSET)
        return unknown;
    return (struct value){SUM, value.base, (int32_t)offset};
}

static bool same(struct value a, struct value b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value load(const struct path *path, struct value address)
{
    for (unsigned i = path->store_count; i-- > 0;) {
        if (same(path->stores[i].address, address))
            return path->stores[i].value;
    }
    return address.kind == SUM ? (struct value){LOADED, address.base, address.offset} : unknown;
}

/* Only the saving of a register matters; anything else is stored below the slots that do. */
static enum outcome store(struct path *path, struct value address, struct value value)
{
    bool saves = value.kind == LOADED || (value.kind == SUM && value.offset == 0 &&
                                          (X86_PRESERVED & REGISTER_BIT(value.base)));
    unsigned slot = 0;
    while (slot < path->store_count && !same(path->stores[slot].address, address))
        slot++;
    if (address.kind != SUM || (slot == path->store_count && !saves))
        return GOES_ON;
    if (slot == MAX_STORES)
        return value.kind == LOADED ? GOES_ON : DROPPED;
    path->stores[slot].address = address;
    path->stores[slot].value = value;
    path->store_count = MAX(path->store_count, slot + 1);
    return GOES_ON;
}

static enum outcome push(struct path *path, struct value value)
{
    path->registers[SP] = plus(path->registers[SP], -8);
    return store(path, path->registers[SP], value);
}

static struct value pop(struct path *path)
{
    struct value top = path->registers[SP];
    path->registers[SP] = plus(top, 8);
    return load(path, top);
}

static enum outcome assign(struct path *path, unsigned number, struct value value)
{
    if (number < X86_RETURN_COLUMN)
        path->registers[number] = value;
    return GOES_ON;
}

/* Only sp and fp are followed closely enough to serve as addresses. */
static struct value stack_address(const struct path *path, const struct x86_instruction *in)
{
    if (!in->wide || (in->base != SP && in->base != FP))
        return unknown;
    return plus(path->registers[in->base], in->displacement);
}

static enum outcome move(struct path *path, const struct x86_instruction *in, unsigned to,
                         unsigned from)
{
    struct value value = unknown;
    if (from == X86_NO_REGISTER)
        value = load(path, stack_address(path, in));
    else if (in->wide)
        value = path->registers[from];
    if (to == X86_NO_REGISTER)
        return store(path, stack_address(path, in), value);
    return assign(path, to, to == SP && from != FP ? unknown : value);
}

static enum outcome add_immediate(struct path *path, const struct x86_instruction *in)
{
    enum { ADD = 0, SUB = 5, CMP = 7 };
    if (in->extension == CMP || in->rm == X86_NO_REGISTER)
        return GOES_ON;
    if (!in->wide || (in->extension != ADD && in->extension != SUB))
        return assign(path, in->rm, unknown);
    int64_t addend = in->extension == ADD ? in->immediate : -in->immediate;
    return assign(path, in->rm, plus(path->registers[in->rm], addend));
}

static enum outcome change_data(struct path *path, const struct x86_instruction *in)
{
    switch (in->opcode) {
    case 0x50 ... 0x57: /* push reg */
        return in->narrow ? DROPPED : push(path, path->registers[in->reg]);
    case 0x68:
    case 0x6a: /* push imm */
    case 0x9c: /* pushf */
        return in->narrow ? DROPPED : push(path, unknown);
    case X86_GROUP_5:
        return in->extension == 6 ? push(path, unknown) : assign(path, in->rm, unknown);
    case 0x58 ... 0x5f: /* pop reg */
        return in->narrow ? DROPPED : assign(path, in->reg, pop(path));
    case 0x8f: /* pop r/m */
    case 0x9d: /* popf */
        return assign(path, in->rm, pop(path));
    case 0xc9: /* leave */
        path->registers[SP] = path->registers[FP];
        return assign(path, FP, pop(path));
    case 0x89:
        return move(path, in, in->rm, in->reg);
    case 0x8b:
        return move(path, in, in->reg, in->rm);
    case 0x8d: /* lea */
        return assign(path, in->reg, stack_address(path, in));
    case 0x81:
    case 0x83:
        return add_immediate(path, in);
    case 0x87: /* xchg */
        assign(path, in->rm, unknown);
        return assign(path, in->reg, unknown);
    case 0x63:                                    /* movsxd */
    case 0x91 ... 0x97:                           /* xchg with rax */
    case 0xb8 ... 0xbf:                           /* mov imm */
    case X86_MAP_0F | 0x40 ... X86_MAP_0F | 0x4f: /* cmov */
        return assign(path, in->reg, unknown);
    case 0xc1:
    case 0xd1:
    case 0xd3: /* shifts */
    case 0xc7: /* mov imm */
        return assign(path, in->rm, unknown);
    default: /* add, or, adc, sbb, and, sub and xor, in both directions */
        if (in->opcode < 0x38 && (in->opcode & 5) == 1)
            return assign(path, in->opcode & 2 ? in->reg : in->rm, unknown);
        return GOES_ON;
    }
}

static enum outcome branch(struct scan *scan, struct path *path, int64_t distance)
{
    unsigned hash = (unsigned)((path->pc * 0x9e3779b97f4a7c15) >> 56);
    uint64_t bit = (uint64_t)1 << (hash % 64);
    if (scan->taken_next[hash / 64] & bit)
        path->pc += (uint64_t)distance;
    scan->taken_next[hash / 64] ^= bit;
    scan->branched = true;
    return GOES_ON;
}

/* A jump through the GOT is a tail call. The one in a lazy PLT's header follows a push of the slot
 * before its own, and its target takes that word and the PLT entry's off the stack. */
static enum outcome jump_through_got(const struct scan *scan, struct path *path,
                                     const struct x86_instruction *jump)
{
    const unsigned push_length = 6;
    uint64_t start = path->pc - jump->length;
    struct x86_instruction before;
    if (x86_decode_at(scan->memory, start - push_length, &before) && before.opcode == X86_GROUP_5 &&
        before.extension == 6 && before.base == X86_RIP &&
        (int64_t)before.displacement + 8 == (int64_t)jump->displacement + jump->length)
        path->registers[SP] = plus(path->registers[SP], 16);
    return RETURNS;
}

static enum outcome execute(struct scan *scan, struct path *path, const struct x86_instruction *in)
{
    if (x86_is_call(in)) {
        for (unsigned number = 0; number < X86_RETURN_COLUMN; number++) {
            if (number != SP && !(X86_PRESERVED & REGISTER_BIT(number)))
                path->registers[number] = unknown;
        }
        path->sp_at_call = path->registers[SP];
        return GOES_ON;
    }
    if (x86_is_indirect_jump(in))
        return in->base == X86_RIP ? jump_through_got(scan, path, in) : JUMPS;

    switch (in->opcode) {
    case 0xc2:
    case 0xc3:
        return RETURNS;
    case X86_JMP:
    case 0xeb:
        path->pc += (uint64_t)in->immediate;
        return GOES_ON;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case X86_MAP_0F | 0x80 ... X86_MAP_0F | 0x8f:
        return branch(scan, path, in->immediate);
    case 0x00: /* two zeroes are filler more often than they are `add %al, (%rax)` */
        return in->reg == FW_X86_64_RAX && in->base == FW_X86_64_RAX ? DROPPED : GOES_ON;
    case 0xc8:          /* enter */
    case 0xca ... 0xcf: /* far returns and traps */
    case 0xf4:          /* hlt */
    case X86_MAP_0F | 0x0b:
    case X86_MAP_0F | 0xb9:
    case X86_MAP_0F | 0xff: /* ud2, ud1, ud0 */
        return DROPPED;
    default:
        return change_data(path, in);
    }
}

static enum outcome follow_path(struct scan *scan, uint64_t pc, bool interrupted, struct path *path)
{
    path->pc = pc;
    path->store_count = 0;
    for (unsigned number = 0; number < X86_RETURN_COLUMN; number++)
        path->registers[number] = (struct value){SUM, (uint8_t)number, 0};
    path->sp_at_call = interrupted ? unknown : path->registers[SP];

    enum outcome outcome = GOES_ON;
    while (outcome == GOES_ON) {
        struct x86_instruction instruction;
        if (scan->budget == 0 || !x86_decode_at(scan->memory, path->pc, &instruction))
            return DROPPED;
        scan->budget--;
        path->pc += instruction.length;
        outcome = execute(scan, path, &instruction);
    }
    return outcome;
}

/* After a call that never returns, a path runs on into the next function, whose return then seems
 * to be ours. Stack alignment tells them apart: sp is aligned at a call, and a word off at a
 * return. The same test rejects most switches that look like tail calls. */
static bool return_is_credible(const struct path *path, const fw_registers *registers)
{
    struct value top = path->registers[SP];
    uint64_t base;
    if (top.kind != SUM || (top.base != SP && top.base != FP) || load(path, top).kind != LOADED ||
        (top.base == SP && top.offset < 0) || !registers_get(registers, top.base, &base))
        return false;
    struct value at_call = path->sp_at_call;
    if (at_call.kind == SUM && at_call.base == top.base && top.offset <= at_call.offset)
        return false;
    bool aligned = (base + (uint64_t)top.offset + 8) % X86_STACK_ALIGNMENT == 0;
    /* Compilers skip the alignment when they call a leaf function that does not need it. */
    return aligned || at_call.kind == UNKNOWN;
}

static void row_of_path(const struct path *path, struct row *row)
{
    struct value cfa = plus(path->registers[SP], 8);
    row_init(row, X86_RETURN_COLUMN);
    row_set_cfa(row, cfa.base, cfa.offset);
    row_set(row, X86_RETURN_COLUMN, SAVED_AT_CFA, -8);
    for (unsigned number = 0; number < X86_RETURN_COLUMN; number++) {
        struct value value = path->registers[number];
        if (!(X86_PRESERVED & REGISTER_BIT(number)) ||
            same(value, (struct value){SUM, (uint8_t)number, 0}))
            continue;
        if (value.kind == LOADED && value.base == cfa.base)
            row_set(row, number, SAVED_AT_CFA, value.offset - cfa.offset);
        else
            row_set(row, number, SAVED_UNDEFINED, 0);
    }
}

struct code_reading x86_row_from_code(const struct memory *memory, const fw_registers *registers,
                                      bool interrupted, enum code_trust least, struct row *row)
{
    (void)least;
    struct scan scan = {.memory = memory, .budget = MAX_INSTRUCTIONS};
    bool found = false;
    for (unsigned i = 0; i < MAX_PATHS; i++) {
        struct path path;
        enum outcome outcome = follow_path(&scan, registers->pc, interrupted, &path);
        /* A computed jump counts only if no path returns. It may be a switch. */
        if (outcome != DROPPED && return_is_credible(&path, registers)) {
            row_of_path(&path, row);
            found = true;
            if (outcome == RETURNS)
                break;
        }
        if (!scan.branched || scan.budget == 0)
            break;
    }
    return (struct code_reading){found ? CODE_RETURNS : CODE_UNREAD, true};
}
