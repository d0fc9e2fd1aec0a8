/* Each step makes the next state, and the table gets the difference between the two. */
#include "jit/frame.h"

#include <stdarg.h>
#include <stdio.h>

#include "arch/native.h"

static const struct arch *const arch = NATIVE_ARCH;

fw_status fw_frame_create(fw_frame **frame, fw_error *error)
{
    fw_frame *made = *frame = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    made->program = writer_growing();
    arch->entry_row(&made->entry.row);
    made->entry.depth = (int32_t)made->entry.row.cfa_offset;
    struct writer initial = writer_of(made->initial_program, sizeof made->initial_program);
    cfi_write_change(&initial, &(struct row){0}, &made->entry.row);
    made->initial_size = initial.size;
    fw_frame_reset(made);
    return FW_OK;
}

void fw_frame_destroy(fw_frame *frame)
{
    if (!frame)
        return;
    writer_deinit(&frame->program);
    vector_deinit(&frame->earlier);
    vector_deinit(&frame->landings);
    vector_deinit(&frame->types);
    free(frame);
}

void fw_frame_reset(fw_frame *frame)
{
    frame->current = frame->entry;
    frame->earlier.count = frame->landings.count = frame->types.count = 0;
    writer_clear(&frame->program);
    frame->is_in_epilogue = false;
    frame->personality = NULL;
    frame->personality_data = NULL;
    frame->status = FW_OK;
}

void frame_fail(fw_frame *frame, size_t at, const char *format, ...)
{
    if (frame->status != FW_OK)
        return;
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(&frame->error, at, "code offset 0x%zx: %s", at, cause);
    frame->status = FW_ERROR_ARGUMENT;
}

void frame_fail_memory(fw_frame *frame)
{
    if (frame->status == FW_OK)
        frame->status = FAIL_MEMORY(&frame->error);
}

static void move_to(fw_frame *frame, size_t at, const struct frame_state *next)
{
    struct frame_state *current = &frame->current;
    if (at < current->at)
        frame_fail(frame, at, "a step comes after one at 0x%x; give them in the order of the code",
                   current->at);
    else if (at > MAX_FRAME_OFFSET)
        frame_fail(frame, at, "a function has 1 GB at most");
    else if (at > current->at && !vector_push(&frame->earlier, *current))
        frame_fail_memory(frame);
    if (frame->status != FW_OK)
        return;
    cfi_write_advance(&frame->program, (uint32_t)at - current->at);
    cfi_write_change(&frame->program, &current->row, &next->row);
    if (current->is_signed != next->is_signed)
        write_u8(&frame->program, DW_CFA_AARCH64_negate_ra_state);
    *current = *next;
    current->at = (uint32_t)at;
}

static bool has_pointer(const struct frame_state *state)
{
    return state->row.cfa_register != arch->sp;
}

static bool is_saved(const struct frame_state *state, unsigned reg)
{
    return state->row.described & REGISTER_BIT(reg);
}

/* The columns that a function must give back. Vector registers have those of the first scratch
 * registers, which in turn all have the next. */
static register_set saved_columns(void)
{
    return arch->preserved | (arch->has_link ? REGISTER_BIT(arch->link) : 0) |
           (REGISTER_BIT(arch->vector_count) - 1);
}

static const char *name_of(unsigned column)
{
    return column < arch->vector_count ? "a vector register" : arch->register_names[column];
}

/* Checks it, and turns it into its column. */
static bool take_register(fw_frame *frame, size_t at, unsigned *reg)
{
    bool is_vector = *reg - arch->first_vector < arch->vector_count;
    bool is_general = *reg < FW_REGISTER_COUNT && (arch->general & REGISTER_BIT(*reg));
    if ((!is_general && !is_vector) || *reg == arch->sp)
        frame_fail(frame, at, "register %u is %s", *reg,
                   is_general ? "the stack pointer" : "not a general register");
    *reg = is_vector ? *reg - arch->first_vector : MAX(*reg, arch->vector_count);
    return *reg < FW_REGISTER_COUNT && frame->status == FW_OK;
}

static bool check_distance(fw_frame *frame, size_t at, int64_t distance)
{
    if (distance < -MAX_FRAME_OFFSET || distance > MAX_FRAME_OFFSET)
        frame_fail(frame, at, "a frame has 1 GB at most");
    return frame->status == FW_OK;
}

static bool check_depth_is_known(fw_frame *frame, size_t at, const char *deed)
{
    if (frame->current.depth == UNKNOWN_DEPTH)
        frame_fail(frame, at, "%s after sp has moved by an unknown amount; see fw_frame_set_sp",
                   deed);
    return frame->status == FW_OK;
}

