/* Zydis takes half a microsecond for an instruction, which is as long as all the rest of the
 * compiler. So it encodes each shape once, and the displacement and immediate are filled in. */
#include "wasm/x64/assembler.h"

#include <Zydis/Zydis.h>

enum { SHORT_JUMP = 2, LONG_JUMP = 5, MAX_ROUNDS = 12, IS_PADDING = X64_ALWAYS + 1 };

struct x64_stretch {
    uint32_t offset;
    uint32_t label; /* or the alignment */
    uint8_t condition, size;
};

/* A displacement from the end of an instruction to the data. */
struct x64_reference {
    struct x64_mark end;
    uint8_t before_end, base;
    uint32_t offset;
};

static ZydisRegister register_of(unsigned reg, unsigned size)
{
    if (reg >= X64_NONE)
        return reg == X64_NONE ? ZYDIS_REGISTER_NONE : ZYDIS_REGISTER_RIP;
    if (reg >= X64_XMM0)
        return ZYDIS_REGISTER_XMM0 + (reg - X64_XMM0);
    if (size == 1) /* ah to bh come between */
        return reg < X64_RSP ? ZYDIS_REGISTER_AL + reg : ZYDIS_REGISTER_SPL + (reg - X64_RSP);
    return reg + (size == 2   ? ZYDIS_REGISTER_AX
                  : size == 4 ? ZYDIS_REGISTER_EAX
                              : ZYDIS_REGISTER_RAX);
}

/* Numbers of one class have the same encoding, that of its sample, whose first byte marks it. */
enum { MARKER = 0x12 };
static const int64_t samples[] = {0, MARKER, 0x3400 | MARKER, 0x3400000000 | MARKER};

static ALWAYS_INLINE unsigned class_of(const struct x64_operand *operand)
{
    int64_t number = operand->number;
    if (operand->kind == X64_ADDRESS && (number == 0 || operand->reg > X64_NONE))
        return operand->reg > X64_NONE ? 2 : 0;
    return number == (int8_t)number ? 1 : number == (int32_t)number ? 2 : 3;
}

static void make_template(struct x64_template *template, ZydisMnemonic mnemonic,
                          const struct x64_operand *operands, size_t count)
{
    ZydisEncoderRequest request = {.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
                                   .allowed_encodings = ZYDIS_ENCODABLE_ENCODING_LEGACY |
                                                        ZYDIS_ENCODABLE_ENCODING_VEX,
                                   .mnemonic = mnemonic,
                                   .operand_count = (ZyanU8)count};
    for (size_t i = 0; i < count; i++) {
        const struct x64_operand *given = &operands[i];
        ZydisEncoderOperand *operand = &request.operands[i];
        if (given->kind == X64_REGISTER) {
            operand->type = ZYDIS_OPERAND_TYPE_REGISTER;
            operand->reg.value = register_of(given->reg, given->size);
        } else if (given->kind == X64_IMMEDIATE) {
            operand->type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
            operand->imm.s = samples[class_of(given)];
        } else {
            operand->type = ZYDIS_OPERAND_TYPE_MEMORY;
            operand->mem.base = register_of(given->reg, 8);
            operand->mem.index = register_of(given->index, 8);
            operand->mem.scale = (ZyanU8)(given->index == X64_NONE ? 0 : 1 << given->scale);
            operand->mem.displacement = samples[class_of(given)];
            operand->mem.size = given->size;
        }
    }
    ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
    *template = (struct x64_template){0};
    if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, template->bytes, &length)))
        fw_replay_fail("%s has no encoding for its operands", ZydisMnemonicGetString(mnemonic));
    template->length = (uint8_t)length;
    /* The immediate comes last, and the displacement before it. */
    size_t end = length;
    for (size_t i = count; i-- > 0;) {
        if (operands[i].kind == X64_REGISTER || class_of(&operands[i]) == 0)
            continue;
        uint8_t at = (uint8_t)((uint8_t *)memrchr(template->bytes, MARKER, end) - template->bytes);
        bool is_immediate = operands[i].kind == X64_IMMEDIATE;
        *(is_immediate ? &template->immediate_at : &template->displacement_at) = at;
        *(is_immediate ? &template->immediate_size : &template->displacement_size) =
            (uint8_t)(end - at);
        end = at;
    }
}

static ALWAYS_INLINE uint16_t *slot_of(struct x64_templates *all, uint64_t key)
{
    uint16_t at = (uint16_t)(key * 0x9e3779b97f4a7c15 >> (64 - X64_TEMPLATE_BITS));
    while (UNLIKELY(all->items[all->indices[at]].key != key) && all->indices[at] != 0)
        at++;
    return &all->indices[at];
}

static NOINLINE uint16_t add_template(struct x64_templates *all, uint64_t key,
                                      ZydisMnemonic mnemonic, const struct x64_operand *operands,
                                      size_t count)
{
    if (all->count + 1 == X64_TEMPLATE_COUNT) {
        all->count = 0;
        memset(all->indices, 0, sizeof all->indices);
    }
    struct x64_template *template = &all->items[all->count + 1];
    make_template(template, mnemonic, operands, count);
    template->key = key;
    return *slot_of(all, key) = ++all->count;
}

static ALWAYS_INLINE void fill(uint8_t *field, unsigned size, int64_t number)
{
    if (size == 1)
        *field = (uint8_t)number;
    else if (size == 4)
        memcpy(field, &number, 4);
    else
        memcpy(field, &number, size);
}

