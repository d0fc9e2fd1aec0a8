#include "arch/linked/machine.h"

enum { APCS_SP_PLACE = 12 };

static const struct value unknown;

static register_set saved_registers(const struct isa *isa)
{
    return isa->arch->preserved | REGISTER_BIT(isa->arch->link);
}

void machine_init(struct machine *machine, const struct isa *isa, bool interrupted)
{
    const struct arch *arch = isa->arch;
    register_set known = interrupted ? arch->general : arch->preserved | REGISTER_BIT(arch->sp);
    *machine = (struct machine){0};
    for (; known; known &= known - 1)
        machine->registers[__builtin_ctz(known)] = value_sum((unsigned)__builtin_ctz(known), 0);
    machine->registers[REGISTER_ZERO] = value_sum(REGISTER_ZERO, 0);
    if (!interrupted)
        machine->registers[arch->link] = (struct value){.kind = VALUE_SPENT};
}

static struct value plus(struct value value, int64_t offset)
{
    if (value.kind == VALUE_SUM)
        return value_sum(value.base, value.offset + offset);
    return offset == 0 ? value : unknown;
}

static void set(struct machine *machine, unsigned reg, struct value value)
{
    if (reg != REGISTER_ZERO)
        machine->registers[reg] = value;
}

static void forget(struct machine *machine, register_set registers)
{
    for (; registers; registers &= registers - 1)
        machine->registers[__builtin_ctz(registers)] = unknown;
}

static struct value load(const struct machine *machine, const struct isa *isa, struct value address)
{
    if (address.kind != VALUE_SUM || address.base == REGISTER_ZERO)
        return unknown;
    for (register_set left = saved_registers(isa); left; left &= left - 1) {
        unsigned reg = (unsigned)__builtin_ctz(left);
        if (value_equals(machine->slots[reg % SLOT_COUNT], address))
            return value_sum(reg, 0);
    }
    if (address.base == isa->arch->sp && address.offset < 0)
        return unknown;
    address.kind = VALUE_LOADED;
    return address;
}

static void store(struct machine *machine, const struct isa *isa, struct value address,
                  struct value value)
{
    if (address.kind != VALUE_SUM)
        return;
    for (unsigned i = 0; i < SLOT_COUNT; i++) {
        if (value_equals(machine->slots[i], address))
            machine->slots[i] = unknown;
    }
    struct value *slot = &machine->slots[value.base % SLOT_COUNT];
    if (value.kind == VALUE_SUM && value.offset == 0 && value.base < FW_REGISTER_COUNT &&
        (saved_registers(isa) & REGISTER_BIT(value.base)) && slot->kind == VALUE_UNKNOWN &&
        address.base == machine->registers[isa->arch->sp].base) {
        *slot = address;
        machine->has_saved_link |= value.base == isa->arch->link && address.offset < 0;
    }
}

static void transfer_one(struct machine *machine, const struct isa *isa, const struct operation *op,
                         unsigned reg, struct value *address)
{
    if (op->kind == OP_LOAD)
        set(machine, reg, load(machine, isa, *address));
    else
        store(machine, isa, *address, machine->registers[reg]);
    *address = address->kind == VALUE_SUM ? plus(*address, isa->arch->address_size) : unknown;
}

static void transfer(struct machine *machine, const struct isa *isa, const struct operation *op)
{
    struct value address = plus(machine->registers[op->base], op->offset);
    if (op->list == 0)
        transfer_one(machine, isa, op, op->target, &address);
    if (op->is_pair)
        transfer_one(machine, isa, op, op->other, &address);
    for (register_set left = op->list; left; left &= left - 1)
        transfer_one(machine, isa, op, (unsigned)__builtin_ctz(left), &address);

    if (op->kind == OP_STORE && op->base == isa->arch->sp && op->writeback < 0)
        machine->pushed |= operation_transfers(op) & saved_registers(isa);

    /* The word that it is loaded from is the only one to tell of arguments that were pushed. */
    struct value *sp = &machine->registers[isa->arch->sp];
    if (op->kind == OP_LOAD && sp->kind == VALUE_LOADED &&
        (op->list & REGISTER_BIT(isa->arch->fp))) {
        *sp = value_sum(sp->base, sp->offset + APCS_SP_PLACE);
        machine->has_loaded_sp = true;
    }
}