static bool check_has_pointer(fw_frame *frame, size_t at, const char *step)
{
    if (!has_pointer(&frame->current))
        frame_fail(frame, at, "%s needs a frame pointer", step);
    return frame->status == FW_OK;
}

static void set_depth(fw_frame *frame, size_t at, struct frame_state *state, int64_t depth)
{
    if (depth < frame->entry.depth)
        frame_fail(frame, at, "the frame shrinks by %d bytes more than it has grown",
                   (int)MIN(frame->entry.depth - depth, INT32_MAX));
    if (!check_distance(frame, at, depth))
        return;
    /* What the frame pointer has saved is still needed, and is told apart by its restoring. */
    register_set freeable = state->row.described & saved_columns();
    for (freeable &= ~REGISTER_BIT(state->row.cfa_register); freeable; freeable &= freeable - 1) {
        unsigned reg = (unsigned)__builtin_ctz(freeable);
        int32_t slot = -state->row.operand[reg];
        if (slot > depth && (state->depth == UNKNOWN_DEPTH || slot <= state->depth))
            state->row.described &= ~REGISTER_BIT(reg);
    }
    state->depth = (int32_t)depth;
    state->spills = 0;
    if (!has_pointer(state))
        state->row.cfa_offset = depth;
}

static void grow(fw_frame *frame, size_t at, struct frame_state *state, int64_t bytes)
{
    if (check_distance(frame, at, bytes) && state->depth != UNKNOWN_DEPTH)
        set_depth(frame, at, state, state->depth + bytes);
}

static bool needs_saving(const struct frame_state *state, unsigned reg)
{
    return (saved_columns() & REGISTER_BIT(reg)) && !is_saved(state, reg);
}

static void restore(fw_frame *frame, size_t at, struct frame_state *state, unsigned reg)
{
    state->row.described &= ~REGISTER_BIT(reg);
    if (state->row.cfa_register == reg &&
        check_depth_is_known(frame, at, "the frame pointer is restored"))
        row_set_cfa(&state->row, arch->sp, state->depth);
}

void fw_frame_push(fw_frame *frame, size_t at, unsigned reg)
{
    struct frame_state next = frame->current;
    if (!take_register(frame, at, &reg))
        return;
    grow(frame, at, &next, arch->push_size);
    next.spills += next.depth == UNKNOWN_DEPTH;
    if (needs_saving(&next, reg) &&
        check_depth_is_known(frame, at, "a register is saved by a push"))
        row_set(&next.row, reg, SAVED_AT_CFA, -next.depth);
    move_to(frame, at, &next);
}

static void check_pop_order(fw_frame *frame, size_t at, unsigned reg)
{
    const struct frame_state *state = &frame->current;
    for (register_set left = state->row.described & saved_columns(); left; left &= left - 1) {
        unsigned owner = (unsigned)__builtin_ctz(left);
        if (owner != reg && state->row.operand[owner] == -state->depth &&
            (saved_columns() & REGISTER_BIT(reg)))
            frame_fail(frame, at, "%s is popped from where %s was saved", name_of(reg),
                       name_of(owner));
    }
}

void fw_frame_pop(fw_frame *frame, size_t at, unsigned reg)
{
    struct frame_state next = frame->current;
    if (!take_register(frame, at, &reg))
        return;
    check_pop_order(frame, at, reg);
    bool restores = is_saved(&next, reg) && next.row.operand[reg] == -next.depth;
    if (next.spills > 0)
        next.spills--;
    else if (restores || (next.row.cfa_register == reg && next.depth == UNKNOWN_DEPTH))
        restore(frame, at, &next, reg);
    grow(frame, at, &next, -(int64_t)arch->push_size);
    move_to(frame, at, &next);
}

void fw_frame_grow(fw_frame *frame, size_t at, ptrdiff_t bytes)
{
    struct frame_state next = frame->current;
    grow(frame, at, &next, bytes);
    move_to(frame, at, &next);
}

void fw_frame_save(fw_frame *frame, size_t at, unsigned reg, unsigned base, ptrdiff_t offset)
{
    struct frame_state next = frame->current;
    if (!take_register(frame, at, &reg) || !check_distance(frame, at, offset))
        return;
    if (base != arch->sp && base != next.row.cfa_register)
        frame_fail(frame, at, "the base of a save is neither sp nor the frame pointer");
    if (needs_saving(&next, reg) &&
        (base != arch->sp || check_depth_is_known(frame, at, "a register is saved beside sp")))
        row_set(&next.row, reg, SAVED_AT_CFA,
                (int32_t)(offset - (base == arch->sp ? next.depth : next.row.cfa_offset)));
    move_to(frame, at, &next);
}

