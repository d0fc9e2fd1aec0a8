#include "arch/linked/to_return.h"

static bool link_is_intact(const struct paths *paths)
{
    unsigned link = paths->isa->arch->link;
    return value_equals(paths->machine.registers[link], value_sum(link, 0)) &&
           paths->machine.slots[link % SLOT_COUNT].kind == VALUE_UNKNOWN;
}

static bool lowers_sp(const struct paths *paths)
{
    const struct operation *op = &paths->op;
    unsigned sp = paths->isa->arch->sp;
    return op->base == sp &&
           (op->writeback < 0 || (op->kind == OP_ADD && op->target == sp && op->offset < 0));
}

/* A frame that grows after its registers have been popped is that of a function called last. */
static bool has_made_tail_call(const struct paths *paths)
{
    const struct isa *isa = paths->isa;
    const struct machine *machine = &paths->machine;
    if (machine_has_popped(machine, isa, machine->registers[isa->arch->link]) ||
        (machine->has_saved_link && link_is_intact(paths)))
        return true;
    for (register_set left = isa->arch->preserved; left && link_is_intact(paths);
         left &= left - 1) {
        if (machine_has_popped(machine, isa, machine->registers[__builtin_ctz(left)]))
            return true;
    }
    return false;
}

/* The first entry of an ARM PLT pushes lr, and jumps through it to a function that pops it. */
static void leave_lazy_binding(struct paths *paths)
{
    const struct arch *arch = paths->isa->arch;
    struct operation pop = operation_of_length(0);
    op_set(&pop, OP_LOAD, arch->link, arch->sp, 0);
    pop.writeback = arch->address_size;
    machine_run(&paths->machine, paths->isa, paths->memory, &pop);
}

/* On ARM a compiler may also jump within a function through ip, but not in these ways. */
static bool ends_stub(const struct isa *isa, const struct operation *op)
{
    uint64_t operands = (uint64_t)1 << op->base | (uint64_t)1 << op->other;
    return op->kind == OP_LITERAL ||
           ((operands & isa->stub_registers) &&
            (isa->pc == REGISTER_PC || op->writeback != 0 || (operands >> isa->pc & 1)));
}

/* The return address of a path that has jumped, or an unknown value if it may be no return. */
static struct value return_address_of(struct paths *paths, struct outlook *outlook)
{
    const struct isa *isa = paths->isa;
    const struct arch *arch = isa->arch;
    const struct operation *op = &paths->op;
    const struct machine *machine = &paths->machine;
    struct value target = machine->registers[isa->pc];
    bool is_load = op->kind == OP_LOAD;
    bool is_popped = machine_has_popped(machine, isa, target);
    if (!machine_knows_sp(machine, isa) && (op->base == arch->link || op->base == arch->sp)) {
        outlook->leaves |= paths->path.calls <= 1;
        return (struct value){0};
    }
    if (is_load && op->base == arch->link && op->writeback != 0) {
        leave_lazy_binding(paths);
        return machine->registers[arch->link];
    }
    if ((is_load && is_popped) || (op->kind == OP_ADD && op->base == arch->link))
        return target;
    struct value link = machine->registers[arch->link];
    if (machine_has_popped(machine, isa, link))
        return link;
    if (value_equals(target, value_sum(arch->link, 0)))
        return target;
    if (!link_is_intact(paths))
        return is_popped ? target : (struct value){0};

    struct value sp = machine->registers[arch->sp];
    if (ends_stub(isa, op) || machine->has_saved_link ||
        (sp.kind == VALUE_SUM && (sp.base != arch->sp || sp.offset > 0)))
        return link;
    outlook->jumps = true;
    return (struct value){0};
}

static void note_use(const struct paths *paths, struct outlook *outlook)
{
    const struct arch *arch = paths->isa->arch;
    const struct operation *op = &paths->op;
    register_set written = operation_writes(op);
    register_set used = operation_uses(op);
    /* A function that keeps its link in lr may push others, and then use them. */
    if (!paths->machine.pushed)
        outlook->uses_preserved |= (used & arch->preserved) || (written & REGISTER_BIT(arch->link));
    outlook->sets_fp |=
        !outlook->calls && op->kind == OP_ADD && op->target == arch->fp && op->base == arch->sp;
}

bool row_from_return(struct paths *paths, bool interrupted, struct row *row,
                     struct outlook *outlook)
{
    const struct isa *isa = paths->isa;
    const unsigned link = isa->arch->link;
    struct machine *machine = &paths->machine;
    struct row found;
    *outlook = (struct outlook){.calls = !interrupted};
    machine_init(machine, isa, interrupted);
    paths->is_alive =
        interrupted || !isa->data_follows || !isa->data_follows(paths->memory, paths->pc);
    while (paths_next(paths)) {
        struct value return_address = {0};
        bool grows = lowers_sp(paths) && paths->op.condition == CONDITION_ALWAYS;
        if (grows && has_made_tail_call(paths)) {
            return_address = machine->registers[link];
            paths->is_alive = false;
        } else {
            if (grows && !outlook->prologue && link_is_intact(paths) &&
                (operation_transfers(&paths->op) & REGISTER_BIT(link)) &&
                machine_row_at_start(machine, isa, machine->registers[link], &found)) {
                outlook->prologue = paths->pc;
                *row = found;
            }
            note_use(paths, outlook);
            enum path_event event = paths_step(paths);
            outlook->calls |= event == PATH_CALLS;
            if (event == PATH_JUMPS)
                return_address = return_address_of(paths, outlook);
        }
        if (return_address.kind != VALUE_UNKNOWN &&
            machine_row_at_start(machine, isa, return_address, &found)) {
            *row = found;
            return true;
        }
    }
    return false;
}
