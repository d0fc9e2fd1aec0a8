/* The code of moves, and of the instructions that compute. */
#include "wasm/x64/emitter.h"

#define M(name) ZYDIS_MNEMONIC_##name

static bool is_vector(x64_location location)
{
    return location >= X64_XMM0 && location < X64_NONE;
}

struct x64_operand emit_operand_at(const struct emitter *emitter, x64_location location,
                                   unsigned size)
{
    if (!(location & X64_SLOT))
        return X64_REG(location, is_vector(location) ? 8 : size);
    return X64_AT(X64_RSP, 8 * x64_info(emitter->function, location ^ X64_SLOT)->slot, size);
}

static void emit_constant(struct emitter *emitter, x64_location to, uint64_t bits)
{
    struct x64_assembler *assembler = &emitter->assembler;
    struct x64_operand target = emit_operand_at(emitter, to, 8);
    if (is_vector(to) && bits == 0) {
        X64_ENCODE(assembler, VXORPS, target, target, target);
    } else if (is_vector(to)) {
        X64_ENCODE(assembler, VMOVSD, target,
                   X64_AT(X64_POOL, 8 * x64_add_to_pool(emitter->function, bits), 8));
    } else if (to & X64_SLOT && bits != (uint64_t)(int32_t)bits) {
        emit_constant(emitter, X64_SCRATCH, bits);
        X64_ENCODE(assembler, VMOVSD, target, X64_REG(X64_SCRATCH, 8));
    } else if (to & X64_SLOT || bits > UINT32_MAX) {
        X64_ENCODE(assembler, MOV, target, X64_IMM((int64_t)bits));
    } else if (bits == 0) {
        X64_ENCODE(assembler, XOR, X64_REG(to, 4), X64_REG(to, 4));
    } else {
        X64_ENCODE(assembler, MOV, X64_REG(to, 4), X64_IMM((int32_t)bits));
    }
}

/* Only one from a constant changes the flags. */
void emit_move(struct emitter *emitter, struct x64_move move)
{
    struct x64_assembler *assembler = &emitter->assembler;
    if (move.to == move.from)
        return;
    if (move.from & X64_FIXED)
        return emit_constant(emitter, move.to,
                             ir_at(emitter->function->graph, move.from ^ X64_FIXED)->immediate);
    struct x64_operand to = emit_operand_at(emitter, move.to, 8);
    struct x64_operand from = emit_operand_at(emitter, move.from, 8);
    if (move.to & move.from & X64_SLOT) {
        X64_ENCODE(assembler, VMOVSD, X64_REG(X64_SCRATCH, 8), from);
        X64_ENCODE(assembler, VMOVSD, to, X64_REG(X64_SCRATCH, 8));
        return;
    }
    unsigned vectors = is_vector(move.to) + is_vector(move.from);
    ZydisMnemonic mnemonic = move.is_exchange                   ? M(XCHG)
                             : vectors == 0                     ? M(MOV)
                             : vectors == 2                     ? M(VMOVAPS)
                             : (move.to | move.from) & X64_SLOT ? M(VMOVSD)
                                                                : M(VMOVQ);
    x64_encode(assembler, mnemonic, (struct x64_operand[]){to, from}, 2);
}

static struct x64_operand immediate_of(const struct x64_instruction *instruction)
{
    bool is_narrow = instruction->form == X64_B_I && instruction->size < 4;
    return X64_IMM(!is_narrow               ? instruction->immediate
                   : instruction->size == 1 ? (int8_t)instruction->immediate
                                            : (int16_t)instruction->immediate);
}

static struct x64_operand second_of(const struct emitter *emitter,
                                    const struct x64_instruction *instruction)
{
    uint8_t reg = instruction->registers[X64_B_AT];
    if (instruction->kind == X64_B_IMMEDIATE)
        return immediate_of(instruction);
    if (instruction->kind != X64_B_MEMORY) {
        x64_value web = x64_info(emitter->function, instruction->values[X64_B_AT])->web;
        return emit_operand_at(emitter, reg != X64_NONE ? reg : X64_SLOT | web,
                               instruction->b_size);
    }
    struct x64_operand address = {X64_ADDRESS,
                                  instruction->b_size,
                                  instruction->base != X64_NONE ? instruction->base : reg,
                                  instruction->registers[X64_INDEX_AT],
                                  instruction->scale,
                                  instruction->displacement};
    if (address.reg > X64_NONE)
        address.number = address.reg == X64_POOL ? 8 * address.number : emitter->cases_size;
    return address;
}

