/* The first half of a step: the module of a pc, and what kind of place it is there. */
#include "arch/aarch64/aarch64.h"
#include "codemap/target.h"
#include "tables/manner.h"
#include "unwind/guess.h"
#include "unwind/trust.h"
#include "unwind/walk.h"

void walk_enter_generated(struct walk *walk, const struct generated *found)
{
    generated_as_module(found, &walk->module);
    walk->local.entry.is_permanent = false;
}

static NOINLINE bool enter_generated_at(struct walk *walk, uint64_t address)
{
    struct generated found;
    if (module_contains(&walk->module, address) && walk->module.is_generated)
        return true;
    if (!generated_find_native(address, &found))
        return false;
    walk_enter_generated(walk, &found);
    return true;
}

static NOINLINE bool enter_in_target(struct walk *walk, uint64_t address)
{
    struct published found;
    if (module_contains(&walk->module, address) && walk->module.is_generated)
        return true;
    if (published_find(walk->target, address, &found) &&
        !(found.function.flags & GENERATED_INTERPRETED)) {
        remote_as_module(&found, &walk->module);
        return true;
    }
    if (module_contains(&walk->module, address))
        return true;
    const struct module *module = target_find_module(walk->target, address);
    walk->module = module ? *module : (struct module){0};
    return module != NULL;
}

bool walk_enter_module(struct walk *walk, uint64_t address)
{
    if (walk->target)
        return enter_in_target(walk, address);
    /* Generated code comes first, because a JIT may put it in a module's data. */
    if (UNLIKELY(registry_first()) && enter_generated_at(walk, address))
        return true;
    return module_contains(&walk->module, address) ||
           local_module_find(&walk->local, address, &walk->module);
}

/* Judges a pc that no table vouches for. */
static enum place_kind classify_code(struct walk *walk, uint64_t pc, bool interrupted,
                                     enum place_kind if_plain)
{
    const struct arch *arch = walk->arch;
    struct memory memory = walk_code_memory(walk, lookup_address(arch, pc, interrupted));
    struct row row;
    if (if_plain != PLACE_FOREIGN &&
        !module_is_code(&walk->module, lookup_address(arch, pc, interrupted)))
        return PLACE_NO_CODE;
    if (arch->signal_return_row(&memory, pc, interrupted, &row))
        return PLACE_SIGNAL_RETURN;
    uint8_t byte;
    if (interrupted ? memory_read(&memory, instruction_address(arch, pc), &byte, 1)
                    : arch->follows_call(&memory, pc))
        return if_plain;
    if (walk->target && if_plain == PLACE_NO_TABLE &&
        !memory_read(&memory, lookup_address(arch, pc, interrupted), &byte, 1))
        return if_plain; /* a module of which the target has only the headers */
    return !interrupted && arch->is_context_entry(&memory, pc) ? PLACE_CONTEXT_ENTRY
                                                               : PLACE_NO_CODE;
}

static NOINLINE void locate_in_exidx(const struct walk *walk, uint64_t address, struct place *place)
{
    struct exidx_entry entry;
    struct exidx_program program;
    enum exidx_verdict verdict = module_find_exidx(&walk->module, address, &entry, &program);
    if (verdict == EXIDX_REFUSES)
        return;
    place->kind = verdict == EXIDX_USABLE ? PLACE_EXIDX : PLACE_CORRUPT_TABLE;
    place->fde = (struct fde){.start = entry.start, .size = entry.end - entry.start};
}

static NOINLINE void judge_table(struct walk *walk, uint64_t address, bool interrupted,
                                 struct place *place)
{
    enum fde_manner manner =
        aarch64_fde_manner(&walk->module.tables[place->table].section, &place->fde);
    if (manner == FDE_OUTERMOST && address == place->fde.start)
        place->kind = PLACE_CONTEXT_ENTRY;
    /* In a static program, _start ends with a function of two instructions that jumps to main. */
    struct memory memory = walk_memory(walk);
    uint64_t last = place->fde.start + place->fde.size - 4;
    if (manner == FDE_OUTERMOST && interrupted && last - address <= 4 &&
        aarch64_is_branch(&memory, last))
        manner = FDE_LOOSE;
    place->is_code_first = manner == FDE_DOUBTFUL || (manner == FDE_LOOSE && interrupted);
}

void walk_locate(struct walk *walk, uint64_t pc, bool interrupted, struct place *place)
{
    uint64_t address = lookup_address(walk->arch, pc, interrupted);
    if (!walk_enter_module(walk, address)) {
        place->kind = classify_code(walk, pc, interrupted, PLACE_FOREIGN);
        bool is_sure = !interrupted || walk_trusts_interrupted_pc(walk);
        if (!walk->target && place->kind != PLACE_NO_CODE && is_sure)
            trust_add(code_page_key(address));
        return;
    }
    enum fde_search found = module_find_fde(&walk->module, address, &place->fde, &place->table);
    place->kind = found == FDE_FOUND    ? PLACE_TABLE
                  : found == FDE_ABSENT ? PLACE_NO_TABLE
                                        : PLACE_CORRUPT_TABLE;
    place->is_code_first = interrupted && walk->arch->id == FW_ARCH_ARM;
    if (found == FDE_ABSENT && walk->arch->id == FW_ARCH_ARM)
        locate_in_exidx(walk, address, place);
    if (found == FDE_FOUND && walk->arch->id == FW_ARCH_AARCH64 && !walk->module.is_generated)
        judge_table(walk, address, interrupted, place);
    /* A return address just past a function follows a call that never returns, or else it is the
     * start of the next function. With a link register, stale ones abound. */
    if (found != FDE_FOUND || !fde_covers(&place->fde, pc) || walk->arch->has_link)
        place->kind = classify_code(walk, pc, interrupted, place->kind);
}

bool walk_admit(struct walk *walk, const struct frame *frame, struct place *place)
{
    /* A signal can interrupt a jump to nowhere, but no call returns there. */
    if (place->kind != PLACE_NO_CODE || frame->interrupted)
        return true;
    if (!guess_return_was_pushed(walk, &frame->registers))
        return false;
    place->kind = PLACE_FOREIGN;
    return true;
}
