#include "deopt/scan.h"

#include <inttypes.h>

#include "deopt/storage.h"
#include "tables/program.h"
#include "unwind/apply.h"

struct scanner {
    fw_deopt_thread *thread;
    struct walk walk;
    uint64_t *homes[FW_REGISTER_COUNT], *callers_homes[FW_REGISTER_COUNT];
    struct list *next_block;
    bool has_seen_activation;
};

static void start(struct scanner *scanner, struct machine *machine)
{
    struct walk *walk = &scanner->walk;
    walk_init_local(walk, NATIVE_ARCH, (uintptr_t)__builtin_frame_address(0), 0);
    walk->frame.registers = (fw_registers){.pc = machine_pc(machine)};
    for (unsigned reg = 0; reg < MACHINE_REGISTERS; reg++) {
        scanner->homes[reg] = MACHINE_UNUSABLE & REGISTER_BIT(reg) ? NULL : &machine->general[reg];
        if (NATIVE_ARCH->preserved & REGISTER_BIT(reg))
            registers_set(&walk->frame.registers, reg, machine->general[reg]);
    }
    registers_set(&walk->frame.registers, NATIVE_SP, machine_sp(machine));
    walk_start(walk, false);
    scanner->next_block = scanner->thread->storage.running.next;
}

static void find_callers_homes(struct scanner *scanner)
{
    struct walk *walk = &scanner->walk;
    const struct cfi_section *section = &walk->module.tables[walk->place.table].section;
    struct row row;
    struct fault fault;
    memset((void *)scanner->callers_homes, 0, sizeof scanner->callers_homes);
    if (walk->place.kind != PLACE_TABLE ||
        !cfi_row_at(section, &walk->place.fde, walk_lookup_address(walk), &row, &fault))
        return;
    for (register_set left = NATIVE_ARCH->preserved; left; left &= left - 1) {
        unsigned reg = (unsigned)__builtin_ctz(left);
        uint64_t **home = &scanner->callers_homes[reg];
        if (!(row.described & REGISTER_BIT(reg)) || row.kind[reg] == SAVED_SAME)
            *home = scanner->homes[reg];
        else if (row.kind[reg] == SAVED_IN_REGISTER &&
                 (unsigned)row.operand[reg] < MACHINE_REGISTERS)
            *home = scanner->homes[row.operand[reg]];
        else
            *home = pointer_at(row_find_slot(walk, section, &row, reg));
    }
}

/* Stubs and blocks both come innermost first. */
static void mark_blocks(struct scanner *scanner, uint64_t stubs_cfa)
{
    struct list *head = &scanner->thread->storage.running;
    for (struct rebuilt *block;
         (block = list_item(head, scanner->next_block, offsetof(struct rebuilt, link))) &&
         machine_sp(block->machine) <= stubs_cfa;
         scanner->next_block = block->link.next)
        block->was_seen = machine_sp(block->machine) == stubs_cfa;
}

static void drop_unseen_blocks(struct scanner *scanner)
{
    mark_blocks(scanner, UINT64_MAX);
    LIST_FOR_EACH (struct rebuilt, block, &scanner->thread->storage.running) {
        if (!block->was_seen)
            storage_give_back(block);
    }
}

static fw_unit *own_unit_at(const struct scanner *scanner, struct generated *function)
{
    fw_unit *unit = scanner->walk.module.is_generated &&
                            generated_find(walk_lookup_address(&scanner->walk), function)
                        ? unit_of_function(&function->function)
                        : NULL;
    return unit && unit->deopt == scanner->thread->deopt ? unit : NULL;
}

bool activation_is_before_its_state(const struct activation *activation)
{
    const struct state_table *table = &activation->unit->table;
    uint64_t at = activation->pc - activation->unit->base;
    ptrdiff_t number = activation->is_interrupted ? -1 : state_table_find_during(table, at);
    return number >= 0 && state_at(table, (size_t)number) != at;
}

static bool step_by_table(struct walk *walk)
{
    return walk_step(walk) && (walk->frame.found_by == FW_FOUND_BY_TABLE ||
                               walk->frame.found_by == FW_FOUND_BY_SIGNAL_FRAME);
}

