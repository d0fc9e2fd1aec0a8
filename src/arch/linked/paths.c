#include "arch/linked/paths.h"

enum { MAX_STEPS = 8000, MAX_CALLS = 31 };

void paths_init(struct paths *paths, const struct isa *isa, const struct memory *memory,
                uint64_t pc)
{
    paths->isa = isa;
    paths->memory = memory;
    paths->origin = paths->pc = pc;
    paths->goal = 0;
    paths->is_partial = false;
    paths->steps_left = MAX_STEPS;
    paths->path = (struct path){.flags = ANY_FLAGS};
    paths->is_alive = true;
    paths->waiting_count = 0;
    memset(paths->visited, 0, sizeof paths->visited);
}

/* The values of NZCV for which the condition holds. */
static uint16_t flags_for(unsigned condition)
{
    enum { N = 0xff00, Z = 0xf0f0, C = 0xcccc, V = 0xaaaa };
    static const uint16_t even[] = {Z,     C, N, V, C & ~Z, 0xffff ^ N ^ V, (0xffff ^ N ^ V) & ~Z,
                                    0xffff};
    return (uint16_t)(condition % 2 ? ~even[condition / 2] : even[condition / 2]);
}

static uint64_t pc_of(const struct paths *paths, struct path path)
{
    return address_wrap(paths->isa->arch->address_size, paths->origin + (uint64_t)path.distance);
}

/* The lowest goes first. */
static uint32_t rank_of(const struct paths *paths, struct path path)
{
    return paths->goal ? (uint32_t)(paths->goal - pc_of(paths, path)) : path.calls;
}

/* The index of a kept machine that stands for the present one, or the limit. */
static unsigned keep_machine(struct paths *paths)
{
    unsigned used = 0;
    for (unsigned i = 0; i < paths->waiting_count; i++)
        used |= 1u << paths->waiting[i].machine;
    for (unsigned i = 0; i < MAX_KEPT_MACHINES; i++) {
        if ((used >> i & 1) && machine_merge(&paths->kept[i], &paths->machine, paths->isa))
            return i;
    }
    unsigned free = (unsigned)__builtin_ctz(~used);
    if (free < MAX_KEPT_MACHINES)
        paths->kept[free] = paths->machine;
    return free;
}

static void take_out(struct paths *paths, unsigned index)
{
    paths->waiting_count--;
    memmove(&paths->waiting[index], &paths->waiting[index + 1],
            (paths->waiting_count - index) * sizeof paths->waiting[0]);
}

/* Has a copy of the present path wait at `pc`. If there is no room, the worst is given up. */
static void postpone(struct paths *paths, uint64_t pc, uint16_t flags)
{
    struct path path = paths->path;
    path.distance = (int32_t)(pc - paths->origin);
    path.flags = flags;
    if (paths->waiting_count == MAX_WAITING_PATHS) {
        paths->is_partial = true;
        unsigned worst = 0;
        for (unsigned i = 1; i < paths->waiting_count; i++)
            worst = rank_of(paths, paths->waiting[i]) > rank_of(paths, paths->waiting[worst])
                        ? i
                        : worst;
        if (rank_of(paths, paths->waiting[worst]) < rank_of(paths, path))
            return;
        take_out(paths, worst);
    }
    unsigned machine = keep_machine(paths);
    path.machine = machine % 8;
    paths->is_partial |= machine == MAX_KEPT_MACHINES;
    if (machine < MAX_KEPT_MACHINES && pc_of(paths, path) == pc)
        paths->waiting[paths->waiting_count++] = path;
}

static void resume_best(struct paths *paths)
{
    unsigned best = 0;
    for (unsigned i = 1; i < paths->waiting_count; i++)
        best = rank_of(paths, paths->waiting[i]) <= rank_of(paths, paths->waiting[best]) ? i : best;
    paths->path = paths->waiting[best];
    paths->machine = paths->kept[paths->path.machine];
    paths->pc = pc_of(paths, paths->path);
    paths->is_alive = true;
    take_out(paths, best);
}

bool paths_next(struct paths *paths)
{
    while (paths->steps_left > 0 && (paths->is_alive || paths->waiting_count > 0)) {
        paths->steps_left--;
        if (!paths->is_alive)
            resume_best(paths);
        const struct isa *isa = paths->isa;
        bool in_block = paths->path.block % 16 != 0;
        if (isa->decode(paths->memory, paths->pc, in_block, &paths->op)) {
            if (in_block)
                paths->op.condition = MIN(paths->path.block / 16, CONDITION_ALWAYS);
            return true;
        }
        paths->is_alive = false;
    }
    paths->is_partial |= paths->steps_left == 0;
    return false;
}

/* Every loop has a branch, so only branches and calls are marked. */
static bool is_first_visit(struct paths *paths)
{
    unsigned bit = (unsigned)(paths->pc / 2) % VISITED_BITS;
    bool is_first = !(paths->visited[bit / 32] >> bit % 32 & 1);
    paths->visited[bit / 32] |= 1u << bit % 32;
    return is_first;
}

static void advance(struct paths *paths)
{
    uint8_t block = paths->path.block;
    paths->path.block = block % 8 == 0 ? 0 : (block & 0xe0) | (block << 1 & 0x1f);
    paths->pc += paths->op.length;
}

