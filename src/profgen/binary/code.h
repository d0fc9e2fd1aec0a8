/* A binary's instructions. Those of a symbol are decoded when one of them is first asked for, so a
 * large binary costs only what its samples touch. Any thread may ask. */
#ifndef PROFGEN_BINARY_CODE_H
#define PROFGEN_BINARY_CODE_H

#include <stdatomic.h>

#include "profgen/binary/decode.h"
#include "profgen/common/need.h"
#include "symbols/elf_file.h"

/* An address in the binary's code, less the code's origin. */
typedef uint32_t place;

enum { OUTSIDE = 0 };

/* What is known of a byte. The first of an instruction has its flow and size beside FACT_START. */
enum {
    FACT_UNKNOWN,
    FACT_WITHIN,  /* an instruction, or bytes that are none */
    FACT_FOREIGN, /* under no symbol, as the PLT is */
    FACT_START = 0x80,
    FACT_FLOW_SHIFT = 4,
};

struct code_section {
    place start, end;
    const uint8_t *bytes;
};

struct code_symbol {
    place start;
    const char *name;
};

struct code {
    uint64_t origin;
    place end;
    decoder *decode;
    VECTOR(struct code_section) sections;
    VECTOR(struct code_symbol) symbols;
    bool has_fs_discriminators; /* flow-sensitive ones, which are used whole */
    _Atomic uint8_t *facts;     /* by place */
};

fw_status code_open(struct code *code, const struct elf_file *file, fw_error *error);

/* From .symtab. After the last symbol has been added, they must be sorted. */
void code_add_symbols(struct code *code, const struct elf_file *file);
void code_sort_symbols(struct code *code);

void code_close(struct code *code);

static inline place code_place(const struct code *code, uint64_t address)
{
    return address - code->origin < code->end ? (place)(address - code->origin) : OUTSIDE;
}

uint8_t code_decode_around(const struct code *code, place at);

/* `at` is at most the end. */
static ALWAYS_INLINE uint8_t code_fact(const struct code *code, place at)
{
    uint8_t fact = atomic_load_explicit(&code->facts[at], memory_order_relaxed);
    return LIKELY(fact != FACT_UNKNOWN) ? fact : code_decode_around(code, at);
}

static inline bool code_is_instruction(const struct code *code, place at)
{
    return code_fact(code, at) & FACT_START;
}

static inline enum flow code_flow(const struct code *code, place at)
{
    return (enum flow)(code_fact(code, at) >> FACT_FLOW_SHIFT & 7);
}

static inline unsigned code_size(const struct code *code, place at)
{
    return code_fact(code, at) & MAX_INSTRUCTION_SIZE;
}

/* The first instruction at or after `at`, or the end. */
place code_round_up(const struct code *code, place at);

static inline place code_next(const struct code *code, place at)
{
    place next = at + code_size(code, at);
    return LIKELY(next <= code->end && code_is_instruction(code, next))
               ? next
               : code_round_up(code, at + 1);
}

/* The instruction that starts last before `at`, if that is near enough to reach it, and for the
 * second if it is a call; or OUTSIDE. */
place code_previous(const struct code *code, place at);
place code_call_before(const struct code *code, place at);

/* Whether control can run from one instruction to a later one without a taken branch. */
bool code_is_straight(const struct code *code, place first, place last);

#endif
