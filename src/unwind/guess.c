#include "unwind/guess.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "tables/program.h"
#include "unwind/apply.h"
#include "unwind/readings.h"

enum {
    MAX_ENTRY_CODE_SIZE = 128, /* of `_start` */
    MAX_RECORDED_FRAME_SIZE = 16 << 20,
    MAX_PUSHED_RETURNS = 4096, /* in a row */
    OPAQUE_RETURN_COUNT = 256,
};

/* Return addresses in this process that only a frame record led on from. To learn that takes a
 * thousand instructions, and an interpreter's loop may be in the stack a hundred times. */
static _Atomic uint64_t opaque_returns[OPAQUE_RETURN_COUNT];

enum verdict {
    UNREAD,
    REJECTED,
    ACCEPTED,
    HAS_NO_CALLER,
    HAS_LOST_CALLER,
    OFF_LIMITS, /* credible, but in foreign code that the walk may not enter */
};

static bool may_have_record(const struct arch *arch, const fw_registers *registers, uint64_t *fp)
{
    return arch->frame_record_row && registers_get(registers, arch->fp, fp) &&
           *fp % arch->address_size == 0 &&
           *fp - registers->value[arch->sp] <= MAX_RECORDED_FRAME_SIZE;
}

static bool is_foreign_memory(struct walk *walk, uint64_t pc)
{
    struct memory memory = walk_code_memory(walk, pc - 1);
    uint8_t byte;
    return !walk_enter_module(walk, pc - 1) && memory_read(&memory, pc, &byte, 1);
}

bool guess_return_was_pushed(struct walk *walk, const fw_registers *registers)
{
    const struct arch *arch = walk->arch;
    struct memory memory = walk_memory(walk);
    uint64_t first;
    if (!(walk->flags & FW_WALK_FOREIGN_CODE) || !may_have_record(arch, registers, &first) ||
        !is_foreign_memory(walk, registers->pc))
        return false;
    if (first - walk->sound_records.start < walk->sound_records.size)
        return true;

    unsigned size = arch->address_size;
    uint64_t fp = first;
    for (unsigned count = 0; count < MAX_PUSHED_RETURNS; count++) {
        uint64_t next;
        uint64_t pc;
        if (!memory_read_number(&memory, fp, size, &next) ||
            !memory_read_number(&memory, fp + size, size, &pc))
            return false;
        pc = walk_strip(walk, pc);
        struct memory code = walk_code_memory(walk, pc - 1);
        if (arch->follows_call(&code, pc)) {
            walk->sound_records.start = first;
            walk->sound_records.size = fp - first + 1;
            return true;
        }
        if (next % size != 0 || next - fp - 1 >= MAX_RECORDED_FRAME_SIZE ||
            !is_foreign_memory(walk, pc))
            return false;
        fp = next;
    }
    return false;
}

static enum verdict judge_caller(struct walk *walk, const struct frame *caller)
{
    const struct arch *arch = walk->arch;
    uint64_t pc = caller->registers.pc;
    bool in_module = walk_enter_module(walk, lookup_address(arch, pc, false));
    if (in_module && !module_is_code(&walk->module, lookup_address(arch, pc, false)))
        return REJECTED;
    struct memory memory = walk_code_memory(walk, lookup_address(arch, pc, false));
    struct row unused;
    if (arch->follows_call(&memory, pc))
        return in_module || (walk->flags & FW_WALK_FOREIGN_CODE) ? ACCEPTED : OFF_LIMITS;
    /* An ARM kernel, or an emulator, has its signal return code in a page of its own. */
    if (arch->signal_return_row(&memory, pc, false, &unused) && (in_module || arch->has_link))
        return ACCEPTED;
    return (in_module ? arch->is_context_entry(&memory, pc)
                      : guess_return_was_pushed(walk, &caller->registers))
               ? ACCEPTED
               : REJECTED;
}

