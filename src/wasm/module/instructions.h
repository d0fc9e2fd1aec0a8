/* Reads a function's instructions, for the validator and for both tiers. */
#ifndef WASM_MODULE_INSTRUCTIONS_H
#define WASM_MODULE_INSTRUCTIONS_H

#include "wasm/module/decoder.h"
#include "wasm/module/opcodes.h"

/* A function's counters lie in the order of its instructions. The first counts its calls. Then:
 *   if, br_if      how often the condition was false, and true
 *   br_table       one for each target, and the default
 *   call           one
 *   call_indirect  one, and a pair for each usual target: 1 + its index, and its share */
enum { WASM_USUAL_TARGETS = 2, WASM_INDIRECT_COUNTERS = 1 + 2 * WASM_USUAL_TARGETS };

struct wasm_instruction {
    uint8_t opcode;
    char type; /* of a typed select, a ref.null, or a block with one result */
    uint32_t position;
    uint32_t counter;
    /* The immediates. An access has its alignment and offset; a br_table has the number of its
     * targets without the default, and their position; a block has its type's index or NO_INDEX. */
    union {
        struct {
            uint32_t index, second;
        };
        uint64_t bits;
    };
};

struct wasm_cursor {
    struct wasm_decoder decoder;
    const uint8_t *start;
    uint32_t counter;
};

/* Goes to the first instruction. `types` gets those of all locals, unless it is NULL. Returns their
 * number. */
uint32_t wasm_cursor_init(struct wasm_cursor *cursor, const struct wasm_module *module,
                          uint32_t function, struct wasm_failure *failure, char *types);

void wasm_read_any_instruction(struct wasm_cursor *cursor, struct wasm_instruction *instruction);

/* Half of all instructions are about a local with an index of one byte. */
static ALWAYS_INLINE void wasm_read_instruction(struct wasm_cursor *cursor,
                                                struct wasm_instruction *instruction)
{
    const uint8_t *at = cursor->decoder.at;
    if (cursor->decoder.end - at < 2 || *at < WASM_LOCAL_GET || *at > WASM_LOCAL_TEE ||
        at[1] >= 0x80)
        return wasm_read_any_instruction(cursor, instruction);
    *instruction = (struct wasm_instruction){*at, 0, (uint32_t)(at - cursor->start),
                                             cursor->counter, .bits = at[1]};
    cursor->decoder.at = at + 2;
}

static inline bool wasm_cursor_is_at_end(const struct wasm_cursor *cursor)
{
    return cursor->decoder.at == cursor->decoder.end;
}

/* For wasm_read_u32 to give a br_table's targets. */
static inline struct wasm_decoder wasm_targets(const struct wasm_cursor *cursor,
                                               const struct wasm_instruction *instruction)
{
    return (struct wasm_decoder){cursor->start + instruction->second, cursor->decoder.end, NULL};
}

static inline struct wasm_signature wasm_block_signature(const struct wasm_module *module,
                                                         const struct wasm_instruction *instruction)
{
    static const char types[] = "iIfFre";
    if (instruction->index != NO_INDEX)
        return module->types.items[instruction->index];
    return (struct wasm_signature){"", strchr(types, instruction->type), 0, instruction->type != 0};
}

#endif
