/* Landing pads, and the LSDA that tells the personality routines of GCC and LLVM about them. */
#include "jit/frame.h"

enum { WIDE_LEB_SIZE = 5, ACTION_SIZE = WIDE_LEB_SIZE + 1 };

void fw_frame_set_personality(fw_frame *frame, void (*routine)(void), const void *data)
{
    frame->personality = routine;
    frame->personality_data = data;
}

static bool fits_beside(const struct landing *before, const struct landing *after)
{
    return before->end <= after->start || (before->start == after->start &&
                                           before->end == after->end && before->pad == after->pad);
}

static void add_landing(fw_frame *frame, size_t start, size_t end, size_t pad, uint32_t selector)
{
    if (start >= end || end > MAX_FRAME_OFFSET)
        frame_fail(frame, start, "the range of a landing pad is empty, or over 1 GB");
    else if (pad == 0 || pad > MAX_FRAME_OFFSET)
        frame_fail(frame, pad, "a landing pad is not inside the function");
    else if (!vector_reserve(&frame->landings, frame->landings.count + 1))
        frame_fail_memory(frame);
    if (frame->status != FW_OK)
        return;
    struct landing added = {(uint32_t)start, (uint32_t)end, (uint32_t)pad, selector};
    struct landing *items = frame->landings.items;
    size_t index = vector_upper_bound(&frame->landings, start, start);
    if ((index > 0 && !fits_beside(&items[index - 1], &added)) ||
        (index < frame->landings.count && !fits_beside(&added, &items[index]))) {
        frame_fail(frame, start, "the ranges of two landing pads overlap");
        return;
    }
    vector_splice(&frame->landings, index, 0, 1);
    items[index] = added;
}

void fw_frame_cleanup(fw_frame *frame, size_t start, size_t end, size_t pad)
{
    add_landing(frame, start, end, pad, 0);
}

int fw_frame_catch(fw_frame *frame, size_t start, size_t end, size_t pad, const void *type)
{
    size_t index = 0;
    while (index < frame->types.count && frame->types.items[index] != type)
        index++;
    if (index == frame->types.count && !vector_push(&frame->types, type))
        frame_fail_memory(frame);
    add_landing(frame, start, end, pad, (uint32_t)index + 1);
    return (int)index + 1;
}

/* A LEB128, signed or not, whose size does not depend on it. */
static void set_wide_leb(struct writer *out, size_t offset, size_t value)
{
    uint8_t bytes[WIDE_LEB_SIZE];
    for (unsigned i = 0; i < WIDE_LEB_SIZE; i++)
        bytes[i] =
            (uint8_t)(((uint64_t)value >> 7 * i & 0x7f) | (i + 1 < WIDE_LEB_SIZE ? 0x80 : 0));
    write_over(out, offset, bytes, sizeof bytes);
}

/* Returns the offset after it. */
static size_t leave_wide_leb(struct writer *out)
{
    write_zeroes(out, WIDE_LEB_SIZE);
    return out->size;
}

static void write_call_site(struct writer *out, size_t start, size_t end, size_t pad, size_t action)
{
    if (start == end)
        return;
    write_uleb(out, start);
    write_uleb(out, end - start);
    write_uleb(out, pad);
    write_uleb(out, action);
}

static bool continues_range(const fw_frame *frame, size_t index)
{
    return index + 1 < frame->landings.count &&
           frame->landings.items[index + 1].start == frame->landings.items[index].start;
}

/* C++ ends the process at a call that is not listed, so the gaps are. Clause N has action N. */
static void write_call_sites(const fw_frame *frame, size_t code_size, struct writer *out)
{
    size_t covered = 0;
    for (size_t i = 0; i < frame->landings.count; i++) {
        const struct landing *landing = &frame->landings.items[i];
        if (landing->start < covered)
            continue;
        bool is_plain_cleanup = landing->selector == 0 && !continues_range(frame, i);
        write_call_site(out, covered, landing->start, 0, 0);
        write_call_site(out, landing->start, landing->end, landing->pad,
                        is_plain_cleanup ? 0 : 1 + i * ACTION_SIZE);
        covered = landing->end;
    }
    write_call_site(out, covered, code_size, 0, 0);
}

static fw_status check_landings(const fw_frame *frame, size_t code_size, fw_error *error)
{
    if (!frame->personality || frame->personality_data)
        return FAIL(error, FW_ERROR_ARGUMENT,
                    "landing pads need fw_frame_set_personality, with a routine and no data");
    for (size_t i = 0; i < frame->landings.count; i++) {
        const struct landing *landing = &frame->landings.items[i];
        if (landing->end > code_size || landing->pad >= code_size) {
            error_set(error, landing->start,
                      "code offset 0x%x: a landing pad or its range lies past the end of the code",
                      landing->start);
            return FW_ERROR_ARGUMENT;
        }
    }
    return FW_OK;
}

fw_status frame_write_lsda(const fw_frame *frame, size_t code_size, struct writer *out,
                           fw_error *error)
{
    TRY(check_landings(frame, code_size, error));
    write_u8(out, DW_EH_PE_omit); /* pads count from the function's start */
    write_u8(out, DW_EH_PE_absptr);
    size_t after_types_offset = leave_wide_leb(out);
    write_u8(out, DW_EH_PE_uleb128);
    size_t call_sites = leave_wide_leb(out);
    write_call_sites(frame, code_size, out);
    set_wide_leb(out, call_sites - WIDE_LEB_SIZE, out->size - call_sites);

    for (size_t i = 0; i < frame->landings.count; i++) {
        set_wide_leb(out, leave_wide_leb(out) - WIDE_LEB_SIZE, frame->landings.items[i].selector);
        write_u8(out, continues_range(frame, i)); /* the distance to the next, from this byte */
    }
    write_padding(out, sizeof(void *));
    for (size_t i = frame->types.count; i-- > 0;)
        write_address(out, (uintptr_t)frame->types.items[i]);
    set_wide_leb(out, after_types_offset - WIDE_LEB_SIZE, out->size - after_types_offset);
    return FW_OK;
}
