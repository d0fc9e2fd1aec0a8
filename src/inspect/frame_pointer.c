#include "inspect/frame_pointer.h"

enum {
    MAX_FRAMES = 1 << 20,
    MAX_SEARCHED_SIZE = 8 << 20,
    MAX_TRIAL_WALKS = 256,
};

/* The frame at which a walk ends for want of the frame pointer. */
struct stuck_frame {
    const struct subject *subject;
    struct walk walk;
    struct memory memory;
    uint64_t function;
    uint64_t lowest_record; /* where the frame record lies if the frame has its least size */
    bool has_fixed_size;
};

static bool find_stuck_frame(const struct subject *subject, const fw_registers *registers,
                             struct stuck_frame *stuck)
{
    const struct arch *arch = subject->arch;
    fw_cursor cursor;
    uint64_t end;
    uint64_t fp;
    fw_cursor_init_target(&cursor, subject->target, registers, FW_WALK_FOREIGN_CODE);
    for (unsigned i = 0; i < MAX_FRAMES && fw_cursor_step(&cursor); i++) {
    }
    if (!arch->frame_size || fw_cursor_end(&cursor) != FW_END_UNKNOWN_REGISTER ||
        fw_cursor_register(&cursor, arch->fp, &fp) ||
        !fw_cursor_function(&cursor, &stuck->function, &end))
        return false;
    stuck->subject = subject;
    stuck->walk = *walk_in_cursor(&cursor);
    stuck->memory = (struct memory){target_read, subject->target};
    struct frame_size size =
        arch->frame_size(&stuck->memory, stuck->function, end, fw_cursor_pc(&cursor));
    stuck->lowest_record = fw_cursor_sp(&cursor) + size.least;
    stuck->has_fixed_size = size.is_fixed;
    return true;
}

/* What the return address of a frame record at `fp` says of the stuck function. */
static enum callee_match match_record(const struct stuck_frame *stuck, uint64_t fp)
{
    const struct arch *arch = stuck->subject->arch;
    uint64_t pc;
    if (!memory_read_number(&stuck->memory, fp + arch->address_size, arch->address_size, &pc))
        return CALLS_NOTHING;
    const struct mapping *mapping = subject_mapping_at(stuck->subject, pc);
    if (!mapping || mapping->access[2] != 'x')
        return CALLS_NOTHING;
    return arch->match_callee(&stuck->memory, pc, stuck->function);
}

static bool leads_to_outermost(const struct stuck_frame *stuck, uint64_t fp)
{
    struct walk walk = stuck->walk;
    walk.end = FW_END_NONE;
    registers_set(&walk.frame.registers, walk.arch->fp, fp);
    walk_locate(&walk, walk.frame.registers.pc, walk.frame.interrupted, &walk.place);
    for (unsigned i = 0; i < MAX_FRAMES && walk_step(&walk); i++) {
    }
    return walk.end == FW_END_OUTERMOST;
}

bool frame_pointer_derive(const struct subject *subject, fw_registers *registers)
{
    struct stuck_frame stuck;
    if (!find_stuck_frame(subject, registers, &stuck) || !stuck.has_fixed_size)
        return false;
    /* A call that does not name the function may have gone through a pointer or a tail call. */
    enum callee_match match = match_record(&stuck, stuck.lowest_record);
    if (match == CALLS_NOTHING ||
        (match != CALLS_IT && !leads_to_outermost(&stuck, stuck.lowest_record)))
        return false;
    registers_set(registers, subject->arch->fp, stuck.lowest_record);
    return true;
}

/* Records from which the stack is whole. */
struct candidates {
    unsigned count;
    uint64_t fp; /* of the last */
};

/* A record whose call names the function counts if no other does. Failing that, one that follows a
 * call by pointer counts only if it is the lowest of all records, and no other call is by pointer.
 */
bool frame_pointer_search(const struct subject *subject, fw_registers *registers)
{
    struct stuck_frame stuck;
    if (!find_stuck_frame(subject, registers, &stuck))
        return false;
    const struct mapping *stack = subject_mapping_at(subject, stuck.lowest_record);
    uint64_t end = stack ? MIN(stack->end, stuck.lowest_record + MAX_SEARCHED_SIZE) : 0;
    struct candidates named = {0};
    struct candidates by_pointer = {0};
    bool needs_name = false;
    unsigned trials = 0;
    for (uint64_t fp = stuck.lowest_record; fp < end && named.count < 2;
         fp += subject->arch->address_size) {
        enum callee_match match = match_record(&stuck, fp);
        bool matters = match == CALLS_IT ||
                       (!needs_name && (match == CALLS_BY_POINTER ||
                                        (match == CALLS_ANOTHER && by_pointer.count == 0)));
        if (matters && ++trials > MAX_TRIAL_WALKS)
            return false;
        if (!matters || !leads_to_outermost(&stuck, fp))
            continue;
        if (match == CALLS_IT)
            named = (struct candidates){named.count + 1, fp};
        else if (match == CALLS_BY_POINTER)
            by_pointer = (struct candidates){by_pointer.count + 1, fp};
        needs_name |= match != CALLS_BY_POINTER || by_pointer.count > 1;
    }
    struct candidates found = needs_name ? named : by_pointer;
    if (found.count == 1)
        registers_set(registers, subject->arch->fp, found.fp);
    return found.count == 1;
}
