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

fw_status scan_stack(fw_deopt_thread *thread, struct machine *innermost, const struct scan *scan,
                     fw_error *error)
{
    struct scanner scanner = {.thread = thread};
    const struct frame *frame = &scanner.walk.frame;
    const uint64_t *sp = &frame->registers.value[NATIVE_SP];
    uint64_t top = (uintptr_t)thread->options.stack_top ?: UINT64_MAX;
    start(&scanner, innermost);
    for (bool is_after_stub = false; *sp < top;) {
        struct generated function;
        struct activation found = {
            own_unit_at(&scanner, &function), &function,          frame->registers.pc, *sp,
            .homes = scanner.homes,           frame->interrupted, is_after_stub};
        if (scan->wants_homes)
            find_callers_homes(&scanner);
        if (!step_by_table(&scanner.walk) && scanner.walk.end != FW_END_OUTERMOST)
            return FAIL(error, FW_ERROR_UNSUPPORTED,
                        "a stack cannot be walked past 0x%" PRIx64 ": %s; see `stack_top`",
                        found.pc, fw_walk_end_text(scanner.walk.end ?: FW_END_NO_TABLE));
        if (scanner.walk.end == FW_END_OUTERMOST)
            break;
        found.cfa = *sp;
        if (found.unit && scan->visit)
            TRY(scan->visit(scan->context, &found, error));
        is_after_stub = found.pc - (uintptr_t)deopt_stubs_start <
                        (uintptr_t)deopt_stubs_end - (uintptr_t)deopt_stubs_start;
        if (is_after_stub)
            mark_blocks(&scanner, found.cfa);
        memcpy((void *)scanner.homes, (void *)scanner.callers_homes, sizeof scanner.homes);
    }
    drop_unseen_blocks(&scanner);
    return FW_OK;
}
