/* The public face of the general walk. */
#include "arch/native.h"
#include "codemap/target.h"
#include "unwind/trust.h"
#include "unwind/walk.h"

_Static_assert(sizeof(struct walk) <= sizeof(fw_cursor), "a cursor holds a walk");

static struct walk *walk_of(fw_cursor *cursor)
{
    return (struct walk *)cursor;
}

void cursor_init_from_caller(fw_cursor *cursor, unsigned flags, const struct caller_state *caller)
{
    struct walk *walk = walk_of(cursor);
    walk_init_local(walk, NATIVE_ARCH, caller_state_sp(caller) - 1, flags);
    native_registers_of_caller(caller, &walk->frame.registers);
    walk_start(walk, false);
}

void fw_cursor_init_context(fw_cursor *cursor, const void *ucontext, unsigned flags)
{
    struct walk *walk = walk_of(cursor);
    uint64_t own_sp = (uintptr_t)__builtin_frame_address(0);
    walk_init_local(walk, NATIVE_ARCH, own_sp, flags);
    native_registers_of_context(ucontext, &walk->frame.registers);
    walk->local.has_doubtful_pc = context_place_of(ucontext, walk->frame.registers.value[NATIVE_SP],
                                                   own_sp) == CONTEXT_ELSEWHERE;
    walk_start(walk, true);
}

void fw_cursor_init_target(fw_cursor *cursor, const fw_target *target,
                           const fw_registers *registers, unsigned flags)
{
    struct walk *walk = walk_of(cursor);
    *walk = (struct walk){.arch = target_arch(target), .target = target, .flags = flags};
    walk->frame.registers = *registers;
    walk->frame.registers.known &= walk->arch->general;
    if (walk->arch->mode_bits)
        walk->frame.registers.pc = walk->arch->interrupted_pc(&walk->frame.registers);
    walk_start(walk, true);
}

bool fw_cursor_step(fw_cursor *cursor)
{
    return walk_step(walk_of(cursor));
}

fw_walk_end fw_cursor_end(const fw_cursor *cursor)
{
    return walk_in_cursor(cursor)->end;
}

uint64_t fw_cursor_pc(const fw_cursor *cursor)
{
    const struct walk *walk = walk_in_cursor(cursor);
    return instruction_address(walk->arch, walk->frame.registers.pc);
}

uint64_t fw_cursor_sp(const fw_cursor *cursor)
{
    const struct walk *walk = walk_in_cursor(cursor);
    uint64_t sp = 0;
    registers_get(&walk->frame.registers, walk->arch->sp, &sp);
    return sp;
}

fw_found_by fw_cursor_found_by(const fw_cursor *cursor)
{
    return walk_in_cursor(cursor)->frame.found_by;
}

uint64_t fw_cursor_lookup_address(const fw_cursor *cursor)
{
    const struct walk *walk = walk_in_cursor(cursor);
    return fw_cursor_pc(cursor) - !place_is_exact(&walk->place, walk->frame.interrupted);
}

bool fw_cursor_register(const fw_cursor *cursor, unsigned number, uint64_t *value)
{
    return registers_get(&walk_in_cursor(cursor)->frame.registers, number, value);
}

bool fw_cursor_function(const fw_cursor *cursor, uint64_t *start, uint64_t *end)
{
    const struct place *place = &walk_in_cursor(cursor)->place;
    if (place->kind != PLACE_TABLE && place->kind != PLACE_EXIDX)
        return false;
    *start = place->fde.start;
    *end = place->fde.start + place->fde.size;
    return true;
}

const char *fw_walk_end_text(fw_walk_end end)
{
    static const char *const texts[] = {
        [FW_END_NONE] = "not ended",
        [FW_END_OUTERMOST] = "outermost frame",
        [FW_END_NO_TABLE] = "no unwind table",
        [FW_END_BAD_TABLE] = "corrupt unwind table",
        [FW_END_UNREADABLE] = "unreadable memory",
        [FW_END_BAD_RETURN] = "bad return address",
        [FW_END_NO_PROGRESS] = "no progress",
        [FW_END_UNKNOWN_REGISTER] = "unknown register",
        [FW_END_BUFFER_FULL] = "too many frames",
    };
    return (size_t)end < COUNT_OF(texts) ? texts[end] : "unknown reason";
}
