/* What the parts of the builder share. It runs the bytecode once, with nodes for values. */
#ifndef WASM_BUILD_BUILDER_H
#define WASM_BUILD_BUILDER_H

#include "wasm/build/build.h"
#include "wasm/build/listing.h"
#include "wasm/runtime/instance.h"

/* A place where paths meet. */
struct merge {
    struct ir_block *block; /* NULL until one leads there */
    const uint64_t *live;
    uint32_t arity;
    ir_ref *values;  /* the live locals, and then what the paths take from the stack */
    bool is_entered; /* it is a loop's header, and its phis are fixed */
};

struct label {
    struct merge target;
    struct merge other; /* the start of an else; or, for a loop that is built twice, its end */
    uint32_t start;     /* the index of its instruction */
    uint32_t height;
    uint32_t loop_depth;
    struct ir_block *case_block; /* while a br_table is built */
    uint32_t case_number;
};

/* The function, or one that is being inlined. */
struct frame {
    struct frame *caller;
    const struct listing *listing;
    uint32_t site, depth;
    float weight;   /* how often it is entered for each time that the whole function is */
    uint32_t index; /* of the instruction */
    ir_ref *locals, *stack;
    uint32_t height;
    struct label *labels, *label;
};

struct builder {
    struct ir_graph *graph;
    struct ir_work *work;
    const struct build_request *request;
    const struct wasm_module *module;
    struct build_record *record;
    IR_VECTOR(struct listing *) listings;
    struct frame *frame;
    struct ir_block *block; /* NULL in code that cannot be reached */
    ir_source source;
    struct ir_block *loop_entry; /* where code for a loop waits until that is found */
    ir_ref interpreter_locals;
    uint32_t inlining_left; /* in instructions */
};

static inline const struct listed *build_item(const struct frame *frame)
{
    return &frame->listing->items[frame->index];
}

static inline uint8_t build_type(char letter)
{
    return letter == 'i' ? IR_I32 : letter == 'f' ? IR_F32 : letter == 'F' ? IR_F64 : IR_I64;
}

static inline uint8_t build_type_of(const struct builder *builder, ir_ref ref)
{
    return ir_at(builder->graph, ref)->type;
}

static inline void build_push(const struct builder *builder, ir_ref value)
{
    builder->frame->stack[builder->frame->height++] = value;
}

static inline ir_ref build_pop(const struct builder *builder)
{
    return builder->frame->stack[--builder->frame->height];
}

static inline ir_ref build_node(const struct builder *builder, struct ir_node node)
{
    node.source = builder->source;
    return ir_append(builder->graph, builder->block, node);
}

/* BUILD(builder, op, type, detail, operands...) */
#define BUILD(builder, op, type, detail, ...)                                                      \
    build_node(builder, (struct ir_node){(uint8_t)(op), (uint8_t)(type), (uint8_t)(detail),        \
                                         .in = {__VA_ARGS__}})

static inline ir_ref build_get(const struct builder *builder, uint8_t type, enum ir_field field,
                               ir_ref base, size_t offset)
{
    return build_node(
        builder, (struct ir_node){IR_GET, type, (uint8_t)field, .in = {base}, .immediate = offset});
}

static inline void build_put(const struct builder *builder, enum ir_field field, ir_ref base,
                             size_t offset, ir_ref value)
{
    build_node(builder, (struct ir_node){IR_PUT, IR_VOID, (uint8_t)field, .in = {base, value},
                                         .immediate = offset});
}

/* Compares with a constant of the value's type. */
static inline ir_ref build_test(const struct builder *builder, enum ir_condition condition,
                                ir_ref value, uint64_t bits)
{
    return BUILD(builder, IR_CMP, IR_I32, condition, value,
                 ir_constant(builder->graph, build_type_of(builder, value), bits));
}

static inline void build_check(const struct builder *builder, fw_wasm_cause cause, ir_ref condition)
{
    BUILD(builder, IR_CHECK, IR_VOID, cause, condition);
}

/* ---- build.c ---- */

/* Builds a function's body from the current block. Its results are then the frame's stack. */
void build_body(struct builder *builder, struct frame *frame, uint32_t function,
                const ir_ref *arguments);

/* ---- control.c ---- */

void build_control(struct builder *builder);

/* Ends the block with a branch, goes on in its first successor, and returns the second. */
struct ir_block *build_branch(struct builder *builder, ir_ref condition, float chance);

/* Ends the block with a jump, and goes on from a merge. `height` is below its values. */
void build_jump(struct builder *builder, struct merge *merge);
void build_enter(struct builder *builder, const struct merge *merge, uint32_t height);

/* ---- numeric.c ---- */

void build_numeric(const struct builder *builder, uint8_t opcode);

/* ---- calls.c ---- */

void build_call(struct builder *builder);
void build_call_indirect(struct builder *builder);
void build_helper_call(const struct builder *builder);
void build_parameters(const struct builder *builder, const struct wasm_signature *signature,
                      ir_ref *values);
void build_return(struct builder *builder);

/* ---- inlining.c ---- */

/* For the current call, made `count` times. A choice to inline is final. */
bool build_chooses_to_inline(struct builder *builder, uint32_t callee, uint32_t count);

/* The arguments are on the stack, and the results replace them. */
void build_inlined(struct builder *builder, uint32_t callee, uint32_t count);

/* ---- exits.c ---- */

/* Whether the counts are evidence enough that what has never happened here will not. */
bool build_may_speculate(const struct builder *builder, uint32_t count);

/* Ends the block. The interpreter repeats the current instruction, with `top` as its last operand.
 */
void build_exit(struct builder *builder, enum ir_reason reason, ir_ref top);

/* If exits are forced, adds one before the current instruction. */
void build_forced_exit(struct builder *builder, ir_ref top);

#endif