void x64_encode(struct x64_assembler *assembler, ZydisMnemonic mnemonic,
                const struct x64_operand *operands, size_t count)
{
    /* 11 bits for the mnemonic, 11 for each operand, and 9 more for the one address. */
    const struct x64_operand *address = NULL;
    int64_t immediate = 0;
    uint64_t key = mnemonic;
    for (size_t i = 0; i < count; i++) {
        const struct x64_operand *operand = &operands[i];
        uint64_t shape = operand->kind == X64_IMMEDIATE
                             ? class_of(operand)
                             : (unsigned)__builtin_ctz(operand->size) << 6 | operand->reg;
        key |= (shape << 2 | operand->kind) << 11 * (i + 1);
        address = operand->kind == X64_ADDRESS ? operand : address;
        immediate = operand->kind == X64_IMMEDIATE ? operand->number : immediate;
    }
    if (address) /* rsp is no index */
        key |= (uint64_t)((address->index == X64_NONE ? X64_RSP : address->index) << 4 |
                          address->scale << 2 | class_of(address))
               << 55;
    struct x64_templates *all = assembler->templates;
    const struct x64_template *template =
        &all->items[*slot_of(all, key) ?: add_template(all, key, mnemonic, operands, count)];
    while (UNLIKELY(assembler->bytes.capacity - assembler->bytes.count < sizeof template->bytes))
        assembler->bytes.items =
            ir_grow(assembler->work, assembler->bytes.items, &assembler->bytes.capacity, 1);
    uint8_t *out = assembler->bytes.items + assembler->bytes.count;
    memcpy(out, template->bytes, sizeof template->bytes);
    assembler->bytes.count += template->length;
    if (template->immediate_size)
        fill(out + template->immediate_at, template->immediate_size, immediate);
    if (address && address->reg > X64_NONE)
        ir_push(assembler->work, &assembler->references,
                (struct x64_reference){x64_here(assembler),
                                       template->length - template->displacement_at, address->reg,
                                       (uint32_t)address->number});
    else if (address && template->displacement_size)
        fill(out + template->displacement_at, template->displacement_size, address->number);
}

uint32_t x64_add_label(struct x64_assembler *assembler)
{
    ir_push(assembler->work, &assembler->labels, (struct x64_mark){0});
    return assembler->labels.count - 1;
}

void x64_jump(struct x64_assembler *assembler, enum x64_condition condition, uint32_t label)
{
    ir_push(assembler->work, &assembler->stretches,
            (struct x64_stretch){assembler->bytes.count, label, (uint8_t)condition, SHORT_JUMP});
}

void x64_align(struct x64_assembler *assembler, uint8_t alignment)
{
    ir_push(assembler->work, &assembler->stretches,
            (struct x64_stretch){assembler->bytes.count, alignment, IS_PADDING, 0});
}

static int64_t distance_of(const struct x64_assembler *assembler, uint32_t index)
{
    const struct x64_stretch *jump = &assembler->stretches.items[index];
    return (int64_t)x64_offset_of(assembler, assembler->labels.items[jump->label]) -
           (jump->offset + assembler->growth[index + 1]);
}

/* Jumps only grow, so this ends. If it takes long, all become long. */
uint32_t x64_relax(struct x64_assembler *assembler)
{
    struct x64_stretch *stretches = assembler->stretches.items;
    uint32_t count = assembler->stretches.count;
    uint32_t *growth = assembler->growth = IR_ARRAY(assembler->work, uint32_t, count + 1);
    for (unsigned round = 0, has_grown = true; has_grown; round++) {
        for (uint32_t i = 0; i < count; i++) {
            if (stretches[i].condition == IS_PADDING)
                stretches[i].size =
                    (uint8_t)(-(stretches[i].offset + growth[i]) % stretches[i].label);
            growth[i + 1] = growth[i] + stretches[i].size;
        }
        has_grown = false;
        for (uint32_t i = 0; i < count; i++) {
            if (stretches[i].condition == IS_PADDING || stretches[i].size != SHORT_JUMP)
                continue;
            int64_t distance = distance_of(assembler, i);
            if (distance != (int8_t)distance || round == MAX_ROUNDS) {
                stretches[i].size = LONG_JUMP + (stretches[i].condition != X64_ALWAYS);
                has_grown = true;
            }
        }
    }
    return assembler->bytes.count + growth[count];
}

static void write_stretch(const struct x64_assembler *assembler, uint32_t index, uint8_t *out)
{
    const struct x64_stretch *stretch = &assembler->stretches.items[index];
    bool is_short = stretch->size == SHORT_JUMP;
    if (stretch->condition == IS_PADDING)
        return (void)ZydisEncoderNopFill(out, stretch->size);
    if (stretch->condition == X64_ALWAYS) {
        *out++ = is_short ? 0xeb : 0xe9;
    } else if (is_short) {
        *out++ = 0x70 | stretch->condition;
    } else {
        *out++ = 0x0f;
        *out++ = 0x80 | stretch->condition;
    }
    fill(out, is_short ? 1 : 4, distance_of(assembler, index));
}

void x64_write(const struct x64_assembler *assembler, uint8_t *out, const uint32_t data[2])
{
    uint32_t copied = 0;
    for (uint32_t i = 0; i <= assembler->stretches.count; i++) {
        bool is_last = i == assembler->stretches.count;
        uint32_t end = is_last ? assembler->bytes.count : assembler->stretches.items[i].offset;
        memcpy(out + copied + assembler->growth[i], assembler->bytes.items + copied, end - copied);
        if (!is_last)
            write_stretch(assembler, i, out + end + assembler->growth[i]);
        copied = end;
    }
    IR_EACH (reference, assembler->references) {
        uint32_t end = x64_offset_of(assembler, reference.end);
        fill(out + end - reference.before_end, 4,
             data[reference.base == X64_CASES] + reference.offset - end);
    }
}