static struct value add_registers(const struct machine *machine, const struct operation *op)
{
    struct value base = machine->registers[op->base];
    struct value other = machine->registers[op->other];
    if (value_is_from(other, REGISTER_ZERO))
        return plus(base, op->offset * other.offset);
    return value_is_from(base, REGISTER_ZERO) && op->offset > 0 ? plus(other, base.offset)
                                                                : unknown;
}

static struct value result_of(const struct machine *machine, const struct memory *memory,
                              const struct operation *op)
{
    struct value old = machine->registers[op->target];
    int32_t word;
    switch (op->kind) {
    case OP_ADD:
        return plus(machine->registers[op->base], op->offset);
    case OP_ADD_REGISTER:
        return add_registers(machine, op);
    case OP_HIGH_HALF:
        word = (int32_t)((uint32_t)op->offset << 16 | (uint16_t)old.offset);
        return value_is_from(old, REGISTER_ZERO) ? value_sum(REGISTER_ZERO, word) : unknown;
    case OP_LITERAL:
        return memory_read(memory, op->address, &word, sizeof word) ? value_sum(REGISTER_ZERO, word)
                                                                    : unknown;
    default:
        return unknown;
    }
}

static void free_slots(struct machine *machine, struct value sp)
{
    for (unsigned i = 0; i < SLOT_COUNT; i++) {
        if (value_is_from(machine->slots[i], sp.base) && machine->slots[i].offset < sp.offset)
            machine->slots[i] = unknown;
    }
}

void machine_run(struct machine *machine, const struct isa *isa, const struct memory *memory,
                 const struct operation *op)
{
    const struct arch *arch = isa->arch;
    struct value sp = machine->registers[arch->sp];
    struct value moved_base = plus(machine->registers[op->base], op->writeback);
    machine->registers[isa->pc] = unknown;
    if (op->kind == OP_LOAD || op->kind == OP_STORE) {
        transfer(machine, isa, op);
    } else if (op->kind == OP_CALL) {
        forget(machine, arch->general & ~arch->preserved & ~REGISTER_BIT(arch->sp));
        machine->registers[arch->link] = (struct value){.kind = VALUE_SPENT};
    } else if (op->target != REGISTER_ZERO) {
        set(machine, op->target, result_of(machine, memory, op));
    }
    if (op->writeback != 0)
        set(machine, op->base, moved_base);
    forget(machine, op->clobbered);
    if (machine->registers[arch->sp].kind == VALUE_SUM &&
        !value_equals(sp, machine->registers[arch->sp]))
        free_slots(machine, machine->registers[arch->sp]);
}

void machine_blur(struct machine *machine, const struct operation *op)
{
    forget(machine, op->clobbered | (op->kind == OP_LOAD ? operation_transfers(op) : 0));
    if (op->kind != OP_STORE)
        set(machine, op->target, unknown);
    if (op->writeback != 0)
        set(machine, op->base, unknown);
}

bool machine_merge(struct machine *machine, const struct machine *other, const struct isa *isa)
{
    const struct arch *arch = isa->arch;
    const unsigned link_slot = arch->link % SLOT_COUNT;
    if (machine->pushed != other->pushed ||
        !value_equals(machine->registers[arch->sp], other->registers[arch->sp]) ||
        !value_equals(machine->registers[arch->link], other->registers[arch->link]) ||
        !value_equals(machine->slots[link_slot], other->slots[link_slot]))
        return false;
    machine->has_saved_link &= other->has_saved_link;
    for (unsigned i = 0; i < OPERAND_COUNT; i++) {
        if (!value_equals(machine->registers[i], other->registers[i]))
            machine->registers[i] = unknown;
    }
    for (unsigned i = 0; i < SLOT_COUNT; i++) {
        if (machine->slots[i].kind == VALUE_UNKNOWN)
            machine->slots[i] = other->slots[i];
    }
    return true;
}

