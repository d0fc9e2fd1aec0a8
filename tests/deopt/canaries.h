/* Calls a function by the C convention, with canaries in every preserved register and all over the
 * caller's frame. */
#ifndef DEOPT_CANARIES_H
#define DEOPT_CANARIES_H

#include "client.h"

enum { STACK_WORDS = 128, VECTOR_ARGUMENTS = 8 };

/* The caller is generated, and reads and writes this. */
static struct {
    uint64_t integers[COUNT(argument_registers)], vectors[VECTOR_ARGUMENTS];
    uint64_t stack[STACK_WORDS]; /* the arguments, and canaries up to the saved registers */
    uint64_t preserved[COUNT(preserved)];
} given, found;

static size_t integer_count, vector_count, stack_count;

static inline void *make_caller(void)
{
    emitter_begin(e, UINT32_MAX, 8 * STACK_WORDS, FROM_SP);
    const unsigned data = 10;
    emit_move(e, SCRATCH, argument_registers[0]);
    for (int pass = 0; pass < 2; pass++) {
        __typeof__(given) *block = pass ? &found : &given;
        size_t (*move)(struct emitter *, unsigned, unsigned, int) = pass ? emit_store : emit_load;
        emit_set(e, data, (uintptr_t)block);
        for (int i = 0; i < VECTOR_ARGUMENTS; i++)
            move(e, VECTOR + i, data, (int)offsetof(__typeof__(given), vectors) + 8 * i);
        for (int i = 0; i < (int)COUNT(preserved); i++)
            move(e, preserved[i], data, (int)offsetof(__typeof__(given), preserved) + 8 * i);
        if (pass) {
            emit_store(e, RESULT, data, 0);
            emit_store(e, RESULT + 1, data, 8);
        }
        for (int i = 0; i < STACK_WORDS; i++) {
            int offset = (int)offsetof(__typeof__(given), stack) + 8 * i;
            emit_load(e, RESULT, pass ? SP : data, pass ? 8 * i : offset);
            emit_store(e, RESULT, pass ? data : SP, pass ? offset : 8 * i);
        }
        for (int i = 0; !pass && i < (int)COUNT(argument_registers); i++)
            emit_load(e, argument_registers[i], data, 8 * i);
        if (!pass)
            emit_call_scratch(e);
    }
    emit_return(e);
    return publish(NULL);
}

static inline void forget_arguments(void)
{
    integer_count = vector_count = stack_count = 0;
    for (size_t i = 0; i < sizeof given / sizeof(uint64_t); i++)
        ((uint64_t *)&given)[i] = 0xca11ab1e00000000 + i * 0x10001;
}

/* Returns its register, or else -1 - its index on the stack. */
static inline int pass_argument(bool is_float, uint64_t bits)
{
    if (is_float && vector_count < VECTOR_ARGUMENTS) {
        given.vectors[vector_count] = bits;
        return VECTOR + (int)vector_count++;
    }
    if (!is_float && integer_count < COUNT(argument_registers)) {
        given.integers[integer_count] = bits;
        return (int)argument_registers[integer_count++];
    }
    given.stack[stack_count] = bits;
    return -1 - (int)stack_count++;
}

/* The results are then in `found`. */
static inline void call_among_canaries(const void *caller, const void *function)
{
    memset(&found, 0, sizeof found);
    call_code(caller, (uintptr_t)function);
    EXPECT(memcmp(found.preserved, given.preserved, sizeof found.preserved) == 0);
    EXPECT(memcmp(found.stack, given.stack, sizeof found.stack) == 0);
}

#endif