void fw_frame_restore(fw_frame *frame, size_t at, unsigned reg)
{
    struct frame_state next = frame->current;
    if (!take_register(frame, at, &reg))
        return;
    restore(frame, at, &next, reg);
    move_to(frame, at, &next);
}

void fw_frame_sign(fw_frame *frame, size_t at)
{
    struct frame_state next = frame->current;
    next.is_signed = !next.is_signed;
    if (!arch->signs_returns)
        frame_fail(frame, at, "only AArch64 signs return addresses");
    move_to(frame, at, &next);
}

void fw_frame_set_pointer(fw_frame *frame, size_t at, unsigned reg, ptrdiff_t offset)
{
    struct frame_state next = frame->current;
    if (arch->vector_count > 0 && (reg >= FW_REGISTER_COUNT || !(arch->preserved >> reg & 1)))
        frame_fail(frame, at, "the frame pointer is none of x19 to x29");
    if (!take_register(frame, at, &reg) || !check_distance(frame, at, offset) ||
        !check_depth_is_known(frame, at, "the frame pointer is set"))
        return;
    if (needs_saving(&next, reg))
        frame_fail(frame, at, "%s becomes the frame pointer before it is saved",
                   arch->register_names[reg]);
    if (offset > next.depth)
        frame_fail(frame, at, "the frame pointer points into the caller's frame");
    row_set_cfa(&next.row, reg, (int64_t)next.depth - offset);
    move_to(frame, at, &next);
}

void fw_frame_grow_dynamically(fw_frame *frame, size_t at)
{
    struct frame_state next = frame->current;
    next.depth = UNKNOWN_DEPTH;
    if (check_has_pointer(frame, at, "fw_frame_grow_dynamically"))
        move_to(frame, at, &next);
}

void fw_frame_set_sp(fw_frame *frame, size_t at, ptrdiff_t offset)
{
    struct frame_state next = frame->current;
    if (!check_has_pointer(frame, at, "fw_frame_set_sp") || !check_distance(frame, at, offset))
        return;
    set_depth(frame, at, &next, next.row.cfa_offset - offset);
    move_to(frame, at, &next);
}

void fw_frame_begin_epilogue(fw_frame *frame)
{
    if (frame->is_in_epilogue)
        frame_fail(frame, frame->current.at, "an epilogue begins inside another");
    frame->before_epilogue = frame->current;
    frame->is_in_epilogue = true;
}

void fw_frame_end_epilogue(fw_frame *frame, size_t at)
{
    const struct frame_state *state = &frame->current;
    if (!frame->is_in_epilogue)
        frame_fail(frame, at, "an epilogue ends without fw_frame_begin_epilogue");
    else if (has_pointer(state) && (arch->preserved & REGISTER_BIT(state->row.cfa_register)))
        frame_fail(frame, at, "an epilogue leaves the frame pointer set");
    else if (state->depth != frame->entry.depth)
        frame_fail(frame, at, "an epilogue leaves %d bytes on the stack",
                   state->depth - frame->entry.depth);
    else if (state->is_signed)
        frame_fail(frame, at, "an epilogue leaves the return address signed");
    frame->is_in_epilogue = false;
    move_to(frame, at, &frame->before_epilogue);
}

const struct frame_state *frame_state_at(const fw_frame *frame, size_t at)
{
    size_t count = vector_upper_bound(&frame->earlier, at, at);
    return at >= frame->current.at ? &frame->current : &frame->earlier.items[count - 1];
}

void fw_frame_enter(fw_frame *frame, size_t at, const fw_frame *source, size_t from)
{
    if (source->status != FW_OK) {
        frame_fail(frame, at, "the frame that it is entered from has a mistake: %.200s",
                   source->error.message);
        return;
    }
    struct frame_state next = *frame_state_at(source, from);
    move_to(frame, at, &next);
}

fw_status frame_finish(const fw_frame *frame, size_t code_size, struct cfi_entry *entry,
                       fw_error *error)
{
    if (frame->status != FW_OK) {
        if (error)
            *error = frame->error;
        return frame->status;
    }
    if (frame->program.failed)
        return FAIL_MEMORY(error);
    if (frame->current.at > code_size) {
        error_set(error, frame->current.at,
                  "code offset 0x%x: a step lies past the end of the code", frame->current.at);
        return FW_ERROR_ARGUMENT;
    }
    entry->data_alignment = WRITTEN_DATA_ALIGNMENT;
    entry->return_column = frame->entry.row.return_column;
    entry->initial_program = (struct bytes){frame->initial_program, frame->initial_size};
    entry->program = writer_bytes(&frame->program);
    entry->personality = (uintptr_t)frame->personality;
    return FW_OK;
}