bool machine_knows_sp(const struct machine *machine, const struct isa *isa)
{
    struct value sp = machine->registers[isa->arch->sp];
    return sp.kind == VALUE_SUM &&
           (sp.base == isa->arch->sp || (uint64_t)isa->arch->preserved >> sp.base & 1);
}

bool machine_has_popped(const struct machine *machine, const struct isa *isa, struct value value)
{
    struct value sp = machine->registers[isa->arch->sp];
    return value.kind == VALUE_LOADED && value_is_from(sp, value.base) && value.offset < sp.offset;
}

static void describe(struct row *row, unsigned column, struct value value)
{
    if (value.kind == VALUE_LOADED && value.base == row->cfa_register)
        row_set(row, column, SAVED_AT_CFA, (int32_t)(value.offset - row->cfa_offset));
    else if (value.kind != VALUE_SUM || value.offset != 0 || value.base >= FW_REGISTER_COUNT)
        row_set(row, column, SAVED_UNDEFINED, 0);
    else if (value.base != column)
        row_set(row, column, SAVED_IN_REGISTER, (int32_t)value.base);
}

/* What the caller gets back. If that is loaded through a frame pointer, it may be what has yet to
 * be stored through sp. */
static struct value restored_value(const struct machine *machine, const struct isa *isa,
                                   unsigned reg)
{
    unsigned sp = isa->arch->sp;
    struct value value = machine->registers[reg];
    struct value slot = machine->slots[reg % SLOT_COUNT];
    if (!value_is_from(slot, sp) || value.kind != VALUE_LOADED || value.base == sp)
        return value;
    if (machine->pushed & REGISTER_BIT(reg))
        return value_sum(reg, 0);
    return isa->saves_by_pushing ? value : unknown;
}

bool machine_row_at_start(const struct machine *machine, const struct isa *isa,
                          struct value return_address, struct row *row)
{
    const struct arch *arch = isa->arch;
    struct value sp = machine->registers[arch->sp];
    if (!machine_knows_sp(machine, isa) || (sp.base == arch->sp && sp.offset < 0))
        return false;
    if (machine->has_saved_link && return_address.kind == VALUE_LOADED)
        return false;
    row_init(row, arch->link);
    row_set_cfa(row, sp.base, sp.offset);
    describe(row, arch->link, return_address);
    for (register_set left = arch->preserved; left; left &= left - 1) {
        unsigned reg = (unsigned)__builtin_ctz(left);
        describe(row, reg, restored_value(machine, isa, reg));
    }
    if (machine->has_loaded_sp)
        row_set(row, arch->sp, SAVED_AT_CFA, -APCS_SP_PLACE);
    return !row_has(row, arch->link, SAVED_UNDEFINED);
}

bool machine_row_here(const struct machine *machine, const struct isa *isa, unsigned base,
                      struct row *row)
{
    const struct arch *arch = isa->arch;
    if (!value_is_from(machine->registers[base], arch->sp))
        return false;
    row_init(row, arch->link);
    row_set_cfa(row, base, -machine->registers[base].offset);
    for (register_set left = saved_registers(isa); left; left &= left - 1) {
        unsigned reg = (unsigned)__builtin_ctz(left);
        struct value slot = machine->slots[reg % SLOT_COUNT];
        if (value_is_from(slot, arch->sp))
            row_set(row, reg, SAVED_AT_CFA, slot.offset);
        else if (!value_equals(machine->registers[reg], value_sum(reg, 0)))
            row_set(row, reg, SAVED_UNDEFINED, 0);
    }
    return !row_has(row, arch->link, SAVED_UNDEFINED);
}