static enum verdict judge(struct walk *walk, const struct row *row, struct frame *caller)
{
    unsigned sp = walk->arch->sp;
    return row_apply(walk, NULL, row, &caller->registers) != FW_END_NONE ||
                   caller->registers.value[sp] < walk->frame.registers.value[sp]
               ? REJECTED
               : judge_caller(walk, caller);
}

static struct code_reading read_code(struct walk *walk, enum code_trust least, struct row *row)
{
    if (walk->place.kind != PLACE_NO_CODE)
        return reading_of_frame(walk, least, row);
    walk->arch->entry_row(row); /* a call through a wild pointer */
    return (struct code_reading){CODE_CERTAIN, true};
}

/* A frame record gives only a bound for the caller's sp. The caller's own row says how far above
 * that its record lies. */
static NOINLINE void find_callers_sp(struct walk *walk, fw_registers *caller)
{
    const struct arch *arch = walk->arch;
    struct memory memory = walk_memory(walk);
    struct fde fde;
    enum table_kind table;
    struct row row;
    struct fault fault;
    if (!walk_enter_module(walk, caller->pc - 1) ||
        !(module_find_fde(&walk->module, caller->pc - 1, &fde, &table) == FDE_FOUND
              ? cfi_row_at(&walk->module.tables[table].section, &fde, caller->pc - 1, &row, &fault)
              : arch->row_from_code(&memory, caller, false, CODE_RETURNS, &row).trust ==
                    CODE_RETURNS) ||
        row.cfa_kind != CFA_REGISTER || row.cfa_register != arch->sp ||
        !row_has(&row, arch->fp, SAVED_AT_CFA))
        return;
    uint64_t sp = caller->value[arch->fp] - (uint64_t)(row.cfa_offset + row.operand[arch->fp]);
    if (sp - caller->value[arch->sp] <= MAX_RECORDED_FRAME_SIZE)
        caller->value[arch->sp] = sp;
}

static enum verdict by_code(struct walk *walk, struct frame *caller, enum code_trust least)
{
    struct row row;
    enum code_trust trust = read_code(walk, least, &row).trust;
    caller->found_by = FW_FOUND_BY_CODE;
    enum verdict verdict = trust == CODE_OUTERMOST ? HAS_NO_CALLER
                           : trust == CODE_LEAVING ? HAS_LOST_CALLER
                           : trust < least         ? UNREAD
                                                   : judge(walk, &row, caller);
    if (verdict == ACCEPTED && trust == CODE_GUESSED && walk->arch->record_hides_sp) {
        caller->found_by = FW_FOUND_BY_FRAME_POINTER; /* that of the caller, which is still in fp */
        find_callers_sp(walk, &caller->registers);
    }
    return verdict;
}

/* A function that leaves fp alone sees its caller's record, and following that would skip a frame.
 * The call before the record's return address tells, if it names a function that has a table. */
static bool record_is_of_another_function(struct walk *walk, uint64_t return_address)
{
    struct memory memory = walk_code_memory(walk, return_address - 1);
    uint64_t callee;
    struct fde fde;
    enum table_kind table;
    if (!walk->arch->direct_callee(&memory, return_address, &callee) ||
        !walk_enter_module(walk, callee))
        return false;
    return module_find_fde(&walk->module, callee, &fde, &table) == FDE_FOUND;
}

static enum verdict by_frame_record(struct walk *walk, struct frame *caller)
{
    const struct arch *arch = walk->arch;
    uint64_t fp;
    if (!may_have_record(arch, &walk->frame.registers, &fp))
        return REJECTED;
    struct row row;
    arch->frame_record_row(&row);
    caller->found_by = FW_FOUND_BY_FRAME_POINTER;
    enum verdict verdict = judge(walk, &row, caller);
    if (verdict == ACCEPTED && record_is_of_another_function(walk, caller->registers.pc))
        return REJECTED;
    if (verdict == ACCEPTED && arch->record_hides_sp)
        find_callers_sp(walk, &caller->registers);
    return verdict;
}

