/* Blocks, branches and phis.
 *
 * Code that is entered at a loop would make the loops around that one irreducible. So what is left
 * of each is built first, and a branch to its start goes forward, to a whole second copy. */
#include "wasm/build/builder.h"

#define LOOP_CHANCE 0.9F

static ir_ref add_phi(const struct builder *builder, struct ir_block *block, ir_ref first,
                      uint32_t local)
{
    uint64_t variable = (uint64_t)builder->frame->site << 32 | local;
    ir_ref phi = ir_append(builder->graph, block,
                           (struct ir_node){IR_PHI, build_type_of(builder, first),
                                            .source = builder->source, .immediate = variable});
    for (uint32_t i = 0; i < block->predecessors.count; i++)
        ir_add_input(builder->graph, phi, first);
    return phi;
}

static void merge_value(const struct builder *builder, const struct merge *merge, ir_ref *merged,
                        ir_ref value, uint32_t local)
{
    const struct ir_node *node = ir_at(builder->graph, *merged);
    if (node->op != IR_PHI || node->block != merge->block->id) {
        if (!*merged)
            *merged = value;
        if (*merged == value || merge->is_entered)
            return;
        *merged = add_phi(builder, merge->block, *merged, local);
    }
    ir_add_input(builder->graph, *merged, value);
}

void build_jump(struct builder *builder, struct merge *merge)
{
    const struct frame *frame = builder->frame;
    const struct listing *listing = frame->listing;
    if (!builder->block)
        return;
    if (!merge->block) {
        uint32_t count = merge->arity;
        for (uint32_t i = 0; i < listing->words; i++)
            count += (uint32_t)__builtin_popcountll(merge->live[i]);
        merge->block = ir_add_block(builder->graph);
        merge->values = IR_ARRAY(builder->work, ir_ref, count);
    }
    ir_ref *merged = merge->values;
    LISTING_EACH (local, listing, merge->live)
        merge_value(builder, merge, merged++, frame->locals[local], local);
    for (uint32_t i = 0; i < merge->arity; i++)
        merge_value(builder, merge, merged++, frame->stack[frame->height - merge->arity + i],
                    listing->body->local_count + i);
    ir_spend(builder->work, (uint64_t)(merged - merge->values) + listing->words);
    BUILD(builder, IR_JUMP, IR_VOID, 0, 0);
    ir_add_edge(builder->graph, builder->block, merge->block);
    builder->block = NULL;
}

void build_enter(struct builder *builder, const struct merge *merge, uint32_t height)
{
    struct frame *frame = builder->frame;
    builder->block = merge->block;
    if (!merge->block)
        return;
    const ir_ref *merged = merge->values;
    LISTING_EACH (local, frame->listing, merge->live)
        frame->locals[local] = *merged++;
    frame->height = height;
    for (uint32_t i = 0; i < merge->arity; i++)
        build_push(builder, *merged++);
}

/* Joins the current path, if there is another. */
static void arrive(struct builder *builder, struct merge *merge, uint32_t height)
{
    if (!merge->block)
        return;
    build_jump(builder, merge);
    build_enter(builder, merge, height);
}

static struct ir_block *add_successor(const struct builder *builder, struct ir_block *from,
                                      float chance)
{
    struct ir_block *block = ir_add_block(builder->graph);
    block->chance = chance;
    ir_add_edge(builder->graph, from, block);
    return block;
}

struct ir_block *build_branch(struct builder *builder, ir_ref condition, float chance)
{
    struct ir_block *from = builder->block;
    BUILD(builder, IR_BRANCH, IR_VOID, 0, condition);
    builder->block = add_successor(builder, from, chance);
    return add_successor(builder, from, 1 - chance);
}

/* ---- Loops ---- */

static void open_loop(struct builder *builder, struct label *label)
{
    const struct listing *listing = builder->frame->listing;
    struct merge *header = &label->target;
    *header = (struct merge){.live = header->live, .arity = header->arity};
    build_jump(builder, header);
    header->is_entered = true;
    ir_ref *merged = header->values;
    LISTING_EACH (local, listing, header->live) {
        if (listing_has(listing->items[label->start].assigned, local))
            *merged = add_phi(builder, header->block, *merged, local);
        merged++;
    }
    for (uint32_t i = 0; i < header->arity; i++)
        merged[i] = add_phi(builder, header->block, merged[i], listing->body->local_count + i);
    build_enter(builder, header, label->height);
}

