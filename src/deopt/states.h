/* The handle behind the builder: states as they were given. */
#ifndef DEOPT_STATES_H
#define DEOPT_STATES_H

#include <framewright/deopt.h>

#include "base/error.h"
#include "base/vector.h"

enum {
    MAX_STATE_OFFSET = 1 << 30,
    MAX_STATE_VALUES = 1 << 20, /* and as many frames and objects */
    MAX_UNIT_VALUES = 1 << 26,
    MAX_AREA_WORDS = 1 << 16,
};

enum where { NOWHERE, IN_CONSTANT, IN_OBJECT, IN_REGISTER, IN_SLOT, IN_WORD, IS_ADDRESS };

struct location {
    uint8_t type, where;
    uint8_t size;    /* in bytes; the rest of the value is zeroes */
    uint8_t reg;     /* or the base of a slot or an address */
    uint32_t origin; /* see fw_states */
    int64_t operand;
};

enum part_kind { PART_FRAME, PART_OBJECT, PART_ROOTS, PART_REPEATED };

struct part {
    enum part_kind kind;
    uint32_t position;
    uint64_t name; /* the function or the shape */
    uint32_t first, count;
};

struct given_state {
    uint32_t at, call, pad; /* the last two may be 0 */
    uint32_t argument_size;
    uint32_t origin;
    uint32_t first_part, part_count;
    uint32_t frame_count, object_count, value_count;
    uint8_t reason;
    bool has_roots;
};

struct fw_states {
    VECTOR(struct given_state) states;
    VECTOR(struct part) parts;
    VECTOR(struct location) values;
    uint32_t origin;  /* the offset in a file of what is added next, for errors; or 0 */
    fw_status status; /* of the first mistake */
    fw_error error;
};

void states_add(fw_states *states, struct location location);

/* Fills `error` with the state and the cause. Yields the status. */
PRINTF_LIKE(4, 5)
fw_status states_refuse(const struct given_state *state, uint32_t origin, fw_error *error,
                        const char *format, ...);

static inline uint8_t size_of_type(unsigned type)
{
    return type == FW_TYPE_I32 || type == FW_TYPE_F32 ? 4 : 8;
}

#endif