static void emit_tied(struct emitter *emitter, const struct x64_instruction *instruction,
                      struct x64_operand out, struct x64_operand a)
{
    struct x64_assembler *assembler = &emitter->assembler;
    struct x64_operand operands[] = {out, {0}};
    if (instruction->kind != X64_B_NONE)
        operands[1] = second_of(emitter, instruction);
    struct x64_operand b = operands[1];
    if (instruction->mnemonic == M(ADD) && out.reg != a.reg && b.kind != X64_ADDRESS) {
        struct x64_operand sum = X64_AT(a.reg, b.number, 8);
        sum.index = b.kind == X64_REGISTER ? b.reg : X64_NONE;
        if (sum.index == out.reg)
            return X64_ENCODE(assembler, ADD, out, a);
        return X64_ENCODE(assembler, LEA, out, sum);
    }
    if (out.reg != a.reg)
        X64_ENCODE(assembler, MOV, out, a);
    x64_encode(assembler, instruction->mnemonic, operands, 1 + (b.kind != X64_NO_OPERAND));
}

static void emit_conditional(struct emitter *emitter, const struct x64_instruction *instruction,
                             struct x64_operand out, struct x64_operand a)
{
#define BOTH(condition, name) [X64_##condition] = {M(SET##name), M(CMOV##name)}
    static const uint16_t mnemonics[X64_ALWAYS][2] = {
        BOTH(B, B),   BOTH(AE, NB), BOTH(E, Z),   BOTH(NE, NZ), BOTH(BE, BE),
        BOTH(A, NBE), BOTH(L, L),   BOTH(GE, NL), BOTH(LE, LE), BOTH(G, NLE)};
    struct x64_assembler *assembler = &emitter->assembler;
    if (instruction->form == X64_SET) {
        x64_encode(assembler, mnemonics[instruction->detail][0], &X64_REG(out.reg, 1), 1);
        return X64_ENCODE(assembler, MOVZX, out, X64_REG(out.reg, 1));
    }
    struct x64_operand b = second_of(emitter, instruction);
    emit_move(emitter, (struct x64_move){out.reg, .from = a.reg});
    if (!is_vector(out.reg))
        return x64_encode(assembler, mnemonics[instruction->detail][1],
                          (struct x64_operand[]){out, b}, 2);
    uint32_t past = x64_add_label(assembler);
    x64_jump(assembler, instruction->detail ^ 1, past);
    X64_ENCODE(assembler, VMOVAPS, out, b);
    x64_bind(assembler, past);
}

static void emit_wide(struct emitter *emitter, const struct x64_instruction *instruction,
                      struct x64_operand a)
{
    struct x64_assembler *assembler = &emitter->assembler;
    struct x64_operand b = second_of(emitter, instruction);
    X64_ENCODE(assembler, MOV, X64_REG(X64_RAX, a.size), a);
    if (instruction->mnemonic == M(IDIV))
        x64_encode(assembler, a.size == 4 ? M(CDQ) : M(CQO), NULL, 0);
    else if (instruction->mnemonic == M(DIV))
        emit_constant(emitter, X64_RDX, 0);
    x64_encode(assembler, instruction->mnemonic, &b, 1);
}

void emit_computation(struct emitter *emitter, const struct x64_instruction *instruction)
{
    static const char shapes[][5] = {"OB",  "OBI",  "OAB", "OABI", "OBA",
                                     "OZB", "OZBI", "AB",  "BA",   "BI"};
    struct x64_operand out = X64_REG(instruction->registers[X64_OUT_AT], instruction->size);
    struct x64_operand a = X64_REG(instruction->registers[X64_A_AT], instruction->size);
    switch (instruction->form) {
    case X64_TIED:
        return emit_tied(emitter, instruction, out, a);
    case X64_CHOOSE:
    case X64_SET:
        return emit_conditional(emitter, instruction, out, a);
    case X64_CONSTANT:
        return emit_move(emitter,
                         (struct x64_move){out.reg, .from = instruction->node == IR_THE_INSTANCE
                                                                ? X64_INSTANCE
                                                                : X64_FIXED | instruction->node});
    case X64_WIDE:
        return emit_wide(emitter, instruction, a);
    case X64_PARAMETER:
        return;
    }
    struct x64_operand operands[4];
    size_t count = 0;
    for (const char *letter = shapes[instruction->form]; *letter; letter++)
        operands[count++] = *letter == 'O'   ? out
                            : *letter == 'B' ? second_of(emitter, instruction)
                            : *letter == 'A' ? a
                            : *letter == 'I' ? immediate_of(instruction)
                                             : X64_REG(X64_SCRATCH, 8);
    x64_encode(&emitter->assembler, instruction->mnemonic, operands, count);
}
