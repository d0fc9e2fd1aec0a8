#include "wasm/module/validate.h"

#include <ctype.h>
#include <stdio.h>

#include "wasm/module/instructions.h"

/* The type of a value that unreachable code takes from an empty stack. */
enum { ANY = '?' };

struct wasm_scope {
    struct wasm_signature signature;
    uint32_t height;
    uint8_t opcode;
    bool is_unreachable;
    uint32_t checked_at; /* 1 + the position of the last br_table that leads here */
};

struct check {
    struct wasm_validator *memory;
    const struct wasm_module *module;
    struct wasm_failure *failure;
    struct wasm_body *body;
    struct wasm_cursor cursor;
    struct wasm_instruction instruction;
    struct wasm_scope *scope;
    uint32_t height;
};

static const uint8_t *here(const struct check *check)
{
    return check->cursor.start + check->instruction.position;
}

static _Noreturn void mismatch(const struct check *check, const char *wanted, const char *found)
{
    char name[32];
    snprintf(name, sizeof name, "%s", wasm_operations[check->instruction.opcode].name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    char *dot = strchr(name, '_');
    if (dot && check->instruction.opcode > WASM_SELECT_TYPED)
        *dot = '.';
    wasm_reject(check->failure, here(check), "type mismatch: %s needs %s, and finds %s", name,
                wanted, found);
}

static ALWAYS_INLINE void push(struct check *check, char type)
{
    if (UNLIKELY(check->height == check->body->max_height)) {
        if (check->height == WASM_MAX_HEIGHT)
            wasm_exceed(check->failure, here(check), "values on the stack", WASM_MAX_HEIGHT);
        check->body->max_height++;
    }
    check->memory->stack[check->height++] = type;
}

static ALWAYS_INLINE char pop(struct check *check, char wanted)
{
    if (UNLIKELY(check->height == check->scope->height)) {
        if (!check->scope->is_unreachable)
            mismatch(check, wasm_type_name(wanted), "nothing");
        return ANY;
    }
    char found = check->memory->stack[--check->height];
    if (UNLIKELY(found != wanted && found != ANY && wanted != ANY))
        mismatch(check, wasm_type_name(wanted), wasm_type_name(found));
    return found;
}

static void push_all(struct check *check, const char *types, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        push(check, types[i]);
}

static void pop_all(struct check *check, const char *types, uint32_t count)
{
    while (count > 0)
        pop(check, types[--count]);
}

static uint32_t known(const struct check *check, const char *what, uint32_t index, size_t count)
{
    if (UNLIKELY(index >= count))
        wasm_reject(check->failure, here(check), "unknown %s %u", what, index);
    return index;
}

static void open_scope(struct check *check, uint8_t opcode, struct wasm_signature signature)
{
    __auto_type scopes = &check->memory->scopes;
    if (scopes->count > WASM_MAX_NESTING)
        wasm_exceed(check->failure, here(check), "nested blocks", WASM_MAX_NESTING);
    wasm_require(check->failure,
                 vector_push(scopes, (struct wasm_scope){signature, check->height, opcode,
                                                         .is_unreachable = false}));
    check->scope = &scopes->items[scopes->count - 1];
    check->body->max_nesting = MAX(check->body->max_nesting, (uint32_t)scopes->count);
    push_all(check, signature.params, signature.param_count);
}

static void check_block(struct check *check)
{
    const struct wasm_instruction *instruction = &check->instruction;
    if (instruction->index != NO_INDEX)
        known(check, "type", instruction->index, check->module->types.count);
    struct wasm_signature signature = wasm_block_signature(check->module, instruction);
    if (instruction->opcode == WASM_IF)
        pop(check, 'i');
    pop_all(check, signature.params, signature.param_count);
    open_scope(check, instruction->opcode, signature);
}

static void check_results(struct check *check)
{
    pop_all(check, check->scope->signature.results, check->scope->signature.result_count);
    if (check->height > check->scope->height)
        mismatch(check, "no more values", wasm_type_name(check->memory->stack[check->height - 1]));
}

static void check_else(struct check *check)
{
    struct wasm_scope *scope = check->scope;
    if (scope->opcode != WASM_IF)
        wasm_reject(check->failure, here(check), "else without if");
    check_results(check);
    scope->opcode = WASM_ELSE;
    scope->is_unreachable = false;
    push_all(check, scope->signature.params, scope->signature.param_count);
}

static void check_end(struct check *check)
{
    if (check->scope->opcode == WASM_IF)
        check_else(check);
    check_results(check);
    push_all(check, check->scope->signature.results, check->scope->signature.result_count);
    if (--check->memory->scopes.count > 0)
        check->scope--;
}

/* The types that a branch takes to a label. */
static uint32_t label_types(const struct check *check, uint32_t depth, const char **types)
{
    const struct wasm_scope *scope =
        check->scope - known(check, "label", depth, check->memory->scopes.count);
    bool is_loop = scope->opcode == WASM_LOOP;
    *types = is_loop ? scope->signature.params : scope->signature.results;
    return is_loop ? scope->signature.param_count : scope->signature.result_count;
}

static void stop(struct check *check)
{
    check->height = check->scope->height;
    check->scope->is_unreachable = true;
}

static void check_branch(struct check *check, uint32_t depth, bool is_conditional)
{
    const char *types;
    uint32_t count = label_types(check, depth, &types);
    if (is_conditional)
        pop(check, 'i');
    pop_all(check, types, count);
    if (is_conditional)
        push_all(check, types, count);
    else
        stop(check);
}

static void check_table_branch(struct check *check)
{
    struct wasm_decoder targets = wasm_targets(&check->cursor, &check->instruction);
    pop(check, 'i');
    uint32_t height = check->height;
    for (uint32_t i = 0, arity = 0; i <= check->instruction.index; i++) {
        const char *types;
        uint32_t depth = wasm_read_u32(&targets);
        uint32_t count = label_types(check, depth, &types);
        if (i > 0 && count != arity)
            mismatch(check, "labels of one arity", "others");
        arity = count;
        struct wasm_scope *scope = check->scope - depth;
        if (scope->checked_at <= check->instruction.position)
            pop_all(check, types, count);
        scope->checked_at = check->instruction.position + 1;
        check->height = height;
    }
    stop(check);
}

static char table_type(const struct check *check, uint32_t index)
{
    const struct wasm_module *module = check->module;
    return module->tables.items[known(check, "table", index, module->tables.count)].type;
}

static void check_same(const struct check *check, char wanted, char found)
{
    if (wanted != found)
        mismatch(check, wasm_type_name(wanted), wasm_type_name(found));
}

static void check_call(struct check *check)
{
    const struct wasm_module *module = check->module;
    uint32_t index = check->instruction.index;
    const struct wasm_signature *signature;
    if (check->instruction.opcode == WASM_CALL) {
        signature =
            wasm_signature_of(module, known(check, "function", index, module->functions.count));
    } else {
        signature = &module->types.items[known(check, "type", index, module->types.count)];
        check_same(check, 'r', table_type(check, check->instruction.second));
        pop(check, 'i');
    }
    pop_all(check, signature->params, signature->param_count);
    push_all(check, signature->results, signature->result_count);
}

static void check_select(struct check *check)
{
    char type = check->instruction.type;
    pop(check, 'i');
    char second = pop(check, (char)(type ?: ANY));
    char first = pop(check, (char)(type ?: second));
    char found = (char)(first == ANY ? second : first);
    if (!type && wasm_is_reference(found))
        mismatch(check, "a number", wasm_type_name(found));
    push(check, (char)(type ?: found));
}

static void check_variable(struct check *check)
{
    uint8_t opcode = check->instruction.opcode;
    uint32_t index = check->instruction.index;
    char type;
    if (opcode < WASM_GLOBAL_GET) {
        type = check->memory->locals[known(check, "local", index, check->body->local_count)];
    } else {
        const struct wasm_module *module = check->module;
        type = module->globals.items[known(check, "global", index, module->globals.count)].type;
        if (opcode == WASM_GLOBAL_SET && !module->globals.items[index].is_mutable)
            wasm_reject(check->failure, here(check), "global is immutable");
    }
    if (opcode != WASM_LOCAL_GET && opcode != WASM_GLOBAL_GET)
        pop(check, type);
    if (opcode != WASM_LOCAL_SET && opcode != WASM_GLOBAL_SET)
        push(check, type);
}

static void check_access(const struct check *check, unsigned width)
{
    enum { WITH_MEMORY_INDEX = 64 };
    uint32_t alignment = check->instruction.index;
    known(check, "memory", 0, check->module->has_memory);
    if (alignment / WITH_MEMORY_INDEX == 1)
        wasm_lack(check->failure, here(check), "multiple memories");
    if (alignment > (unsigned)__builtin_ctz(width))
        wasm_reject(check->failure, here(check), "alignment must not be larger than natural");
}

/* Returns the type of the table's elements, if there is a table. */
static char check_helped(const struct check *check)
{
    const struct wasm_module *module = check->module;
    uint32_t index = check->instruction.index;
    switch (check->instruction.opcode) {
    case WASM_MEMORY_INIT:
        known(check, "memory", 0, module->has_memory);
        __attribute__((fallthrough));
    case WASM_DATA_DROP:
        if (module->data_count == NO_INDEX)
            wasm_reject(check->failure, here(check), "data count section required");
        known(check, "data segment", index, module->data_count);
        return 0;
    case WASM_MEMORY_SIZE:
    case WASM_MEMORY_GROW:
    case WASM_MEMORY_COPY:
    case WASM_MEMORY_FILL:
        known(check, "memory", 0, module->has_memory);
        return 0;
    case WASM_ELEM_DROP:
        known(check, "elem segment", index, module->elements.count);
        return 0;
    case WASM_TABLE_INIT: {
        char type = table_type(check, check->instruction.second);
        known(check, "elem segment", index, module->elements.count);
        check_same(check, type, module->elements.items[index].type);
        return 0;
    }
    case WASM_TABLE_COPY:
        check_same(check, table_type(check, index), table_type(check, check->instruction.second));
        return 0;
    default:
        return table_type(check, index);
    }
}

/* An instruction whose types the table of opcodes gives. */
static ALWAYS_INLINE void check_plain(struct check *check)
{
    const struct wasm_operation *operation = &wasm_operations[check->instruction.opcode];
    char element = 0;
    if (operation->width)
        check_access(check, operation->width);
    else if (operation->group == WASM_IS_HELPED)
        element = check_helped(check);
    for (unsigned i = operation->operand_count; i-- > 0;)
        pop(check, (char)(operation->operands[i] == 'T' ? element : operation->operands[i]));
    if (*operation->result)
        push(check, (char)(*operation->result == 'T' ? element : *operation->result));
}

static void check_reference(struct check *check)
{
    const struct wasm_module *module = check->module;
    if (check->instruction.opcode == WASM_REF_IS_NULL) {
        char type = pop(check, ANY);
        if (type != ANY && !wasm_is_reference(type))
            mismatch(check, "a reference", wasm_type_name(type));
        push(check, 'i');
        return;
    }
    uint32_t index = known(check, "function", check->instruction.index, module->functions.count);
    if (!module->functions.items[index].is_referenced)
        wasm_reject(check->failure, here(check), "undeclared function reference");
    push(check, 'r');
}

static ALWAYS_INLINE void check_instruction(struct check *check)
{
    const struct wasm_instruction *instruction = &check->instruction;
    switch (instruction->opcode) {
    case WASM_UNREACHABLE:
        return stop(check);
    case WASM_BLOCK ... WASM_IF:
        return check_block(check);
    case WASM_ELSE:
        return check_else(check);
    case WASM_END:
        return check_end(check);
    case WASM_BR:
    case WASM_BR_IF:
        return check_branch(check, instruction->index, instruction->opcode == WASM_BR_IF);
    case WASM_BR_TABLE:
        return check_table_branch(check);
    case WASM_RETURN:
        return check_branch(check, (uint32_t)check->memory->scopes.count - 1, false);
    case WASM_CALL:
    case WASM_CALL_INDIRECT:
        return check_call(check);
    case WASM_DROP:
        return (void)pop(check, ANY);
    case WASM_SELECT:
    case WASM_SELECT_TYPED:
        return check_select(check);
    case WASM_LOCAL_GET ... WASM_GLOBAL_SET:
        return check_variable(check);
    case WASM_REF_NULL:
        return push(check, instruction->type);
    case WASM_REF_IS_NULL:
    case WASM_REF_FUNC:
        return check_reference(check);
    default:
        return check_plain(check);
    }
}

static void check_function(struct check *check, uint32_t function)
{
    struct wasm_signature signature = *wasm_signature_of(check->module, function);
    signature.param_count = 0;
    check->body->local_count = wasm_cursor_init(&check->cursor, check->module, function,
                                                check->failure, check->memory->locals);
    open_scope(check, WASM_BLOCK, signature);
    while (check->memory->scopes.count > 0) {
        wasm_read_instruction(&check->cursor, &check->instruction);
        check_instruction(check);
        check->body->instruction_count++;
    }
    if (!wasm_cursor_is_at_end(&check->cursor))
        wasm_reject(check->failure, check->cursor.decoder.at, "bytes follow the function's end");
    check->body->counter_count = check->cursor.counter;
}

void wasm_validate(struct wasm_validator *validator, struct wasm_module *module,
                   struct wasm_failure *failure)
{
    validator->locals = malloc(WASM_MAX_LOCALS);
    validator->stack = malloc(WASM_MAX_HEIGHT);
    wasm_require(failure, validator->locals && validator->stack);
    for (uint32_t i = module->imported[FW_WASM_FUNCTION]; i < module->functions.count; i++) {
        struct check check = {validator, module, failure, .body = &module->functions.items[i]};
        failure->function = i;
        check_function(&check, i);
    }
    failure->function = NO_INDEX;
}

void wasm_validator_deinit(struct wasm_validator *validator)
{
    free(validator->locals);
    free(validator->stack);
    vector_deinit(&validator->scopes);
}
