#include "wasm/opt/rules.h"

/* The node at hand, and its operands. */
struct match {
    struct ir_graph *graph;
    const struct ir_node *node, *a, *b;
    uint8_t type;
    unsigned bits;
    uint64_t all; /* the type's bits */
};

#define UNCHANGED ((struct ir_node){.op = IR_NOP})
#define NODE(op, type, detail, ...)                                                                \
    ((struct ir_node){(uint8_t)(op), (uint8_t)(type), (uint8_t)(detail), .in = {__VA_ARGS__}})

static struct ir_node same_as(const struct match *m, ir_ref ref)
{
    return NODE(IR_COPY, m->type, 0, ref);
}

static struct ir_node constant(const struct match *m, uint64_t bits)
{
    return same_as(m, ir_constant(m->graph, m->type, bits));
}

static struct ir_node with_constant(const struct match *m, enum ir_op op, ir_ref a, uint64_t bits)
{
    uint8_t type = ir_at(m->graph, a)->type;
    return NODE(op, type, 0, a, ir_constant(m->graph, type, bits));
}

static ir_ref add(const struct match *m, struct ir_node node)
{
    node.source = m->node->source;
    return ir_append(m->graph, m->graph->blocks.items[m->node->block], node);
}

static bool is_power_of_two(uint64_t number)
{
    return number != 0 && (number & (number - 1)) == 0;
}

/* ---- Constants ---- */

static bool holds(unsigned condition, const struct ir_node *a, const struct ir_node *b)
{
    bool results[] = {a->immediate == b->immediate, ir_signed(a) < ir_signed(b),
                      ir_signed(a) <= ir_signed(b), a->immediate < b->immediate,
                      a->immediate <= b->immediate};
    return results[condition / 2] != (condition & 1);
}

static uint64_t sign_extended(uint64_t value, unsigned width)
{
    unsigned above = 64 - 8 * ir_bytes_of(width);
    return (uint64_t)((int64_t)(value << above) >> above);
}

/* Floats are left to the machine, whose NaNs these would have to imitate. */
static struct ir_node evaluate(const struct match *m)
{
    uint64_t a = m->a->immediate;
    uint64_t b = m->b->immediate;
    unsigned count = (unsigned)(b % m->bits);
    bool can_divide = b != 0 && ir_signed(m->b) != -1;
    // clang-format off
    switch (m->node->op) {
    case IR_ADD: return constant(m, a + b);
    case IR_SUB: return constant(m, a - b);
    case IR_MUL: return constant(m, a * b);
    case IR_AND: return constant(m, a & b);
    case IR_OR: return constant(m, a | b);
    case IR_XOR: return constant(m, a ^ b);
    case IR_SHL: return constant(m, a << count);
    case IR_SHR: return constant(m, a >> count);
    case IR_SAR: return constant(m, (uint64_t)(ir_signed(m->a) >> count));
    case IR_ROTL: return constant(m, a << count | a >> -count % m->bits);
    case IR_ROTR: return constant(m, a >> count | a << -count % m->bits);
    case IR_UDIV: return can_divide ? constant(m, a / b) : UNCHANGED;
    case IR_UREM: return can_divide ? constant(m, a % b) : UNCHANGED;
    case IR_SDIV: return can_divide ? constant(m, (uint64_t)(ir_signed(m->a) / ir_signed(m->b))) : UNCHANGED;
    case IR_SREM: return can_divide ? constant(m, (uint64_t)(ir_signed(m->a) % ir_signed(m->b))) : UNCHANGED;
    case IR_CMP: return constant(m, holds(m->node->detail, m->a, m->b));
    case IR_SEXT: return constant(m, sign_extended(a, m->node->detail));
    case IR_WRAP: case IR_ZEXT: return constant(m, a);
    default: return UNCHANGED;
    }
    // clang-format on
}

/* ---- Division by a constant, as Granlund and Montgomery give it ---- */

static struct ir_node unsigned_quotient(const struct match *m, ir_ref x, uint64_t divisor)
{
    unsigned shift = 63 - (unsigned)__builtin_clzll(divisor);
    if (is_power_of_two(divisor))
        return with_constant(m, IR_SHR, x, shift);
    unsigned __int128 power = (unsigned __int128)1 << (m->bits + shift);
    uint64_t factor = (uint64_t)(power / divisor) + 1;
    bool is_exact = (unsigned __int128)factor * divisor - power <= 1ULL << shift;
    if (m->type == IR_I64)
        return is_exact
                   ? with_constant(m, IR_SHR, add(m, with_constant(m, IR_MULHI, x, factor)), shift)
                   : UNCHANGED;
    ir_ref wide = add(m, NODE(IR_ZEXT, IR_I64, 0, x));
    struct ir_node quotient =
        is_exact
            ? with_constant(m, IR_SHR, add(m, with_constant(m, IR_MUL, wide, factor)), 32 + shift)
            : with_constant(m, IR_MULHI, wide, UINT64_MAX / divisor + 1);
    return NODE(IR_WRAP, IR_I32, 0, add(m, quotient));
}

