/* The handle behind the frame builder. */
#ifndef JIT_FRAME_H
#define JIT_FRAME_H

#include <framewright/jit.h>

#include "base/error.h"
#include "base/vector.h"
#include "tables/write.h"

enum { MAX_FRAME_OFFSET = 1 << 30, UNKNOWN_DEPTH = -1 };

/* From `at` on. The row's CFA is from the frame pointer if there is one, and else from sp. */
struct frame_state {
    uint32_t at;
    int32_t depth;   /* CFA - sp */
    uint32_t spills; /* what has been pushed and not popped while the depth is unknown */
    bool is_signed;  /* the return address */
    struct row row;
};

/* One clause of a landing pad. */
struct landing {
    uint32_t start, end, pad;
    uint32_t selector; /* 0 for a cleanup, and else its type's index + 1 */
};

struct fw_frame {
    struct frame_state entry, current, before_epilogue;
    VECTOR(struct frame_state) earlier; /* each state that has held for a byte or more */
    struct writer program;              /* up to the current state */
    bool is_in_epilogue;
    void (*personality)(void);
    const void *personality_data;
    VECTOR(struct landing) landings; /* by range, and then in the order of the calls */
    VECTOR(const void *) types;
    uint8_t initial_program[16];
    size_t initial_size;
    fw_status status; /* of the first mistake */
    fw_error error;
};

/* Remembers a mistake, unless there is one already. */
PRINTF_LIKE(3, 4) void frame_fail(fw_frame *frame, size_t at, const char *format, ...);
void frame_fail_memory(fw_frame *frame);

/* The one that holds at that offset, in a frame without a mistake. */
const struct frame_state *frame_state_at(const fw_frame *frame, size_t at);

/* Checks the frame against its function, and fills all of the entry but the range and the LSDA. */
fw_status frame_finish(const fw_frame *frame, size_t code_size, struct cfi_entry *entry,
                       fw_error *error);

/* The same for the landing pads, whose LSDA it writes. */
fw_status frame_write_lsda(const fw_frame *frame, size_t code_size, struct writer *out,
                           fw_error *error);

#endif