/* Where `_start` has a table, code near it that has none is something else. */
static NOINLINE bool is_entry_code(const struct arch *arch, struct module *module, uint64_t pc)
{
    uint64_t entry = instruction_address(arch, module->image.entry + module->image.bias);
    struct fde fde;
    enum table_kind table;
    return module->image.entry != 0 && pc - entry < MAX_ENTRY_CODE_SIZE &&
           module_find_fde(module, entry, &fde, &table) == FDE_ABSENT;
}

/* NULL unless the frame's pc is a return address in code that cannot be unloaded. */
static _Atomic uint64_t *opaque_return_slot(const struct walk *walk)
{
    if (walk->target || walk->frame.interrupted || walk->place.kind != PLACE_NO_TABLE ||
        !walk->local.entry.is_permanent)
        return NULL;
    return &opaque_returns[hash_add(0, walk->frame.registers.pc) % OPAQUE_RETURN_COUNT];
}

fw_walk_end guess_caller(struct walk *walk, struct frame *caller)
{
    uint64_t pc = walk->frame.registers.pc;
    _Atomic uint64_t *slot = opaque_return_slot(walk);
    enum place_kind kind = walk->place.kind;
    bool interrupted = walk->frame.interrupted;
    if (kind == PLACE_NO_CODE && !interrupted)
        return FW_END_BAD_RETURN;
    bool at_entry = kind == PLACE_NO_TABLE && is_entry_code(walk->arch, &walk->module, pc);

    /* Generated code nearly always has a frame record where it calls, and that is far cheaper. */
    bool record_first =
        (kind == PLACE_FOREIGN && !interrupted) || (slot && atomic_load(slot) == pc);
    enum verdict verdict = record_first ? by_frame_record(walk, caller) : REJECTED;
    if (verdict <= REJECTED)
        verdict = by_code(walk, caller, at_entry ? CODE_RETURNS : CODE_GUESSED);
    if (verdict == HAS_NO_CALLER || (verdict <= REJECTED && at_entry))
        return FW_END_OUTERMOST;
    if (verdict == HAS_LOST_CALLER)
        return FW_END_UNKNOWN_REGISTER;
    if (verdict <= REJECTED && !record_first && kind != PLACE_NO_CODE) {
        verdict = by_frame_record(walk, caller);
        if (verdict == ACCEPTED && slot)
            atomic_store(slot, pc);
    }
    return verdict == ACCEPTED ? FW_END_NONE : FW_END_NO_TABLE;
}

fw_walk_end guess_caller_by_code(struct walk *walk, struct frame *caller, enum code_trust least)
{
    static const fw_walk_end ends[] = {[UNREAD] = FW_END_NO_TABLE,
                                       [REJECTED] = FW_END_BAD_RETURN,
                                       [HAS_NO_CALLER] = FW_END_OUTERMOST,
                                       [HAS_LOST_CALLER] = FW_END_UNKNOWN_REGISTER};
    enum verdict verdict = by_code(walk, caller, least);
    /* Where code stands in for every table, it may lead to whatever a table may. */
    if (verdict == OFF_LIMITS)
        return walk->arch->has_link ? FW_END_NONE : FW_END_BAD_RETURN;
    return ends[verdict];
}

bool guess_is_credible(struct walk *walk, const struct frame *caller)
{
    return judge_caller(walk, caller) != REJECTED;
}

struct code_reading guess_first_reading(struct walk *walk, struct row *row)
{
    bool has_table = walk->place.kind != PLACE_NO_TABLE;
    if (has_table && !walk->place.is_code_first)
        return (struct code_reading){CODE_UNREAD, false};
    bool at_entry =
        !has_table && is_entry_code(walk->arch, &walk->module, walk->frame.registers.pc);
    struct code_reading reading = read_code(walk, at_entry ? CODE_RETURNS : CODE_GUESSED, row);
    if (has_table && reading.trust < CODE_CERTAIN)
        reading.trust = CODE_UNREAD;
    if (at_entry && reading.trust < CODE_RETURNS)
        return (struct code_reading){CODE_OUTERMOST, false};
    return reading;
}
