#include "wasm/interp/code.h"
#include "wasm/module/instructions.h"
#include "wasm/runtime/source.h"
#include "wasm/runtime/trap.h"

/* Only this many of the topmost values may be out of their slots, which bounds each search. */
enum { WINDOW = 16, NONE = 0 };

struct value {
    enum { IN_SLOT, IN_LOCAL, IS_CONSTANT } place;
    bool is_wide;
    uint64_t bits; /* or the local's index */
};

/* Jumps that wait for a label are chained through their target words. */
struct label {
    uint32_t height;
    uint32_t param_count, result_count;
    uint32_t start; /* of a loop */
    uint32_t waiting, waiting_for_else;
    bool is_loop, is_dead;
};

struct translation {
    const fw_wasm_module *owner;
    const struct wasm_module *module;
    const struct wasm_body *body;
    bool is_plain, is_dead, has_failed;
    struct wasm_cursor cursor;
    struct wasm_instruction instruction;
    VECTOR(uint32_t) words;
    VECTOR(struct wasm_place) places;
    struct value *stack;
    uint32_t height;
    struct label *labels, *label;
    uint32_t producer; /* 1 + the start of the last operation, if it computed the topmost value */
    uint32_t *starts;
};

static uint32_t here(const struct translation *t)
{
    return (uint32_t)t->words.count;
}

static void emit_words(struct translation *t, const uint32_t *words, size_t count)
{
    struct wasm_place place =
        wasm_place_of(here(t) * (uint32_t)sizeof *words, 0, t->instruction.position);
    t->producer = NONE;
    t->has_failed = t->has_failed || !vector_reserve(&t->words, t->words.count + count) ||
                    !vector_push(&t->places, place);
    if (t->has_failed)
        return;
    memcpy(t->words.items + t->words.count, words, count * sizeof *words);
    t->words.count += count;
}