struct home_stack scan_find_home(fw_deopt_thread *thread, struct machine *innermost)
{
    struct scanner scanner = {.thread = thread};
    start(&scanner, innermost);
    uint64_t sp;
    do
        sp = scanner.walk.frame.registers.value[NATIVE_SP];
    while (step_by_table(&scanner.walk));
    return (struct home_stack){.root = sp,
                               .is_outermost = scanner.walk.end == FW_END_OUTERMOST,
                               .low = MIN(machine_sp(innermost), sp)};
}

static fw_status fail_on_fiber(fw_error *error)
{
    return FAIL(error, FW_ERROR_UNSUPPORTED,
                "a thread is on another stack than the one where it attached, as on a fiber, so "
                "not all of its frames can be found");
}

/* Tables lead no further than `last`, and the walk has not passed `stack_top`. */
static fw_status judge_end(const struct scanner *scanner, const struct activation *last,
                           uint64_t top, fw_error *error)
{
    fw_deopt_thread *thread = scanner->thread;
    fw_walk_end end = scanner->walk.end;
    bool is_outermost = end == FW_END_OUTERMOST;
    if ((is_outermost || last->sp >= top) &&
        home_stack_ends_at(&thread->home, last->sp, is_outermost))
        return FW_OK;
    if (is_outermost || !home_stack_holds(&thread->home, last->sp)) {
        thread->has_run_on_fiber |= scanner->has_seen_activation;
        return fail_on_fiber(error);
    }
    return FAIL(error, FW_ERROR_UNSUPPORTED,
                "a stack cannot be walked past 0x%" PRIx64 ": %s; see `stack_top`", last->pc,
                fw_walk_end_text(end == FW_END_NONE ? FW_END_NO_TABLE : end));
}

/* Only a frame that spans `stack_top` shows that the walk is on that stack. An sp above it may be
 * a fiber's. */
static fw_status visit_frames(struct scanner *scanner, const struct scan *scan, fw_error *error)
{
    const struct frame *frame = &scanner->walk.frame;
    const uint64_t *sp = &frame->registers.value[NATIVE_SP];
    const void *stack_top = scanner->thread->options.stack_top;
    uint64_t top = stack_top ? (uintptr_t)stack_top : UINT64_MAX;
    for (bool is_after_stub = false;;) {
        struct generated function;
        struct activation found = {.unit = own_unit_at(scanner, &function),
                                   .function = &function,
                                   .pc = frame->registers.pc,
                                   .sp = *sp,
                                   .homes = scanner->homes,
                                   .is_interrupted = frame->interrupted,
                                   .has_exited = is_after_stub};
        scanner->has_seen_activation |= found.unit != NULL;
        if (scan->wants_homes)
            find_callers_homes(scanner);
        if (!step_by_table(&scanner->walk))
            return judge_end(scanner, &found, top, error);
        found.cfa = *sp;
        if (found.unit && scan->visit)
            TRY(scan->visit(scan->context, &found, error));
        is_after_stub = found.pc - (uintptr_t)deopt_stubs_start <
                        (uintptr_t)deopt_stubs_end - (uintptr_t)deopt_stubs_start;
        if (is_after_stub)
            mark_blocks(scanner, found.cfa);
        if (found.sp <= top && top <= found.cfa && frame->found_by == FW_FOUND_BY_TABLE)
            return FW_OK;
        memcpy((void *)scanner->homes, (void *)scanner->callers_homes, sizeof scanner->homes);
    }
}

fw_status scan_stack(fw_deopt_thread *thread, struct machine *innermost, const struct scan *scan,
                     fw_error *error)
{
    if (thread->has_run_on_fiber)
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "a thread has run compiled code on another stack than the one where it "
                    "attached, as on a fiber, and frames that are suspended there cannot be found");
    struct scanner scanner = {.thread = thread};
    start(&scanner, innermost);
    TRY(visit_frames(&scanner, scan, error));
    drop_unseen_blocks(&scanner);
    return FW_OK;
}