static void come_from_interpreter(struct builder *builder, const struct merge *header)
{
    const struct frame *frame = builder->frame;
    builder->block = builder->loop_entry;
    builder->loop_entry = NULL;
    LISTING_EACH (local, frame->listing, header->live)
        frame->locals[local] =
            build_get(builder, build_type(frame->listing->types[local]), IR_FIXED,
                      builder->interpreter_locals, local * sizeof(uint64_t));
}

static void close_loop(struct builder *builder, struct label *label)
{
    if (label->target.block && !label->target.is_entered) {
        build_jump(builder, &label->other);
        build_enter(builder, &label->target, label->height);
        open_loop(builder, label);
        builder->frame->index = label->start;
        ir_spend(builder->work, build_item(builder->frame)->partner - label->start);
        return;
    }
    arrive(builder, &label->other, label->height);
    builder->frame->label--;
}

/* ---- Branches ---- */

/* Goes on where the current if or br_if finds its condition true, and returns the block for the
 * other case. Either is NULL if it is cut. `guess` is the chance of truth where nothing has run. */
static struct ir_block *decide(struct builder *builder, float guess)
{
    const uint32_t *all = builder->frame->listing->counts;
    const uint32_t *counts = all ? all + build_item(builder->frame)->instruction.counter : NULL;
    ir_ref condition = build_pop(builder);
    build_forced_exit(builder, condition);
    if (!counts || (counts[0] == 0 && counts[1] == 0))
        return build_branch(builder, condition, guess);
    float chance = ((float)counts[1] + 0.25F) / ((float)counts[0] + (float)counts[1] + 0.5F);
    struct ir_block *sides[2] = {build_branch(builder, condition, MIN(chance, 0.999999F))};
    sides[1] = builder->block;
    for (unsigned side = 0; side < 2; side++) {
        if (counts[side] > 0 || !build_may_speculate(builder, counts[!side]) ||
            !IR_STEP_OF(builder->work, IR_PASS_SPECULATE, "the condition v%u is never %s",
                        condition, side ? "true" : "false"))
            continue;
        builder->block = sides[side];
        build_exit(builder, IR_REASON_COLD, ir_constant(builder->graph, IR_I32, side));
        sides[side] = NULL;
    }
    builder->block = sides[1];
    return sides[0];
}

static void build_br_if(struct builder *builder, struct label *label)
{
    const struct frame *frame = builder->frame;
    bool is_loop = label->start != NO_INDEX && frame->listing->items[label->start].assigned;
    bool leaves_loop = label->loop_depth < frame->label->loop_depth;
    struct ir_block *onward = decide(builder, leaves_loop ? 1 - LOOP_CHANCE
                                              : is_loop   ? LOOP_CHANCE
                                                          : 0.5F);
    build_jump(builder, &label->target);
    builder->block = onward;
}

static void build_cases(struct builder *builder, const struct wasm_instruction *instruction,
                        ir_ref index, const uint32_t *counts, float total)
{
    struct frame *frame = builder->frame;
    struct ir_block *from = builder->block;
    struct ir_cases *cases =
        ir_allocate(builder->work, sizeof *cases + instruction->index * sizeof(uint32_t));
    build_node(builder, (struct ir_node){IR_SWITCH, .in = {index}, .cases = cases});
    struct wasm_decoder targets = wasm_targets(&frame->listing->cursor, instruction);
    for (; cases->count < instruction->index; cases->count++) {
        struct label *label = frame->label - wasm_read_u32(&targets);
        if (!label->case_block || label->case_block->predecessors.items[0] != from) {
            label->case_number = from->successors.count;
            builder->block = label->case_block = add_successor(builder, from, 0);
            build_jump(builder, &label->target);
        }
        label->case_block->chance +=
            ((counts ? (float)counts[cases->count] : 0) + 1 / (float)instruction->index) / total;
        cases->successors[cases->count] = label->case_number;
    }
}

