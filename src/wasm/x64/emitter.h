/* What the two parts of emission share. */
#ifndef WASM_X64_EMITTER_H
#define WASM_X64_EMITTER_H

#include "wasm/x64/assembler.h"

struct emitter {
    struct x64_function *function;
    struct x64_assembler assembler;
    uint32_t cases_size; /* of the tables of the switches so far */
};

struct x64_operand emit_operand_at(const struct emitter *emitter, x64_location location,
                                   unsigned size);
void emit_move(struct emitter *emitter, struct x64_move move);

/* One that computes: of a form up to X64_PARAMETER. */
void emit_computation(struct emitter *emitter, const struct x64_instruction *instruction);

#endif
