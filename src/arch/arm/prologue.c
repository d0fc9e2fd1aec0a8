#include "arch/arm/prologue.h"

#include "arch/arm/rewind.h"

static bool frame_is_set_up(const struct machine *machine)
{
    struct value sp = machine->registers[FW_ARM_SP];
    return machine->slots[FW_ARM_LR].kind != VALUE_UNKNOWN ||
           (!machine->has_saved_link && (!value_is_from(sp, FW_ARM_SP) || sp.offset < 0));
}

/* As no function does before its push. */
static bool uses_frame(const struct operation *op)
{
    return (operation_writes(op) & ARM_PRESERVED) ||
           (op->base == FW_ARM_SP && op->writeback == 0 && op->kind == OP_STORE);
}

/* Thumb code has r7 for that, and ARM code r11. */
static bool row_from_pointer(const struct paths *paths, struct row *row)
{
    unsigned pointer = is_thumb(paths->origin) ? ARM_R7 : ARM_R11;
    return machine_row_here(&paths->machine, &isa_arm, pointer, row);
}

/* The place of sp on one path holds for all only if the function never moves it dynamically, so
 * where there may be a frame pointer the search goes on to find that out. */
struct approach arm_approach(struct paths *paths, const struct memory *memory, uint64_t push,
                             uint64_t pc, uint16_t flags, struct row *row)
{
    struct approach approach = {0};
    struct row from_pointer;
    bool has_pointer = false;
    bool is_dynamic = false;
    paths_init(paths, &isa_arm, memory, push);
    machine_init(&paths->machine, &isa_arm, true);
    struct value *sp = &paths->machine.registers[FW_ARM_SP];
    *sp = value_sum(FW_ARM_SP, -arm_size_before_push(memory, push));
    paths->machine.registers[ARM_IP] = value_sum(FW_ARM_SP, 0); /* as the APCS has it */
    paths->goal = pc;
    while (!(approach.is_reached && (!has_pointer || is_dynamic)) && paths_next(paths)) {
        bool is_goal = paths->pc == pc && (paths->path.flags & flags) && !approach.is_reached;
        is_dynamic |= !value_is_from(*sp, FW_ARM_SP) && frame_is_set_up(&paths->machine);
        if (!is_goal && uses_frame(&paths->op))
            paths->path.calls = 0;
        enum path_event event = is_goal ? PATH_GOES_ON : paths_step(paths);
        bool is_in_body = event != PATH_GOES_ON && frame_is_set_up(&paths->machine);
        approach.jumps |= is_in_body && event == PATH_JUMPS;
        /* A call that never returns may end the path just at the goal. */
        is_goal |= event == PATH_CALLS && paths->pc == pc && !approach.is_reached;
        if (paths->op.kind == OP_BRANCH && paths->op.condition == CONDITION_ALWAYS && !is_goal &&
            !frame_is_set_up(&paths->machine))
            paths->is_alive = false; /* a tail call */
        if (is_goal || (is_in_body && !approach.has_row && !approach.is_reached)) {
            has_pointer = row_from_pointer(paths, &from_pointer);
            approach.has_row =
                machine_row_here(&paths->machine, &isa_arm, FW_ARM_SP, row) || has_pointer;
        }
        if (is_goal) {
            approach.is_reached = true;
            approach.crosses_call = paths->path.calls > 0;
            if (event != PATH_CALLS)
                paths_step(paths);
        }
    }
    approach.is_partial = approach.jumps || paths->is_partial;
    if (has_pointer && is_dynamic)
        *row = from_pointer;
    return approach;
}