static void build_br_table(struct builder *builder, const struct wasm_instruction *instruction)
{
    const struct frame *frame = builder->frame;
    const uint32_t *all = frame->listing->counts;
    const uint32_t *counts = all ? all + instruction->counter : NULL;
    struct wasm_decoder targets = wasm_targets(&frame->listing->cursor, instruction);
    float inside = 1;
    for (uint32_t i = 0; i < instruction->index; i++) {
        wasm_read_u32(&targets);
        inside += counts ? (float)counts[i] : 0;
    }
    float outside = (counts ? (float)counts[instruction->index] : 0) + 0.25F;
    ir_ref index = build_pop(builder);
    if (instruction->index > 0) {
        struct ir_block *other =
            build_branch(builder, build_test(builder, IR_BELOW, index, instruction->index),
                         MIN(inside / (inside + outside), 0.999999F));
        build_cases(builder, instruction, index, counts, inside);
        builder->block = other;
    }
    build_jump(builder, &(frame->label - wasm_read_u32(&targets))->target);
}

/* ---- Blocks ---- */

static void open_label(struct builder *builder, const struct listed *item)
{
    struct frame *frame = builder->frame;
    struct wasm_signature signature = wasm_block_signature(builder->module, &item->instruction);
    uint8_t opcode = item->instruction.opcode;
    const struct listed *end = &frame->listing->items[item->partner];
    const struct listed *last = &frame->listing->items[end->partner];
    struct label *label = ++frame->label;
    *label = (struct label){{.live = end->live, .arity = signature.result_count},
                            .start = frame->index,
                            .loop_depth = label[-1].loop_depth + (opcode == WASM_LOOP)};
    if (opcode == WASM_LOOP) {
        label->other = label->target;
        label->target = (struct merge){.live = item->live, .arity = signature.param_count};
        if (builder->loop_entry && item->instruction.position == builder->request->loop &&
            signature.param_count == 0)
            come_from_interpreter(builder, &label->target);
    }
    if (!builder->block)
        return;
    if (opcode == WASM_IF) {
        struct ir_block *otherwise = decide(builder, 0.5F);
        struct ir_block *then = builder->block;
        label->other = (struct merge){.live = last->live, .arity = signature.param_count};
        builder->block = otherwise;
        build_jump(builder, last == item ? &label->target : &label->other);
        builder->block = then;
    }
    label->height = frame->height - signature.param_count;
    if (opcode == WASM_LOOP)
        open_loop(builder, label);
}

static void close_label(struct builder *builder)
{
    struct frame *frame = builder->frame;
    struct label *label = frame->label;
    if (label->start != NO_INDEX && frame->listing->items[label->start].assigned)
        return close_loop(builder, label);
    arrive(builder, &label->target, label->height);
    frame->label -= label != frame->labels;
}

void build_control(struct builder *builder)
{
    struct frame *frame = builder->frame;
    const struct listed *item = build_item(frame);
    const struct wasm_instruction *instruction = &item->instruction;
    if (instruction->opcode >= WASM_BLOCK && instruction->opcode <= WASM_IF)
        return open_label(builder, item);
    if (instruction->opcode == WASM_END)
        return close_label(builder);
    if (instruction->opcode == WASM_ELSE) {
        build_jump(builder, &frame->label->target);
        return build_enter(builder, &frame->label->other, frame->label->height);
    }
    if (!builder->block)
        return;
    switch (instruction->opcode) {
    case WASM_UNREACHABLE:
        BUILD(builder, IR_TRAP, IR_VOID, FW_WASM_TRAP_UNREACHABLE, 0);
        builder->block = NULL;
        return;
    case WASM_BR:
        return build_jump(builder, &(frame->label - instruction->index)->target);
    case WASM_BR_IF:
        return build_br_if(builder, frame->label - instruction->index);
    case WASM_BR_TABLE:
        return build_br_table(builder, instruction);
    case WASM_RETURN:
        return frame->caller ? build_jump(builder, &frame->labels->target) : build_return(builder);
    }
}