/* The jump has run. Its table ends no later than where the first of its targets begins. */
static bool follow_table(struct paths *paths, uint64_t table, unsigned size, unsigned index)
{
    const struct isa *isa = paths->isa;
    unsigned length = isa->table_length(paths->memory, paths->pc - paths->op.length, index);
    uint64_t end = table + (uint64_t)(length ?: 1) * size;
    paths->is_partial |= length == 0;
    uint64_t entry = table;
    uint64_t last = 0;
    for (uint64_t target; entry + size <= end && paths->steps_left > 0 &&
                          isa->table_target(paths->memory, table, size, entry, &target);
         entry += size, paths->steps_left--) {
        end = target > entry ? MIN(end, target) : end;
        if (target != last)
            postpone(paths, target, ANY_FLAGS);
        last = target;
    }
    return entry > table;
}

static bool jumps(const struct isa *isa, const struct operation *op)
{
    return isa->pc == REGISTER_PC ? op->target == REGISTER_PC
                                  : operation_writes(op) & REGISTER_BIT(isa->pc);
}

static enum path_event end_with_jump(struct paths *paths)
{
    const struct isa *isa = paths->isa;
    const struct operation *op = &paths->op;
    bool may_switch = isa->table_after && op->base != isa->arch->sp;
    uint64_t table =
        may_switch ? isa->table_after(paths->memory, paths->pc - op->length, paths->pc) : 0;
    paths->is_alive = false;
    return table && follow_table(paths, table, sizeof(uint32_t), REGISTER_ZERO) ? PATH_GOES_ON
                                                                                : PATH_JUMPS;
}

static enum path_event cross_call(struct paths *paths)
{
    const struct isa *isa = paths->isa;
    if (paths->path.calls < MAX_CALLS)
        paths->path.calls++;
    paths->is_alive = false;
    if (!isa->data_follows || !isa->data_follows(paths->memory, paths->pc))
        postpone(paths, paths->pc, ANY_FLAGS);
    return PATH_CALLS;
}

static bool is_dead_end(const struct paths *paths)
{
    const struct isa *isa = paths->isa;
    const struct operation *op = &paths->op;
    const struct value *registers = paths->machine.registers;
    struct value number = registers[isa->system_call_number];
    if (op->kind == OP_SYSTEM_CALL)
        return value_is_from(number, REGISTER_ZERO) &&
               (number.offset == isa->exit_numbers[0] || number.offset == isa->exit_numbers[1]);
    if (op->kind == OP_STORE)
        return (operation_transfers(op) & REGISTER_BIT(isa->arch->link)) &&
               registers[isa->arch->link].kind == VALUE_SPENT;
    return op->kind == OP_STOP;
}

/* The instruction is known to run. */
static enum path_event run(struct paths *paths)
{
    const struct operation *op = &paths->op;
    bool is_marked = op->kind == OP_CALL || op->kind == OP_SWITCH ||
                     (op->kind == OP_BRANCH && op->condition == CONDITION_ALWAYS);
    if (is_dead_end(paths) || (is_marked && !is_first_visit(paths))) {
        paths->is_alive = false;
        return PATH_GOES_ON;
    }
    machine_run(&paths->machine, paths->isa, paths->memory, op);
    advance(paths);
    if (op->sets_flags)
        paths->path.flags = ANY_FLAGS;
    if (op->kind == OP_IT)
        paths->path.block = (uint8_t)op->offset;
    if (op->kind == OP_BRANCH)
        paths->pc = op->address;
    if (op->kind == OP_SWITCH) {
        paths->is_alive = false;
        if (!follow_table(paths, op->address, (unsigned)op->offset, op->other))
            postpone(paths, op->address, ANY_FLAGS); /* into unrolled code, as memcpy does */
    }
    if (op->kind == OP_CALL)
        return cross_call(paths);
    return jumps(paths->isa, op) ? end_with_jump(paths) : PATH_GOES_ON;
}

enum path_event paths_step(struct paths *paths)
{
    const struct isa *isa = paths->isa;
    const struct operation *op = &paths->op;
    uint16_t running = paths->path.flags & flags_for(op->condition);
    uint16_t skipping = paths->path.flags & ~running;
    if (op->kind == OP_BRANCH_MAYBE)
        skipping = running;
    if (skipping == 0)
        return run(paths);

    if (running != 0 && (op->kind == OP_BRANCH || op->kind == OP_BRANCH_MAYBE)) {
        paths->is_alive = is_first_visit(paths);
        advance(paths);
        if (paths->is_alive)
            postpone(paths, op->address, running);
        paths->path.flags = skipping;
        return PATH_GOES_ON;
    }
    register_set vital = REGISTER_BIT(isa->arch->sp) | REGISTER_BIT(isa->arch->link);
    if (running != 0 &&
        (op->kind >= OP_BRANCH || jumps(isa, op) || (operation_writes(op) & vital))) {
        postpone(paths, paths->pc, skipping);
        paths->path.flags = running;
        return run(paths);
    }
    if (running != 0) {
        machine_blur(&paths->machine, op);
        paths->path.flags |= op->sets_flags ? ANY_FLAGS : 0;
    }
    advance(paths);
    return PATH_GOES_ON;
}