#define EMIT(t, ...)                                                                               \
    emit_words(t, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

/* ---- Values ---- */

static uint32_t slot_at(const struct translation *t, uint32_t height)
{
    return t->body->local_count + height;
}

static void copy_to(struct translation *t, uint32_t slot, uint32_t height)
{
    struct value value = t->stack[height];
    if (value.place == IS_CONSTANT)
        EMIT(t, WASM_I64_CONST, slot, (uint32_t)value.bits, (uint32_t)(value.bits >> 32));
    else
        EMIT(t, INTERP_COPY, slot,
             value.place == IN_LOCAL ? (uint32_t)value.bits : slot_at(t, height));
}

static void settle(struct translation *t, uint32_t height)
{
    if (t->stack[height].place != IN_SLOT)
        copy_to(t, slot_at(t, height), height);
    t->stack[height].place = IN_SLOT;
}

static void settle_top(struct translation *t, uint32_t count)
{
    for (uint32_t i = MIN(MIN(count, t->height), WINDOW); i > 0; i--)
        settle(t, t->height - i);
}

static void push(struct translation *t, struct value value)
{
    t->producer = NONE;
    if (t->height >= WINDOW)
        settle(t, t->height - WINDOW);
    t->stack[t->height++] = value;
}

static void push_slots(struct translation *t, uint32_t count)
{
    while (count-- > 0)
        push(t, (struct value){.place = IN_SLOT});
}

/* Returns the slot that holds it. */
static uint32_t pop(struct translation *t)
{
    const struct value *value = &t->stack[--t->height];
    if (value->place == IN_LOCAL)
        return (uint32_t)value->bits;
    settle(t, t->height);
    return slot_at(t, t->height);
}

/* Emits an operation whose second word is the slot of the value that it pushes. */
#define PRODUCE(t, opcode, ...)                                                                    \
    do {                                                                                           \
        push_slots(t, 1);                                                                          \
        uint32_t start = here(t);                                                                  \
        EMIT(t, opcode, slot_at(t, (t)->height - 1), __VA_ARGS__);                                 \
        (t)->producer = (t)->is_plain || (t)->has_failed ? NONE : start + 1;                       \
    } while (0)

static void set_local(struct translation *t, uint32_t local)
{
    uint32_t top = --t->height;
    for (uint32_t i = top - MIN(top, WINDOW); i < top; i++) {
        if (t->stack[i].place == IN_LOCAL && t->stack[i].bits == local)
            settle(t, i);
    }
    if (t->producer != NONE)
        t->words.items[t->producer] = local;
    else
        copy_to(t, local, top);
    t->producer = NONE;
}

/* ---- Control ---- */

/* Makes a word a target: the start of a loop, or else the label that the chain waits for. */
static void aim(struct translation *t, uint32_t *chain, const struct label *loop, uint32_t word)
{
    if (t->has_failed)
        return;
    t->words.items[word] = loop ? loop->start - word : *chain;
    if (!loop)
        *chain = word;
}

static void aim_at(struct translation *t, struct label *label, uint32_t word)
{
    aim(t, &label->waiting, label->is_loop ? label : NULL, word);
}

static void land(struct translation *t, uint32_t *chain)
{
    for (uint32_t word = *chain, next; word != NONE; word = next) {
        next = t->words.items[word];
        t->words.items[word] = here(t) - word;
    }
    *chain = NONE;
    t->producer = NONE;
}

static uint32_t arity_of(const struct label *label)
{
    return label->is_loop ? label->param_count : label->result_count;
}

static bool needs_move(const struct translation *t, const struct label *label)
{
    return arity_of(label) > 0 && t->height - arity_of(label) != label->height;
}

/* The values that it takes along are settled. */
static void jump(struct translation *t, struct label *label)
{
    if (needs_move(t, label))
        EMIT(t, INTERP_MOVE, slot_at(t, label->height), slot_at(t, t->height - arity_of(label)),
             arity_of(label));
    EMIT(t, INTERP_JUMP, 0);
    aim_at(t, label, here(t) - 1);
}

static bool is_compare(uint32_t opcode)
{
    return opcode >= WASM_I32_EQZ && opcode <= WASM_I64_GE_U;
}

static uint32_t negate(uint32_t opcode)
{
    /* From eqz on: eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u */
    static const int8_t steps[] = {0, 1, -1, 6, 6, 2, 2, -2, -2, -6, -6};
    return opcode + (uint32_t)steps[((opcode & 0xff) - WASM_I32_EQZ) % COUNT_OF(steps)];
}

/* Pops a condition, settles `settled` values, and emits a branch. Returns its target's word. */
static uint32_t branch_if(struct translation *t, bool wanted, uint32_t settled)
{
    uint32_t test[4] = {WASM_I32_NE | INTERP_WITH_CONSTANT};
    if (t->producer != NONE && is_compare(t->words.items[t->producer - 1] & 0xff)) {
        t->words.count = t->producer - 1;
        t->places.count--;
        t->height--;
        memcpy(test, t->words.items + t->words.count, sizeof test);
    } else {
        test[2] = pop(t);
    }
    settle_top(t, settled);
    uint32_t counter = t->instruction.counter;
    EMIT(t, (wanted ? test[0] : negate(test[0])) | INTERP_BRANCH, 0, test[2], test[3],
         counter + wanted, counter + !wanted);
    return here(t) - INTERP_BRANCH_SIZE + 1;
}

static void translate_br_if(struct translation *t)
{
    struct label *label = t->label - t->instruction.index;
    t->height--;
    bool moves = needs_move(t, label);
    t->height++;
    uint32_t word = branch_if(t, !moves, arity_of(label));
    if (!moves)
        return aim_at(t, label, word);
    uint32_t past = NONE;
    aim(t, &past, NULL, word);
    jump(t, label);
    land(t, &past);
}

static void translate_br_table(struct translation *t)
{
    uint32_t count = t->instruction.index;
    uint32_t index = pop(t);
    settle_top(t, WINDOW);
    EMIT(t, INTERP_SWITCH, index, count, t->instruction.counter);
    uint32_t first = here(t);
    t->has_failed = t->has_failed || !vector_reserve(&t->words, first + count + 1);
    if (t->has_failed)
        return;
    t->words.count += count + 1;
    struct wasm_decoder targets = wasm_targets(&t->cursor, &t->instruction);
    for (uint32_t word = first; word <= first + count; word++) {
        struct label *label = t->label - wasm_read_u32(&targets);
        t->words.items[word] = here(t) - word;
        if (needs_move(t, label))
            jump(t, label);
        else
            aim_at(t, label, word);
    }
}

static void open_label(struct translation *t)
{
    struct wasm_signature signature = wasm_block_signature(t->module, &t->instruction);
    struct label *label = ++t->label;
    *label = (struct label){0, signature.param_count, signature.result_count,
                            .is_loop = t->instruction.opcode == WASM_LOOP, .is_dead = t->is_dead};
    if (t->is_dead)
        return;
    if (t->instruction.opcode == WASM_IF)
        aim(t, &label->waiting_for_else, NULL, branch_if(t, false, WINDOW));
    settle_top(t, WINDOW);
    t->producer = NONE;
    label->height = t->height - label->param_count;
    label->start = here(t);
    if (label->is_loop)
        EMIT(t, INTERP_LOOP, t->height == 0 ? t->instruction.position : 0);
}

static void restart(struct translation *t, const struct label *label, uint32_t count)
{
    t->is_dead = false;
    t->height = label->height;
    push_slots(t, count);
}

static void translate_else(struct translation *t)
{
    if (t->label->is_dead)
        return;
    if (!t->is_dead) {
        settle_top(t, WINDOW);
        jump(t, t->label);
    }
    land(t, &t->label->waiting_for_else);
    restart(t, t->label, t->label->param_count);
}

static void translate_return(struct translation *t)
{
    uint32_t count = t->labels->result_count;
    if (count == 1) {
        uint32_t slot = pop(t);
        return EMIT(t, INTERP_RETURN, slot, 1);
    }
    settle_top(t, count);
    EMIT(t, INTERP_RETURN, slot_at(t, t->height - count), count);
}

static void translate_end(struct translation *t)
{
    struct label *label = t->label;
    if (label != t->labels)
        t->label--;
    if (label->is_dead)
        return;
    if (label->waiting != NONE || label->waiting_for_else != NONE || t->is_dead) {
        if (!t->is_dead)
            settle_top(t, WINDOW);
        land(t, &label->waiting);
        land(t, &label->waiting_for_else);
        restart(t, label, label->result_count);
    }
    if (label == t->labels) {
        translate_return(t);
        t->is_dead = true;
    }
}

static void translate_call(struct translation *t)
{
    const struct wasm_instruction *call = &t->instruction;
    bool is_direct = call->opcode == WASM_CALL;
    const struct wasm_signature *signature = is_direct ? wasm_signature_of(t->module, call->index)
                                                       : &t->module->types.items[call->index];
    uint32_t index = is_direct ? 0 : pop(t);
    settle_top(t, signature->param_count);
    t->height -= signature->param_count;
    EMIT(t, call->opcode, slot_at(t, t->height), call->counter,
         is_direct ? wasm_function_offset(t->module, call->index)
                   : t->owner->signatures[call->index],
         is_direct ? 0 : wasm_table_offset(t->module, call->second), index);
    push_slots(t, signature->result_count);
}

/* ---- Computing ---- */

static bool takes_constant(uint32_t opcode)
{
    return is_compare(opcode) || (opcode >= WASM_I32_ADD && opcode <= WASM_I32_ROTR) ||
           (opcode >= WASM_I64_ADD && opcode <= WASM_I64_ROTR);
}

static void translate_numeric(struct translation *t, uint32_t opcode)
{
    if (opcode == WASM_I64_EXTEND_I32_U) {
        t->stack[t->height - 1].is_wide = true;
        return;
    }
    if (opcode >= WASM_I32_REINTERPRET_F32 && opcode <= WASM_F64_REINTERPRET_I64)
        return;
    const struct value *top = &t->stack[t->height - 1];
    uint32_t b = 0;
    if (opcode == WASM_I32_EQZ || opcode == WASM_I64_EQZ || opcode == WASM_REF_IS_NULL) {
        opcode = (opcode == WASM_I32_EQZ ? WASM_I32_EQ : WASM_I64_EQ) | INTERP_WITH_CONSTANT;
    } else if (wasm_operations[opcode].operand_count == 1) {
        uint32_t a = pop(t);
        PRODUCE(t, opcode, a);
        return;
    } else if (top->place == IS_CONSTANT && takes_constant(opcode) &&
               (!top->is_wide || top->bits == (uint64_t)(int32_t)top->bits)) {
        opcode |= INTERP_WITH_CONSTANT;
        b = (uint32_t)top->bits;
        t->height--;
    } else {
        b = pop(t);
    }
    uint32_t a = pop(t);
    PRODUCE(t, opcode, a, b);
}

static void translate_by_group(struct translation *t)
{
    const struct wasm_instruction *instruction = &t->instruction;
    const struct wasm_operation *operation = &wasm_operations[instruction->opcode];
    if (operation->group == WASM_IS_NUMERIC) {
        translate_numeric(t, instruction->opcode);
    } else if (operation->group == WASM_IS_LOAD) {
        uint32_t address = pop(t);
        PRODUCE(t, instruction->opcode, address, instruction->second);
    } else if (operation->group == WASM_IS_STORE) {
        uint32_t value = pop(t);
        uint32_t address = pop(t);
        EMIT(t, instruction->opcode, value, address, instruction->second);
    } else if (operation->group == WASM_IS_HELPED) {
        settle_top(t, operation->operand_count);
        t->height -= operation->operand_count;
        EMIT(t, INTERP_HELP, slot_at(t, t->height), operation->helper, instruction->index,
             instruction->second);
        push_slots(t, *operation->result != 0);
    }
}

static void translate_global(struct translation *t)
{
    uint32_t field = wasm_global_offset(t->instruction.index);
    bool is_remote = wasm_global_is_remote(t->module, t->instruction.index);
    if (t->instruction.opcode == WASM_GLOBAL_GET) {
        PRODUCE(t, is_remote ? INTERP_GET_REMOTE : INTERP_GET, field);
    } else {
        uint32_t value = pop(t);
        EMIT(t, is_remote ? INTERP_PUT_REMOTE : INTERP_PUT, value, field);
    }
}

static void translate_select(struct translation *t)
{
    uint32_t condition = pop(t);
    uint32_t b = pop(t);
    uint32_t a = pop(t);
    PRODUCE(t, WASM_SELECT, a, b, condition);
}

static void translate_live(struct translation *t)
{
    const struct wasm_instruction *instruction = &t->instruction;
    switch (instruction->opcode) {
    case WASM_UNREACHABLE:
        t->is_dead = true;
        return EMIT(t, WASM_UNREACHABLE);
    case WASM_BR:
        t->is_dead = true;
        settle_top(t, arity_of(t->label - instruction->index));
        return jump(t, t->label - instruction->index);
    case WASM_BR_IF:
        return translate_br_if(t);
    case WASM_BR_TABLE:
        t->is_dead = true;
        return translate_br_table(t);
    case WASM_RETURN:
        t->is_dead = true;
        return translate_return(t);
    case WASM_CALL:
    case WASM_CALL_INDIRECT:
        return translate_call(t);
    case WASM_DROP:
        t->producer = NONE;
        return (void)t->height--;
    case WASM_SELECT:
    case WASM_SELECT_TYPED:
        return translate_select(t);
    case WASM_LOCAL_SET:
        return set_local(t, instruction->index);
    case WASM_LOCAL_TEE:
        set_local(t, instruction->index);
        __attribute__((fallthrough));
    case WASM_LOCAL_GET:
        return push(t, (struct value){IN_LOCAL, .bits = instruction->index});
    case WASM_GLOBAL_GET:
    case WASM_GLOBAL_SET:
        return translate_global(t);
    case WASM_I32_CONST ... WASM_F64_CONST:
    case WASM_REF_NULL:
        return push(t, (struct value){IS_CONSTANT, instruction->opcode != WASM_I32_CONST,
                                      instruction->bits});
    case WASM_REF_IS_NULL:
        return translate_numeric(t, WASM_REF_IS_NULL);
    case WASM_REF_FUNC:
        PRODUCE(t, INTERP_GET,
                wasm_function_offset(t->module, instruction->index) +
                    (uint32_t)offsetof(fw_wasm_function, self));
        return;
    default:
        return translate_by_group(t);
    }
}

static void translate_body(struct translation *t, uint32_t function)
{
    wasm_cursor_init(&t->cursor, t->module, function, NULL, NULL);
    t->label = t->labels;
    *t->label =
        (struct label){.result_count = wasm_signature_of(t->module, function)->result_count};
    while (!t->has_failed && !wasm_cursor_is_at_end(&t->cursor)) {
        wasm_read_instruction(&t->cursor, &t->instruction);
        if (t->is_plain)
            t->starts[t->instruction.position] = here(t);
        uint8_t opcode = t->instruction.opcode;
        if (opcode >= WASM_BLOCK && opcode <= WASM_IF)
            open_label(t);
        else if (opcode == WASM_ELSE)
            translate_else(t);
        else if (opcode == WASM_END)
            translate_end(t);
        else if (!t->is_dead)
            translate_live(t);
        if (t->is_plain && !t->is_dead)
            settle_top(t, 1);
    }
}

static struct interp_code *keep(const struct translation *t, fw_wasm_module *module,
                                uint32_t function)
{
    struct arena *arena = &module->engine->arena;
    struct wasm_routine *routine = &module->routines[function];
    size_t size = t->words.count * sizeof *t->words.items;
    struct interp_code *code = arena_allocate(arena, sizeof *code + size);
    if (!routine->counts)
        routine->counts = arena_allocate(arena, t->body->counter_count * sizeof(wasm_counter));
    if (!code || !routine->counts)
        return NULL;
    /* A helper reads three operands, and writes a result, whatever it needs. */
    *code = (struct interp_code){wasm_signature_of(t->module, function)->param_count,
                                 t->body->local_count, slot_at(t, t->body->max_height + 3),
                                 routine->counts, t->starts};
    memcpy(code->words, t->words.items, size);

    struct wasm_description description;
    bool is_published = wasm_describe(module, &(struct wasm_site){.function = function}, 1,
                                      t->places.items, t->places.count, &description);
    description.function.code = code->words;
    description.function.code_size = size;
    description.function.flags = FW_FUNCTION_INTERPRETED;
    is_published = is_published && fw_jit_publish(module->engine->jit, &description.function, 1,
                                                  NULL, NULL) == FW_OK;
    wasm_description_deinit(&description);
    return is_published ? (*(t->is_plain ? &routine->plain : &routine->code) = code) : NULL;
}

struct interp_code *interp_translate(fw_wasm_instance *instance, uint32_t function, bool is_plain)
{
    fw_wasm_module *module = instance->module;
    const struct wasm_body *body = &module->decoded.functions.items[function];
    struct translation t = {module,
                            &module->decoded,
                            body,
                            is_plain,
                            .stack = calloc(body->max_height + 1, sizeof *t.stack),
                            .labels = calloc(body->max_nesting, sizeof *t.labels)};
    if (is_plain)
        t.starts =
            arena_allocate(&module->engine->arena, (body->end - body->start) * sizeof *t.starts);
    t.has_failed = !t.stack || !t.labels || (is_plain && !t.starts);
    if (!t.has_failed)
        translate_body(&t, function);
    struct interp_code *code = t.has_failed || !t.words.items ? NULL : keep(&t, module, function);
    free(t.stack);
    free(t.labels);
    vector_deinit(&t.words);
    vector_deinit(&t.places);
    if (!code)
        wasm_trap(instance, FW_WASM_TRAP_OUT_OF_MEMORY);
    return code;
}
