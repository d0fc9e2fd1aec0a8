#include "ir_parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "wasm/ir/verify.h"

enum { MAX_NUMBER = 1 << 20 };

struct parser {
    struct ir_graph *graph;
    const char *at;
    unsigned line;
    struct ir_block *block;
};

static _Noreturn void expected(const struct parser *parser, const char *what)
{
    fw_replay_fail("line %u: expected %s", parser->line, what);
}

static char peek(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t\r,");
    if (*parser->at == ';')
        parser->at += strcspn(parser->at, "\n");
    return *parser->at;
}

static bool accept(struct parser *parser, const char *word)
{
    size_t length = strlen(word);
    peek(parser);
    if (strncasecmp(parser->at, word, length) != 0 ||
        (isalnum((unsigned char)*word) &&
         (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_')))
        return false;
    parser->at += length;
    return true;
}

static void expect(struct parser *parser, const char *word)
{
    if (!accept(parser, word))
        expected(parser, word);
}

static bool is_at_number(struct parser *parser)
{
    bool is_negative = peek(parser) == '-';
    return isdigit((unsigned char)parser->at[is_negative]);
}

static uint64_t read_number(struct parser *parser)
{
    if (!is_at_number(parser))
        expected(parser, "a number");
    return strtoull(parser->at, (char **)&parser->at, 0);
}

static bool is_at_name(struct parser *parser, char letter)
{
    return tolower((unsigned char)peek(parser)) == letter && isdigit((unsigned char)parser->at[1]);
}

static uint32_t read_name(struct parser *parser)
{
    uint64_t number = strtoull(parser->at + 1, (char **)&parser->at, 10);
    if (number >= MAX_NUMBER)
        expected(parser, "a smaller number");
    return (uint32_t)number;
}

static struct ir_block *read_block(struct parser *parser)
{
    uint32_t id = read_name(parser);
    while (parser->graph->blocks.count <= id)
        ir_add_block(parser->graph);
    return parser->graph->blocks.items[id];
}

static uint8_t read_choice(struct parser *parser, const char *const *names, size_t count,
                           const char *what)
{
    for (uint8_t i = 0; i < count && names[i]; i++) {
        if (*names[i] && accept(parser, names[i]))
            return i;
    }
    expected(parser, what);
}

static uint8_t read_type(struct parser *parser)
{
    return read_choice(parser, ir_type_names, IR_TYPE_COUNT, "a type");
}

/* 0 if there is none. */
static ir_ref read_operand(struct parser *parser)
{
    if (accept(parser, "instance"))
        return IR_THE_INSTANCE;
    if (is_at_name(parser, 'v'))
        return read_name(parser);
    if (!is_at_number(parser))
        return 0;
    uint64_t bits = read_number(parser);
    return ir_constant(parser->graph, accept(parser, ":") ? read_type(parser) : IR_I32, bits);
}

static const struct ir_cases *read_cases(struct parser *parser)
{
    size_t most = strcspn(parser->at, "\n");
    struct ir_cases *cases = ir_allocate(parser->graph->work, sizeof *cases + most * 4);
    do
        cases->successors[cases->count++] = (uint32_t)read_number(parser);
    while (is_at_number(parser));
    return cases;
}

static void read_operands(struct parser *parser, ir_ref ref)
{
    struct ir_node *node = ir_at(parser->graph, ref);
    const struct ir_op_info *info = &ir_ops[node->op];
    if (info->detail != IR_BY_NOTHING)
        node->detail = read_choice(parser, ir_detail_names[info->detail], UINT8_MAX, "a detail");
    for (ir_ref input; info->count == IR_ANY_COUNT && (input = read_operand(parser));)
        ir_add_input(parser->graph, ref, input);
    for (unsigned i = 0; info->count != IR_ANY_COUNT && i < info->count; i++) {
        if (!(node->in[i] = read_operand(parser)))
            expected(parser, "an operand");
    }
    if (!(info->traits & IR_HAS_IMMEDIATE) && node->op != IR_SWITCH)
        return;
    expect(parser, "[");
    if (node->op == IR_SWITCH)
        node->cases = read_cases(parser);
    else
        node->immediate = (uint32_t)read_number(parser);
    expect(parser, "]");
}

static void read_node(struct parser *parser)
{
    struct ir_graph *graph = parser->graph;
    struct ir_block *block = parser->block;
    bool is_named = is_at_name(parser, 'v');
    ir_ref ref = is_named ? read_name(parser) : ir_add_node(graph, (struct ir_node){0});
    if (!block || block->end)
        expected(parser, "a block");
    if (ref <= IR_THE_INSTANCE || ir_at(graph, ref)->op != IR_NOP)
        expected(parser, "a new name, from v2 on");
    if (is_named)
        expect(parser, "=");
    uint8_t op = IR_PARAM;
    while (!accept(parser, ir_ops[op].name)) {
        if (++op == IR_OP_COUNT)
            expected(parser, "an operation");
    }
    *ir_at(graph, ref) =
        (struct ir_node){op, accept(parser, ".") ? read_type(parser) : IR_VOID, .block = block->id};
    read_operands(parser, ref);
    if (!(ir_ops[op].traits & IR_ENDS_BLOCK)) {
        ir_push(graph->work, op == IR_PHI ? &block->phis : &block->nodes, ref);
        return;
    }
    block->end = ref;
    for (accept(parser, "->"); is_at_name(parser, 'b');) {
        struct ir_block *to = read_block(parser);
        ir_push(graph->work, &block->successors, to);
        float chance = is_at_number(parser) ? strtof(parser->at, (char **)&parser->at) : 0.5F;
        to->chance = MIN(MAX(chance, 0), 1);
    }
}

static void read_line(struct parser *parser)
{
    if (accept(parser, "memory")) {
        parser->graph->memory_size = read_number(parser);
    } else if (is_at_name(parser, 'b')) {
        parser->block = read_block(parser);
        expect(parser, ":");
        for (accept(parser, "<-"); is_at_name(parser, 'b');)
            ir_push(parser->graph->work, &parser->block->predecessors, read_block(parser));
    } else if (peek(parser) != '\n' && peek(parser) != 0) {
        read_node(parser);
    }
    if (peek(parser) != 0 && !accept(parser, "\n"))
        expected(parser, "the end of the line");
}

/* Each value keeps its number, so those come before all others. */
static void reserve_names(struct parser parser)
{
    for (; *parser.at; parser.at += *parser.at != 0) {
        parser.line += peek(&parser) == '\n';
        while (is_at_name(&parser, 'v')) {
            for (uint32_t name = read_name(&parser); parser.graph->node_count <= name;)
                ir_add_node(parser.graph, (struct ir_node){0});
            parser.line += peek(&parser) == '\n';
        }
    }
}

static uint32_t occurrences(ir_blocks blocks, const struct ir_block *block)
{
    uint32_t count = 0;
    IR_EACH (each, blocks)
        count += each == block;
    return count;
}

/* What the analysis takes for granted. */
static void check_block(const struct ir_graph *graph, const struct ir_block *block)
{
    bool is_sound = block->end || (block->id > 0 && block->predecessors.count == 0);
    is_sound &= ir_at(graph, block->end)->op != IR_JUMP || block->successors.count == 1;
    is_sound &= block->id > 0 || block->predecessors.count == 0;
    IR_EACH (to, block->successors)
        is_sound &= occurrences(to->predecessors, block) == 1;
    IR_EACH (from, block->predecessors)
        is_sound &= occurrences(from->successors, block) == 1;
    IR_EACH (phi, block->phis)
        is_sound &=
            block->predecessors.count > 1 && ir_at(graph, phi)->in[0] == block->predecessors.count;
    if (!is_sound)
        fw_replay_fail("b%u lacks an end, or its edges and phis do not agree", block->id);
}

void ir_parse(struct ir_graph *graph, const char *text)
{
    struct parser parser = {graph, text, .line = 1};
    reserve_names(parser);
    ir_add_block(graph);
    for (; *parser.at; parser.line++)
        read_line(&parser);
    IR_EACH (block, graph->blocks)
        check_block(graph, block);
    ir_tidy(graph);
    ir_verify(graph);
}
