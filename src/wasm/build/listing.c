#include "wasm/build/listing.h"

struct analysis {
    struct listing *listing;
    struct ir_work *work;
    IR_VECTOR(uint32_t) relevant; /* the instructions that bear on liveness */
    const uint64_t **labels;      /* what is live at each open one */
    uint32_t depth;
    uint64_t *live;
    bool has_changed;
};

static void unite(const struct listing *listing, uint64_t *set, const uint64_t *other)
{
    for (uint32_t i = 0; i < listing->words; i++)
        set[i] |= other[i];
}

static void assign(const struct listing *listing, uint64_t *set, const uint64_t *other)
{
    for (uint32_t i = 0; i < listing->words; i++)
        set[i] = other ? other[i] : 0;
}

struct opening {
    uint32_t index, latest; /* of the start, and of that or the else */
    uint64_t *assigned;     /* of the innermost loop */
};

static void pair_up(const struct analysis *analysis, uint32_t index, struct opening **top)
{
    const struct listing *listing = analysis->listing;
    struct listed *item = &listing->items[index];
    struct opening *open = *top;
    switch (item->instruction.opcode) {
    case WASM_LOOP:
        item->assigned = IR_ARRAY(analysis->work, uint64_t, listing->words);
        __attribute__((fallthrough));
    case WASM_BLOCK:
    case WASM_IF:
        *++*top = (struct opening){index, index, item->assigned ?: open->assigned};
        break;
    case WASM_ELSE:
        open->latest = index;
        break;
    case WASM_END:
        item->partner = open->latest;
        if (open->index == NO_INDEX)
            break;
        listing->items[open->index].partner = listing->items[open->latest].partner = index;
        unite(listing, (--*top)->assigned, open->assigned);
        break;
    case WASM_LOCAL_SET:
    case WASM_LOCAL_TEE:
        open->assigned[item->instruction.index / 64] |= 1ULL << item->instruction.index % 64;
    }
}

static void decode(struct analysis *analysis)
{
    struct listing *listing = analysis->listing;
    struct opening *top = IR_ARRAY(analysis->work, struct opening, listing->body->max_nesting);
    *top = (struct opening){NO_INDEX, NO_INDEX, IR_ARRAY(analysis->work, uint64_t, listing->words)};
    analysis->relevant.items = IR_ARRAY(analysis->work, uint32_t, listing->body->instruction_count);
    for (uint32_t i = 0; i < listing->body->instruction_count; i++) {
        struct listed *item = &listing->items[i];
        wasm_read_instruction(&listing->cursor, &item->instruction);
        uint8_t opcode = item->instruction.opcode;
        if (opcode > WASM_LOCAL_TEE)
            continue;
        analysis->relevant.items[analysis->relevant.count++] = i;
        pair_up(analysis, i, &top);
        if (opcode >= WASM_LOOP && opcode <= WASM_CALL_INDIRECT && opcode != WASM_BR)
            item->live = IR_ARRAY(analysis->work, uint64_t, listing->words);
    }
}

static const uint64_t *live_at_label(const struct analysis *analysis, uint32_t depth)
{
    return analysis->labels[analysis->depth - 1 - depth];
}

static void go_back_over_targets(const struct analysis *analysis, const struct listed *item)
{
    const struct listing *listing = analysis->listing;
    struct wasm_decoder targets = wasm_targets(&listing->cursor, &item->instruction);
    ir_spend(analysis->work, (uint64_t)item->instruction.index * listing->words);
    assign(listing, analysis->live, NULL);
    for (uint32_t i = 0; i <= item->instruction.index; i++)
        unite(listing, analysis->live, live_at_label(analysis, wasm_read_u32(&targets)));
}

static void go_back_over(struct analysis *analysis, const struct listed *item)
{
    const struct listing *listing = analysis->listing;
    const struct listed *items = listing->items;
    uint64_t *live = analysis->live;
    uint32_t index = item->instruction.index;
    switch (item->instruction.opcode) {
    case WASM_LOCAL_GET:
        live[index / 64] |= 1ULL << index % 64;
        return;
    case WASM_LOCAL_SET:
    case WASM_LOCAL_TEE:
        live[index / 64] &= ~(1ULL << index % 64);
        return;
    case WASM_END: {
        bool is_loop = item->partner != NO_INDEX && items[item->partner].assigned;
        analysis->labels[analysis->depth++] = is_loop ? items[item->partner].live : item->live;
        break;
    }
    case WASM_ELSE:
        assign(listing, item->live, live);
        return assign(listing, live, items[item->partner].live);
    case WASM_IF: {
        const struct listed *last = &items[items[item->partner].partner];
        unite(listing, live, last == item ? items[item->partner].live : last->live);
        analysis->depth--;
        break;
    }
    case WASM_LOOP:
        analysis->has_changed |= memcmp(live, item->live, listing->words * sizeof *live) != 0;
        __attribute__((fallthrough));
    case WASM_BLOCK:
        analysis->depth--;
        break;
    case WASM_BR:
        return assign(listing, live, live_at_label(analysis, index));
    case WASM_BR_IF:
        unite(listing, live, live_at_label(analysis, index));
        break;
    case WASM_BR_TABLE:
        return go_back_over_targets(analysis, item);
    case WASM_RETURN:
    case WASM_UNREACHABLE:
        return assign(listing, live, NULL);
    }
    if (item->live)
        assign(listing, item->live, live);
}

void listing_init(struct listing *listing, struct ir_work *work, const struct wasm_module *module,
                  uint32_t function)
{
    const struct wasm_body *body = &module->functions.items[function];
    *listing = (struct listing){function, body, .types = ir_allocate(work, body->local_count),
                                .words = (body->local_count + 63) / 64,
                                .items = IR_ARRAY(work, struct listed, body->instruction_count)};
    wasm_cursor_init(&listing->cursor, module, function, NULL, listing->types);
    struct analysis analysis = {listing, work,
                                .labels = IR_ARRAY(work, const uint64_t *, body->max_nesting),
                                .live = IR_ARRAY(work, uint64_t, listing->words)};
    decode(&analysis);
    do {
        ir_spend(work, (uint64_t)analysis.relevant.count * (1 + listing->words / 16));
        analysis.has_changed = false;
        analysis.depth = 0;
        assign(listing, analysis.live, NULL);
        for (uint32_t i = analysis.relevant.count; i-- > 0;)
            go_back_over(&analysis, &listing->items[analysis.relevant.items[i]]);
    } while (analysis.has_changed);
}