static struct ir_node signed_quotient(const struct match *m, ir_ref x, int64_t divisor)
{
    if (divisor < 2 || (m->type == IR_I64 && !is_power_of_two((uint64_t)divisor)))
        return UNCHANGED;
    unsigned shift = 64 - (unsigned)__builtin_clzll((uint64_t)divisor - 1);
    ir_ref sign = add(m, with_constant(m, IR_SAR, x, m->bits - 1));
    if (is_power_of_two((uint64_t)divisor)) {
        ir_ref bias = add(m, with_constant(m, IR_SHR, sign, m->bits - shift));
        return with_constant(m, IR_SAR, add(m, NODE(IR_ADD, m->type, 0, x, bias)), shift);
    }
    uint64_t factor = (1ULL << (31 + shift)) / (uint64_t)divisor + 1;
    ir_ref product =
        add(m, with_constant(m, IR_MUL, add(m, NODE(IR_SEXT, IR_I64, IR_S32, x)), factor));
    ir_ref floor = add(m, with_constant(m, IR_SAR, product, 31 + shift));
    return NODE(IR_SUB, IR_I32, 0, add(m, NODE(IR_WRAP, IR_I32, 0, floor)), sign);
}

static struct ir_node divide(const struct match *m, ir_ref x, uint64_t divisor)
{
    uint8_t op = m->node->op;
    if (divisor == 0)
        return UNCHANGED;
    if (op == IR_UREM && is_power_of_two(divisor))
        return with_constant(m, IR_AND, x, divisor - 1);
    struct ir_node quotient = op == IR_UDIV || op == IR_UREM
                                  ? unsigned_quotient(m, x, divisor)
                                  : signed_quotient(m, x, ir_signed(m->b));
    if (quotient.op == IR_NOP || op == IR_UDIV || op == IR_SDIV)
        return quotient;
    return NODE(IR_SUB, m->type, 0, x, add(m, with_constant(m, IR_MUL, add(m, quotient), divisor)));
}

/* ---- An operation with a constant ---- */

static struct ir_node compare_with_constant(const struct match *m, ir_ref x, uint64_t k)
{
    uint8_t condition = m->node->detail;
    if (condition > IR_NE)
        return UNCHANGED;
    if (k == 0 && m->a->op == IR_CMP)
        return NODE(IR_CMP, IR_I32, m->a->detail ^ (condition == IR_EQ), m->a->in[0], m->a->in[1]);
    if (m->a->op == IR_ZEXT && k <= UINT32_MAX)
        return NODE(IR_CMP, IR_I32, condition, m->a->in[0], ir_constant(m->graph, IR_I32, k));
    if (k == 0 && m->a->op == IR_XOR)
        return NODE(IR_CMP, IR_I32, condition, m->a->in[0], m->a->in[1]);
    return k > 1 && k > ir_upper_bound(m->graph, x) ? constant(m, condition == IR_NE) : UNCHANGED;
}

static struct ir_node combine_with_constant(const struct match *m, ir_ref x, uint64_t k)
{
    enum { ZERO_IS_NEUTRAL = 1 << IR_ADD | 1 << IR_OR | 1 << IR_XOR };
    uint8_t op = m->node->op;
    const struct ir_node *inner = m->a->op == op ? ir_at(m->graph, m->a->in[1]) : NULL;
    if (op >= IR_SHL && op <= IR_ROTR)
        return k % m->bits == 0 ? same_as(m, x) : UNCHANGED;
    if (op == IR_CMP)
        return compare_with_constant(m, x, k);
    if (k == 0 && op <= IR_XOR && ZERO_IS_NEUTRAL >> op & 1)
        return same_as(m, x);
    switch (op) {
    case IR_SUB:
        return with_constant(m, IR_ADD, x, -k);
    case IR_ADD:
        return inner && inner->op == IR_CONST
                   ? with_constant(m, IR_ADD, m->a->in[0], k + inner->immediate)
                   : UNCHANGED;
    case IR_MUL:
        return is_power_of_two(k) ? with_constant(m, IR_SHL, x, (uint64_t)__builtin_ctzll(k))
               : k == 0           ? constant(m, 0)
                                  : UNCHANGED;
    case IR_AND:
        if (k == m->all || (is_power_of_two(k + 1) && ir_upper_bound(m->graph, x) <= k))
            return same_as(m, x);
        return k == 0 ? constant(m, 0) : UNCHANGED;
    case IR_XOR:
        return k == 1 && m->a->op == IR_CMP
                   ? NODE(IR_CMP, IR_I32, m->a->detail ^ 1, m->a->in[0], m->a->in[1])
                   : UNCHANGED;
    case IR_SDIV ... IR_UREM:
        return divide(m, x, k);
    default:
        return UNCHANGED;
    }
}

