/* Encodes instructions, and makes each jump as short as it can be. */
#ifndef WASM_X64_ASSEMBLER_H
#define WASM_X64_ASSEMBLER_H

#include "wasm/x64/lir.h"

struct x64_operand {
    enum __attribute__((packed)) { X64_NO_OPERAND, X64_REGISTER, X64_ADDRESS, X64_IMMEDIATE } kind;
    uint8_t size;
    uint8_t reg, index, scale; /* of an address: its base may be X64_NONE, X64_POOL or X64_CASES */
    int64_t number;            /* with those two, an offset in the data after the code */
};

#define X64_REG(which, bytes)                                                                      \
    ((struct x64_operand){X64_REGISTER, (uint8_t)(bytes), .reg = (uint8_t)(which)})
#define X64_AT(base, offset, bytes)                                                                \
    ((struct x64_operand){X64_ADDRESS, (uint8_t)(bytes), (uint8_t)(base), X64_NONE, 0,             \
                          (int64_t)(offset)})
#define X64_IMM(value) ((struct x64_operand){X64_IMMEDIATE, .number = (value)})

/* A place in the code, whose offset is known once the jumps before it have their sizes. */
struct x64_mark {
    uint32_t offset; /* without those */
    uint32_t stretches;
};

struct x64_assembler {
    struct ir_work *work;
    struct x64_templates *templates;
    IR_VECTOR(uint8_t) bytes;
    IR_VECTOR(struct x64_stretch) stretches; /* jumps and padding */
    IR_VECTOR(struct x64_reference) references;
    IR_VECTOR(struct x64_mark) labels;
    uint32_t *growth; /* from x64_relax: the bytes that the first so many stretches add */
};

void x64_encode(struct x64_assembler *assembler, ZydisMnemonic mnemonic,
                const struct x64_operand *operands, size_t count);

#define X64_ENCODE(assembler, mnemonic, ...)                                                       \
    x64_encode(assembler, ZYDIS_MNEMONIC_##mnemonic, (struct x64_operand[]){__VA_ARGS__},          \
               COUNT_OF(((struct x64_operand[]){__VA_ARGS__})))

static inline struct x64_mark x64_here(const struct x64_assembler *assembler)
{
    return (struct x64_mark){assembler->bytes.count, assembler->stretches.count};
}

uint32_t x64_add_label(struct x64_assembler *assembler);

static inline void x64_bind(const struct x64_assembler *assembler, uint32_t label)
{
    assembler->labels.items[label] = x64_here(assembler);
}

void x64_jump(struct x64_assembler *assembler, enum x64_condition condition, uint32_t label);
void x64_align(struct x64_assembler *assembler, uint8_t alignment);

/* After the last instruction. Returns the size of the code. */
uint32_t x64_relax(struct x64_assembler *assembler);

static inline uint32_t x64_offset_of(const struct x64_assembler *assembler, struct x64_mark mark)
{
    return mark.offset + assembler->growth[mark.stretches];
}

/* Writes the code. `data` has the offsets of the pool and of the tables of cases. */
void x64_write(const struct x64_assembler *assembler, uint8_t *out, const uint32_t data[2]);

#endif
