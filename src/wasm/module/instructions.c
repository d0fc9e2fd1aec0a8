#include "wasm/module/instructions.h"

enum { PREFIX = 0xfc, EMPTY_BLOCK = 0x40 };

uint32_t wasm_cursor_init(struct wasm_cursor *cursor, const struct wasm_module *module,
                          uint32_t function, struct wasm_failure *failure, char *types)
{
    const struct wasm_body *body = &module->functions.items[function];
    const struct wasm_signature *signature = wasm_signature_of(module, function);
    const uint8_t *start = module->bytes.data + body->start;
    *cursor = (struct wasm_cursor){{start, module->bytes.data + body->end, failure}, start, 1};
    uint32_t total = signature->param_count;
    if (types)
        memcpy(types, signature->params, total);
    for (uint32_t groups = wasm_read_u32(&cursor->decoder); groups > 0; groups--) {
        const uint8_t *at = cursor->decoder.at;
        uint32_t count = wasm_read_u32(&cursor->decoder);
        char type = wasm_read_type(&cursor->decoder);
        if (count > WASM_MAX_LOCALS - total)
            wasm_exceed(failure, at, "locals", WASM_MAX_LOCALS);
        if (types)
            memset(types + total, type, count);
        total += count;
    }
    return total;
}

static _Noreturn void refuse_opcode(struct wasm_failure *failure, const uint8_t *at)
{
    switch (*at) {
    case 0x06 ... 0x0a:
    case 0x18:
    case 0x19:
    case 0x1f:
        wasm_lack(failure, at, "exception handling");
    case 0x12:
    case 0x13:
        wasm_lack(failure, at, "tail calls");
    case 0x14:
    case 0x15:
    case 0xd4 ... 0xd6:
        wasm_lack(failure, at, "typed function references");
    case 0xd3:
    case 0xfb:
        wasm_lack(failure, at, "garbage collection");
    case 0xfd:
        wasm_lack(failure, at, "SIMD");
    case 0xfe:
        wasm_lack(failure, at, "threads");
    default:
        wasm_reject(failure, at, "illegal opcode 0x%02x", *at);
    }
}

static uint8_t read_opcode(struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    uint8_t opcode = wasm_read_byte(decoder);
    if (LIKELY(opcode < WASM_FIRST_PREFIXED && wasm_operations[opcode].immediate))
        return opcode;
    if (opcode != PREFIX)
        refuse_opcode(decoder->failure, at);
    uint32_t second = wasm_read_u32(decoder);
    if (second >= 19 && second <= 22)
        wasm_lack(decoder->failure, at, "wide arithmetic");
    if (second > WASM_LAST_PREFIXED - WASM_FIRST_PREFIXED)
        wasm_reject(decoder->failure, at, "illegal opcode 0xfc %u", second);
    return (uint8_t)(WASM_FIRST_PREFIXED + second);
}

static void read_block_type(struct wasm_decoder *decoder, struct wasm_instruction *instruction)
{
    const uint8_t *at = decoder->at;
    instruction->index = NO_INDEX;
    if (wasm_read_byte(decoder) == EMPTY_BLOCK)
        return;
    decoder->at = at;
    if (*at >> 6 == 1) {
        instruction->type = wasm_read_type(decoder);
        return;
    }
    uint64_t index = wasm_read_leb(decoder, 33, true);
    if (index >= NO_INDEX)
        wasm_reject(decoder->failure, at, "malformed block type");
    instruction->index = (uint32_t)index;
}

static void read_memory(struct wasm_decoder *decoder)
{
    if (wasm_read_byte(decoder) != 0)
        wasm_reject(decoder->failure, decoder->at - 1, "zero byte expected");
}

static void read_targets(struct wasm_cursor *cursor, struct wasm_instruction *instruction)
{
    instruction->index = wasm_read_count(&cursor->decoder, "targets", WASM_MAX_BODY_SIZE);
    instruction->second = (uint32_t)(cursor->decoder.at - cursor->start);
    for (uint32_t i = 0; i <= instruction->index; i++)
        wasm_read_u32(&cursor->decoder);
    cursor->counter += instruction->index + 1;
}

void wasm_read_any_instruction(struct wasm_cursor *cursor, struct wasm_instruction *instruction)
{
    static const uint8_t counters[256] = {[WASM_IF] = 2,
                                          [WASM_BR_IF] = 2,
                                          [WASM_CALL] = 1,
                                          [WASM_CALL_INDIRECT] = WASM_INDIRECT_COUNTERS};
    struct wasm_decoder *decoder = &cursor->decoder;
    const uint8_t *at = decoder->at;
    uint8_t opcode = read_opcode(decoder);
    *instruction = (struct wasm_instruction){
        .opcode = opcode, .position = (uint32_t)(at - cursor->start), .counter = cursor->counter};
    cursor->counter += counters[opcode];
    switch (wasm_operations[opcode].immediate) {
    case WASM_HAS_BLOCK_TYPE:
        read_block_type(decoder, instruction);
        break;
    case WASM_HAS_INDEX:
        instruction->index = wasm_read_u32(decoder);
        break;
    case WASM_HAS_ACCESS:
    case WASM_HAS_TWO_INDICES:
        instruction->index = wasm_read_u32(decoder);
        instruction->second = wasm_read_u32(decoder);
        break;
    case WASM_HAS_TARGETS:
        read_targets(cursor, instruction);
        break;
    case WASM_HAS_INDEX_AND_MEMORY:
        instruction->index = wasm_read_u32(decoder);
        read_memory(decoder);
        break;
    case WASM_HAS_TWO_MEMORIES:
        read_memory(decoder);
        __attribute__((fallthrough));
    case WASM_HAS_MEMORY:
        read_memory(decoder);
        break;
    case WASM_HAS_I32:
        instruction->bits = (uint32_t)wasm_read_leb(decoder, 32, true);
        break;
    case WASM_HAS_I64:
        instruction->bits = wasm_read_leb(decoder, 64, true);
        break;
    case WASM_HAS_F32:
        memcpy(&instruction->bits, wasm_take(decoder, sizeof(float)), sizeof(float));
        break;
    case WASM_HAS_F64:
        memcpy(&instruction->bits, wasm_take(decoder, sizeof(double)), sizeof(double));
        break;
    case WASM_HAS_TYPES:
        if (wasm_read_u32(decoder) != 1)
            wasm_reject(decoder->failure, at, "invalid result arity");
        instruction->type = wasm_read_type(decoder);
        break;
    case WASM_HAS_REFERENCE_TYPE:
        instruction->type = wasm_read_reference_type(decoder);
        break;
    }
}