/* ---- Others ---- */

static struct ir_node rewrite_binary(const struct match *m)
{
    const struct ir_node *node = m->node;
    ir_ref x = node->in[0];
    ir_ref y = node->in[1];
    if (m->b->op == IR_CONST)
        return m->a->op == IR_CONST ? evaluate(m) : combine_with_constant(m, x, m->b->immediate);
    if (m->a->op == IR_CONST && ir_traits(node) & IR_COMMUTES)
        return NODE(node->op, m->type, 0, y, x);
    if (m->a->op == IR_CONST && node->op == IR_CMP)
        return NODE(IR_CMP, IR_I32, ir_mirror(node->detail), y, x);
    if (x == y && (node->op == IR_SUB || node->op == IR_XOR))
        return constant(m, 0);
    if (x == y && (node->op == IR_AND || node->op == IR_OR))
        return same_as(m, x);
    if (node->op >= IR_SHL && node->op <= IR_ROTR && m->b->op == IR_AND) {
        const struct ir_node *mask = ir_at(m->graph, m->b->in[1]);
        if (mask->op == IR_CONST && mask->immediate % m->bits == m->bits - 1)
            return NODE(node->op, m->type, 0, x, m->b->in[0]);
    }
    return UNCHANGED;
}

/* Go computes addresses in 64 bits, from 32, and wraps them. */
static struct ir_node rewrite_wrap(const struct match *m)
{
    if (m->a->op == IR_ZEXT)
        return same_as(m, m->a->in[0]);
    if (m->a->op != IR_ADD || !ir_is_constant(m->graph, m->a->in[1]))
        return UNCHANGED;
    const struct ir_node *base = ir_at(m->graph, m->a->in[0]);
    return base->op == IR_ZEXT
               ? with_constant(m, IR_ADD, base->in[0], ir_at(m->graph, m->a->in[1])->immediate)
               : UNCHANGED;
}

/* So that accesses at constant addresses have one base. */
static struct ir_node rewrite_access(const struct match *m)
{
    struct ir_node node = *m->node;
    if (m->a->op != IR_CONST || m->a->immediate == 0 ||
        node.immediate + m->a->immediate > INT32_MAX)
        return UNCHANGED;
    node.immediate += m->a->immediate;
    node.in[0] = ir_constant(m->graph, IR_I32, 0);
    return node;
}

struct ir_node opt_rewrite(struct ir_graph *graph, const struct ir_node *node)
{
    unsigned count = ir_ops[node->op].count;
    if (count == 0 || count == IR_ANY_COUNT)
        return UNCHANGED;
    unsigned bits = 8 * ir_size_of(node->type);
    struct match m = {graph,      node, ir_at(graph, node->in[0]), ir_at(graph, node->in[1]),
                      node->type, bits, UINT64_MAX >> (64 - bits)};
    bool is_known = m.a->op == IR_CONST;
    switch (node->op) {
    case IR_LOAD:
    case IR_STORE:
        return rewrite_access(&m);
    case IR_SELECT:
        return is_known || node->in[1] == node->in[2]
                   ? same_as(&m, node->in[m.a->immediate ? 1 : 2])
                   : UNCHANGED;
    case IR_BITCAST:
        return is_known                ? constant(&m, m.a->immediate)
               : m.a->op == IR_BITCAST ? same_as(&m, m.a->in[0])
                                       : UNCHANGED;
    }
    if (!(ir_traits(node) & (IR_IS_PURE | IR_IS_GUARDED)) || ir_is_float(m.a->type) ||
        ir_is_float(node->type))
        return UNCHANGED;
    if (count == 2)
        return rewrite_binary(&m);
    return is_known ? evaluate(&m) : node->op == IR_WRAP ? rewrite_wrap(&m) : UNCHANGED;
}
