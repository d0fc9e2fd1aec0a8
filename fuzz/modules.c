#include "modules.h"

#include <stdio.h>

#include "wasm/module/opcodes.h"

enum { MAX_FUNCTIONS = 7, MAX_LOCALS = 48, MAX_LABELS = 64, GLOBALS = 5, TABLE_SIZE = 8 };
enum { FUEL = 0, HOST = 0, BASES = 3, EMPTY = 0x40 };

static const char types[] = "iIfF";

struct signature {
    char params[24], results[4];
};

struct generator {
    uint64_t state;
    struct writer *out;
    unsigned access_weight, call_weight;
    unsigned function_count; /* with the import */
    struct signature signatures[MAX_FUNCTIONS];
    char locals[MAX_LOCALS + 1]; /* the last four are scratch */
    unsigned local_count;
    const char *labels[MAX_LABELS]; /* the types that each takes */
    unsigned label_count;
    int budget;
};

static uint64_t random_bits(struct generator *g)
{
    uint64_t bits = g->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static unsigned below(struct generator *g, unsigned limit)
{
    return (unsigned)(random_bits(g) % limit);
}

static char any_type(struct generator *g)
{
    return "iiiiIIfF"[below(g, 8)];
}

static unsigned number_of(char type)
{
    return (unsigned)(strchr(types, type) - types);
}

static uint8_t code_of(char type)
{
    return (uint8_t)(0x7f - number_of(type));
}

static void op(const struct generator *g, unsigned opcode)
{
    if (opcode >= WASM_FIRST_PREFIXED)
        write_u8(g->out, 0xfc);
    write_u8(g->out, (uint8_t)(opcode % WASM_FIRST_PREFIXED));
}

static void op_with(const struct generator *g, unsigned opcode, uint64_t immediate)
{
    op(g, opcode);
    write_uleb(g->out, immediate);
}

static void integer(const struct generator *g, int32_t value)
{
    op(g, WASM_I32_CONST);
    write_sleb(g->out, value);
}

static void constant(struct generator *g, char type)
{
    static const double reals[] = {0,       -0.0,   1,      -1.5,  0.5, 0x1p31,
                                   -0x1p31, 0x1p32, 0x1p63, 1e300, 2.5};
    uint64_t power = 1ULL << below(g, 64);
    uint64_t choices[] = {below(g, 4), below(g, 300), -(uint64_t)below(g, 130), power,
                          power - 1,   below(g, 70),  random_bits(g),           0xff};
    uint64_t bits = choices[below(g, COUNT_OF(choices))];
    double real = below(g, 2) ? reals[below(g, COUNT_OF(reals))] : (double)(int16_t)bits / 8;
    op(g, WASM_I32_CONST + number_of(type));
    if (type == 'f')
        write_bytes(g->out, &(float){real > 1e38 ? __builtin_inff() : (float)real}, sizeof(float));
    else if (type == 'F')
        write_bytes(g->out, &real, sizeof real);
    else
        write_sleb(g->out, type == 'i' ? (int32_t)bits : (int64_t)bits);
}

/* Early ones are the likelier, so that the same come up again. */
static unsigned local_of(struct generator *g, char type)
{
    for (;;) {
        unsigned index = below(g, below(g, 2) ? g->local_count - 4 : MIN(g->local_count - 4, 10));
        if (g->locals[index] == type)
            return index;
    }
}

static void value(struct generator *g, char type, unsigned depth);
static void statements(struct generator *g, unsigned depth);

static void values(struct generator *g, const char *list, unsigned depth)
{
    for (; *list; list++)
        value(g, *list, depth);
}

/* The tiers may give different NaNs. */
static void observable(struct generator *g, char type, unsigned depth)
{
    value(g, type, depth);
    if (type == 'i' || type == 'I')
        return;
    unsigned scratch = g->local_count - 4 + number_of(type);
    op_with(g, WASM_LOCAL_TEE, scratch);
    constant(g, type);
    op_with(g, WASM_LOCAL_GET, scratch);
    op_with(g, WASM_LOCAL_GET, scratch);
    op(g, type == 'f' ? WASM_F32_EQ : WASM_F64_EQ);
    op(g, WASM_SELECT);
}

static void masked(struct generator *g, int32_t mask, unsigned depth)
{
    value(g, 'i', depth);
    integer(g, mask);
    op(g, WASM_I32_AND);
}

/* Most are near one of a few bases, which are near each other. */
static void address(struct generator *g, unsigned depth)
{
    unsigned kind = below(g, 400);
    if (kind == 0)
        return value(g, 'i', depth);
    if (kind < 50)
        return integer(g, (int32_t)below(g, 12) * 4);
    if (kind < 110)
        masked(g, 15, depth);
    else
        op_with(g, WASM_LOCAL_GET, g->local_count - 4 - BASES + below(g, BASES));
    for (unsigned i = 0; i < 2; i++) {
        if (below(g, 5) > 0)
            continue;
        integer(g, (int32_t)below(g, i ? 9 : 3));
        op(g, i ? WASM_I32_ADD : WASM_I32_SHL);
    }
}

static unsigned opcode_among(struct generator *g, unsigned group, char type)
{
    for (;;) {
        unsigned opcode = below(g, 256);
        const struct wasm_operation *operation = &wasm_operations[opcode];
        bool is_truncation = opcode >= WASM_I32_TRUNC_F32_S && opcode <= WASM_I64_TRUNC_F64_U;
        if (operation->group == group &&
            (group == WASM_IS_STORE ? operation->operands[1] : *operation->result) == type &&
            (!is_truncation || below(g, 20) == 0))
            return opcode;
    }
}

static void access(struct generator *g, unsigned group, char type, unsigned depth)
{
    unsigned whole = (group == WASM_IS_LOAD ? WASM_I32_LOAD : WASM_I32_STORE) + number_of(type);
    address(g, depth);
    if (group == WASM_IS_STORE)
        observable(g, type, depth);
    op_with(g, below(g, 3) ? whole : opcode_among(g, group, type), 0);
    write_uleb(g->out, below(g, 2000) == 0 ? (uint32_t)random_bits(g)
                                           : below(g, 3) * (below(g, 4) ? 4 : 1));
}

static void numeric(struct generator *g, char type, unsigned depth)
{
    unsigned opcode = opcode_among(g, WASM_IS_NUMERIC, type);
    if (type == 'i' && below(g, 4) == 0)
        opcode = WASM_I32_ADD;
    const struct wasm_operation *operation = &wasm_operations[opcode];
    bool shows_bits = strstr(operation->name, "REINTERPRET") || strstr(operation->name, "COPYSIGN");
    for (const char *operand = operation->operands; *operand; operand++) {
        if (operand > operation->operands && below(g, 3) == 0)
            constant(g, *operand);
        else
            (shows_bits ? observable : value)(g, *operand, depth);
    }
    if ((strstr(operation->name, "_DIV_") || strstr(operation->name, "_REM_")) &&
        below(g, 40) > 0) {
        op(g, WASM_I32_CONST + (type == 'I'));
        write_sleb(g->out, 1 << below(g, 2));
        op(g, type == 'i' ? WASM_I32_OR : WASM_I64_OR);
    }
    op(g, opcode);
}

/* Leaves one value of `type`, or none if that is 0, in place of these. */
static void adapt(struct generator *g, const char *list, char type)
{
    for (size_t count = strlen(list); count > (type && *list == type); count--)
        op_with(g, WASM_LOCAL_SET, local_of(g, list[count - 1]));
    if (type && *list != type)
        op_with(g, WASM_LOCAL_GET, local_of(g, type));
}

static void call(struct generator *g, char type, unsigned depth)
{
    unsigned callee = below(g, g->function_count);
    values(g, g->signatures[callee].params, depth);
    if (below(g, 3) > 0) {
        op_with(g, WASM_CALL, callee);
    } else {
        /* Functions 1 and 2 have one signature. */
        integer(g, (int32_t)(callee == 2 ? 1 : callee));
        if (callee == 1 || callee == 2 || below(g, 50) == 0) {
            masked(g, below(g, 50) ? 1 : 15, depth);
            op(g, WASM_I32_ADD);
        }
        op_with(g, WASM_CALL_INDIRECT, callee);
        write_u8(g->out, 0);
    }
    adapt(g, g->signatures[callee].results, type);
}

/* Some are almost always false, so that code which relies on that has to exit. */
static void condition(struct generator *g, unsigned depth)
{
    if (below(g, 3) > 0)
        return masked(g, below(g, 2) ? 1 : -1, depth);
    op_with(g, WASM_GLOBAL_GET, FUEL);
    integer(g, (int32_t)below(g, 40) + 2);
    op(g, WASM_I32_REM_U);
    op(g, WASM_I32_EQZ);
}

static void branch(struct generator *g, unsigned depth)
{
    unsigned label = below(g, below(g, 4) ? MIN(g->label_count, 3) : g->label_count);
    const char *list = g->labels[g->label_count - 1 - label];
    unsigned kind = below(g, 12);
    values(g, list, depth);
    if (kind == 0)
        return op_with(g, WASM_BR, label);
    if (kind > 1) {
        condition(g, depth);
        op_with(g, WASM_BR_IF, label);
        return adapt(g, list, 0);
    }
    unsigned count = below(g, 7);
    masked(g, 7, depth);
    op_with(g, WASM_BR_TABLE, count);
    for (unsigned i = 0; i <= count; i++) {
        unsigned other = below(g, g->label_count);
        write_uleb(g->out,
                   strcmp(g->labels[g->label_count - 1 - other], list) == 0 ? other : label);
    }
}

/* Each call and iteration takes fuel. Without any, the function returns. */
static void take_fuel(struct generator *g)
{
    op_with(g, WASM_GLOBAL_GET, FUEL);
    op(g, WASM_I32_EQZ);
    op_with(g, WASM_IF, EMPTY);
    values(g, g->labels[0], 0);
    op(g, WASM_RETURN);
    op(g, WASM_END);
    op_with(g, WASM_GLOBAL_GET, FUEL);
    integer(g, 1);
    op(g, WASM_I32_SUB);
    op_with(g, WASM_GLOBAL_SET, FUEL);
}

static void block(struct generator *g, char type, unsigned depth)
{
    unsigned opcode = WASM_BLOCK + below(g, 3);
    unsigned borrowed = below(g, g->function_count);
    bool has_index = below(g, 10) == 0;
    struct signature signature =
        has_index ? g->signatures[borrowed] : (struct signature){"", {type}};
    values(g, signature.params, MIN(depth, 1));
    if (opcode == WASM_IF)
        condition(g, depth);
    op_with(g, opcode, has_index ? borrowed : type ? code_of(type) : EMPTY);
    g->labels[g->label_count++] = opcode == WASM_LOOP ? signature.params : signature.results;
    for (unsigned arm = 0; arm == 0 || (opcode == WASM_IF && arm == 1); arm++) {
        if (arm == 1 && !has_index && !type && below(g, 2))
            break;
        if (arm == 1)
            op(g, WASM_ELSE);
        adapt(g, signature.params, 0);
        if (opcode == WASM_LOOP)
            take_fuel(g);
        statements(g, depth);
        if (opcode == WASM_LOOP) {
            values(g, signature.params, MIN(depth, 1));
            op_with(g, WASM_GLOBAL_GET, FUEL);
            integer(g, (int32_t)below(g, 9) + 2);
            op(g, WASM_I32_REM_U);
            op_with(g, WASM_BR_IF, 0);
            adapt(g, signature.params, 0);
        }
        values(g, signature.results, depth);
    }
    g->label_count--;
    op(g, WASM_END);
    adapt(g, signature.results, type);
}

static void value(struct generator *g, char type, unsigned depth)
{
    if (depth == 0 || g->budget-- <= 0)
        return below(g, 4) ? op_with(g, WASM_LOCAL_GET, local_of(g, type)) : constant(g, type);
    unsigned kind = below(g, 40 + g->access_weight + g->call_weight);
    if (kind < 12) {
        value(g, type, 0);
    } else if (kind < 32) {
        numeric(g, type, depth - 1);
    } else if (kind < 34) {
        values(g, (char[]){type, type, 'i', 0}, depth - 1);
        op(g, WASM_SELECT);
    } else if (kind < 36) {
        value(g, type, depth - 1);
        op_with(g, WASM_LOCAL_TEE, local_of(g, type));
    } else if (kind < 38) {
        op_with(g, WASM_GLOBAL_GET, 1 + number_of(type));
    } else if (kind < 40) {
        block(g, type, depth - 1);
    } else if (kind < 40 + g->access_weight) {
        access(g, WASM_IS_LOAD, type, depth - 1);
    } else {
        call(g, type, depth - 1);
    }
}

static void rare_statement(struct generator *g, unsigned depth)
{
    unsigned kind = below(g, 12);
    if (kind == 0) {
        masked(g, 1, depth);
        op_with(g, WASM_MEMORY_GROW, 0);
        adapt(g, "i", 0);
    } else if (kind < 4) {
        address(g, depth);
        address(g, depth);
        masked(g, 15, depth);
        op_with(g, kind == 1 ? WASM_MEMORY_COPY : WASM_MEMORY_FILL, 0);
        write_zeroes(g->out, kind == 1);
    } else if (kind == 4) {
        integer(g, 1 + (int32_t)below(g, 2));
        op_with(g, WASM_REF_FUNC, 1 + below(g, 2));
        op_with(g, WASM_TABLE_SET, 0);
    } else {
        masked(g, 28, depth);
        op_with(g, WASM_LOCAL_SET, g->local_count - 4 - BASES + below(g, BASES));
    }
}

static void update_in_place(struct generator *g, unsigned depth)
{
    static const uint8_t operations[] = {WASM_I32_ADD, WASM_I32_SUB, WASM_I32_OR, WASM_I32_XOR};
    static const uint8_t loads[] = {WASM_I32_LOAD, WASM_I32_LOAD8_U, WASM_I32_LOAD16_S};
    static const uint8_t stores[] = {WASM_I32_STORE, WASM_I32_STORE8, WASM_I32_STORE16};
    unsigned base = g->local_count - 4 - BASES + below(g, BASES);
    unsigned width = below(g, COUNT_OF(loads));
    op_with(g, WASM_LOCAL_GET, base);
    op_with(g, WASM_LOCAL_GET, base);
    op_with(g, loads[width], 0);
    write_u8(g->out, 4);
    value(g, 'i', MIN(depth, 1));
    op(g, operations[below(g, COUNT_OF(operations))]);
    op_with(g, stores[width], 0);
    write_u8(g->out, 4);
}

static void statements(struct generator *g, unsigned depth)
{
    for (unsigned count = 1 + below(g, 3 + depth); count > 0 && depth > 0 && g->budget-- > 0;
         count--) {
        char type = any_type(g);
        unsigned kind = below(g, 24 + g->access_weight + g->call_weight);
        if (kind < 8) {
            value(g, type, MIN(depth, 4));
            op_with(g, WASM_LOCAL_SET, local_of(g, type));
        } else if (kind < 10) {
            observable(g, type, MIN(depth, 3));
            op_with(g, WASM_GLOBAL_SET, 1 + number_of(type));
        } else if (kind < 17) {
            block(g, 0, depth - 1);
        } else if (kind < 20) {
            branch(g, MIN(depth - 1, 2));
        } else if (kind < 22) {
            rare_statement(g, 1);
        } else if (kind < 24) {
            update_in_place(g, depth);
        } else if (kind < 24 + g->access_weight) {
            access(g, WASM_IS_STORE, type, MIN(depth, 3));
        } else {
            call(g, 0, 1);
        }
    }
}

static void write_sized(struct writer *out, struct writer *contents)
{
    write_uleb(out, contents->size);
    write_bytes(out, contents->data, contents->size);
    writer_clear(contents);
}

static void write_body(struct generator *g, const struct signature *signature)
{
    unsigned first = (unsigned)strlen(signature->params);
    char *end = stpcpy(stpcpy(g->locals, signature->params), types);
    for (unsigned count = below(g, below(g, 2) ? 4 : 16); count > 0; count--)
        *end++ = any_type(g);
    g->local_count = (unsigned)(stpcpy(stpcpy(end, "iii"), types) - g->locals);
    write_uleb(g->out, g->local_count - first);
    for (unsigned i = first; i < g->local_count; i++)
        write_bytes(g->out, (uint8_t[]){1, code_of(g->locals[i])}, 2);
    g->labels[0] = signature->results;
    g->label_count = 1;
    g->budget = below(g, 3) ? 250 : 12;
    take_fuel(g);
    for (unsigned i = 0; i < BASES; i++) {
        op_with(g, WASM_GLOBAL_GET, FUEL);
        integer(g, 4 << i);
        op(g, WASM_I32_AND);
        op_with(g, WASM_LOCAL_SET, g->local_count - 4 - BASES + i);
    }
    statements(g, 6);
    /* So that all locals are live, and what they hold is seen. */
    for (unsigned i = 0; i < g->local_count - 4 && below(g, 20) > 0; i++) {
        integer(g, (int32_t)(256 + 8 * i));
        op_with(g, WASM_LOCAL_GET, i);
        if (g->locals[i] == 'f' || g->locals[i] == 'F')
            op(g, g->locals[i] == 'f' ? WASM_I32_TRUNC_SAT_F32_S : WASM_I32_TRUNC_SAT_F64_S);
        op_with(g, g->locals[i] == 'I' ? WASM_I64_STORE : WASM_I32_STORE, 0);
        write_u8(g->out, 0);
    }
    g->budget = 10;
    values(g, signature->results, 2);
    op(g, WASM_END);
}

static void write_types(struct writer *out, const char *list)
{
    write_uleb(out, strlen(list));
    for (; *list; list++)
        write_u8(out, code_of(*list));
}

static void write_export(struct writer *out, char letter, uint8_t kind, unsigned index)
{
    write_bytes(out, (uint8_t[]){2, (uint8_t)letter, (uint8_t)('0' + index), kind, (uint8_t)index},
                5);
}

static void write_declarations(struct generator *g, struct writer *module)
{
    struct writer *out = g->out;
    unsigned count = g->function_count;
#define SECTION(id) (write_u8(module, id), write_sized(module, out))
#define TEXT(text) write_bytes(out, text, sizeof(text) - 1)
    write_uleb(out, count);
    for (unsigned i = 0; i < count; i++) {
        write_u8(out, 0x60);
        write_types(out, g->signatures[i].params);
        write_types(out, g->signatures[i].results);
    }
    SECTION(1);
    TEXT("\1\4host\3mix\0\0");
    SECTION(2);
    write_uleb(out, count - 1);
    for (unsigned i = 1; i < count; i++)
        write_uleb(out, i);
    SECTION(3);
    write_bytes(out, (uint8_t[]){1, 0x70, 0, TABLE_SIZE}, 4);
    SECTION(4);
    TEXT("\1\1\1\3");
    SECTION(5);
    write_uleb(out, GLOBALS);
    for (const char *type = "iiIfF"; *type; type++) {
        write_bytes(out, (uint8_t[]){code_of(*type), 1}, 2);
        constant(g, *type);
        op(g, WASM_END);
    }
    SECTION(6);
    write_uleb(out, GLOBALS + count - 1);
    for (unsigned i = 0; i < GLOBALS; i++)
        write_export(out, 'g', 3, i);
    for (unsigned i = 1; i < count; i++)
        write_export(out, 'f', 0, i);
    SECTION(7);
    TEXT("\1\0\x41\0\x0b");
    write_uleb(out, count);
    for (unsigned i = 0; i < count; i++)
        write_uleb(out, i);
    SECTION(9);
}

struct writer generate_module(uint64_t seed)
{
    struct writer module = writer_growing();
    struct writer section = writer_growing();
    struct writer body = writer_growing();
    struct generator g = {seed, &section, seed % 3 == 1 ? 30 : 5, seed % 3 == 2 ? 8 : 1,
                          .signatures = {[HOST] = {"iI", "I"}}};
    g.function_count = 3 + below(&g, MAX_FUNCTIONS - 2);
    for (unsigned i = 1; i < g.function_count; i++) {
        for (unsigned j = 0, count = below(&g, 6) ? below(&g, 5) : 12 + below(&g, 8); j < count;
             j++)
            g.signatures[i].params[j] = (char)(j < 4 && count > 4 ? types[j] : any_type(&g));
        for (unsigned j = 0, count = below(&g, 2) ? 1 : below(&g, 4); j < count; j++)
            g.signatures[i].results[j] = any_type(&g);
    }
    g.signatures[2] = g.signatures[1];
    write_bytes(&module, "\0asm\1\0\0\0", 8);
    write_declarations(&g, &module);
    g.out = &body;
    write_uleb(&section, g.function_count - 1);
    for (unsigned i = 1; i < g.function_count; i++) {
        write_body(&g, &g.signatures[i]);
        write_sized(&section, &body);
    }
    write_u8(&module, 10);
    write_sized(&module, &section);
    writer_deinit(&section);
    writer_deinit(&body);
    return module;
}
