/* Which values are live at each block, and how soon they are needed.
 *
 * Past a branch, a distance stands for the chance of a use, discounted by how far away that is:
 * 2 ^ -(distance / X64_HALVING). The chances on all paths add up. */
#include "wasm/x64/allocator.h"

enum { FLOAT_ONE = 0x3f800000, BITS_PER_STEP = 19, FARTHEST = 1500 };
_Static_assert(X64_HALVING << BITS_PER_STEP == 1 << 23, "a halving is a step of the exponent");

#define WARM_SHARE 0.1F

/* A float's bits are close enough to its logarithm. */
static ALWAYS_INLINE float heat_of(uint32_t distance)
{
    uint32_t bits = FLOAT_ONE - (MIN(distance, FARTHEST) << BITS_PER_STEP);
    float heat;
    memcpy(&heat, &bits, sizeof heat);
    return heat;
}

static ALWAYS_INLINE uint32_t distance_of(float heat)
{
    uint32_t bits;
    memcpy(&bits, &heat, sizeof bits);
    return (FLOAT_ONE - MIN(bits, FLOAT_ONE)) >> BITS_PER_STEP;
}

static ALWAYS_INLINE struct x64_value_info *see(struct allocator *allocator, x64_value value)
{
    struct x64_value_info *info = allocator_info(allocator, value);
    if (info->scan != allocator->scan) {
        info->scan = allocator->scan;
        info->next = X64_DEAD;
        info->heat = 0;
        allocator->seen.items[allocator->seen.count++] = value;
    }
    return info;
}

static void add_live_in(struct allocator *allocator, const struct ir_block *block, float chance)
{
    const struct x64_block *own = &allocator->function->blocks[block->id];
    for (const struct x64_live *live = own->live; live && live < own->live + own->live_count;
         live++)
        see(allocator, live->value)->heat += chance * heat_of(live->distance);
}

static void gather_live_out(struct allocator *allocator, const struct ir_block *block)
{
    const struct x64_function *function = allocator->function;
    allocator->scan++;
    allocator->seen.count = 0;
    uint32_t path = function->blocks[block->id].path;
    IR_EACH (to, block->successors) {
        add_live_in(allocator, to, block->successors.count > 1 ? MAX(to->chance, 1e-6F) : 1);
        IR_EACH (phi, to->phis) {
            x64_value input = x64_phi_input(function, phi, path);
            if (x64_is_variable(function, input))
                see(allocator, input)->heat += heat_of(x64_info(function, phi)->phi_distance);
        }
    }
    allocator->live_out_count = allocator->seen.count;
    ir_spend(allocator->work, allocator->seen.count);
}

enum purpose { FOR_SETS, FOR_WEIGHTS, FOR_ALLOCATION };

/* `heat` has, for each live value, the number of calls up to the last point at which it is live. */
static ALWAYS_INLINE void scan_back(struct allocator *allocator, const struct ir_block *block,
                                    enum purpose purpose)
{
    const struct x64_function *function = allocator->function;
    const struct x64_block *own = &function->blocks[block->id];
    uint32_t calls = own->call_count;
    uint32_t time = own->count + calls * X64_CALL_DISTANCE;
    IR_EACH (value, allocator->seen) {
        struct x64_value_info *info = x64_info(function, value);
        info->next = time + distance_of(info->heat);
        info->heat = (float)calls;
    }
    for (struct x64_instruction *at = own->instructions + own->count; at-- > own->instructions;) {
        if (at->values[X64_OUT_AT]) {
            struct x64_value_info *info = see(allocator, at->values[X64_OUT_AT]);
            if (purpose == FOR_ALLOCATION)
                ir_push(allocator->work, &allocator->next_uses, info->next);
            if (purpose == FOR_WEIGHTS && info->next != X64_DEAD)
                info->crossings += (info->heat - (float)calls) * block->frequency;
            info->next = X64_DEAD;
        }
        calls -= at->form == X64_CALL;
        time -= at->form == X64_CALL ? 1 + X64_CALL_DISTANCE : 1;
        struct ir_inputs inputs = x64_inputs_of(function, at);
        for (uint32_t i = inputs.count; i-- > 0;) {
            if (!x64_is_variable(function, inputs.items[i]))
                continue;
            struct x64_value_info *info = see(allocator, inputs.items[i]);
            if (purpose == FOR_ALLOCATION)
                ir_push(allocator->work, &allocator->next_uses, info->next);
            if (info->next == X64_DEAD)
                info->heat = (float)calls;
            /* An exit takes a value wherever it is. */
            info->next = at->form == X64_EXIT ? FARTHEST : time;
        }
    }
}

void allocator_scan(struct allocator *allocator, const struct ir_block *block)
{
    gather_live_out(allocator, block);
    scan_back(allocator, block, FOR_ALLOCATION);
}

static void weigh(const struct allocator *allocator, const struct ir_block *block)
{
    struct x64_block *blocks = allocator->function->blocks;
    uint32_t pressure[2] = {0};
    IR_EACH (value, allocator->seen) {
        struct x64_value_info *info = allocator_info(allocator, value);
        if (info->next == X64_DEAD)
            continue;
        info->crossings += info->heat * block->frequency;
        pressure[info->is_float]++;
    }
    float calls = (float)blocks[block->id].call_count * block->frequency;
    uint32_t temporaries = MIN(blocks[block->id].count / 4, 5);
    const struct ir_block *loop = block->loop;
    for (unsigned level = 0; loop && level < IR_WEIGHED_LOOPS; level++, loop = loop->outer) {
        struct x64_block *header = &blocks[loop->id];
        header->calls += calls;
        for (unsigned i = 0; i < 2 && block->frequency >= WARM_SHARE * loop->frequency; i++)
            header->pressure[i] = MAX(header->pressure[i], pressure[i] + temporaries);
    }
}

static void keep_live_in(const struct allocator *allocator, const struct ir_block *block)
{
    struct x64_block *own = &allocator->function->blocks[block->id];
    IR_EACH (phi, block->phis) {
        struct x64_value_info *info = allocator_info(allocator, phi);
        info->phi_distance = allocator_is_live(allocator, phi) ? info->next : FARTHEST;
        info->next = X64_DEAD;
    }
    struct x64_live *live = own->live =
        ir_take(allocator->work, allocator->seen.count * sizeof *live);
    IR_EACH (value, allocator->seen) {
        *live = (struct x64_live){value, allocator_info(allocator, value)->next};
        live += live->distance != X64_DEAD;
    }
    own->live_count = (uint32_t)(live - own->live);
}

/* Most blocks on edges do nothing, and have the values of their successor. */
static bool shares_live_in(const struct allocator *allocator, const struct ir_block *block)
{
    struct x64_block *own = &allocator->function->blocks[block->id];
    if (block->successors.count != 1)
        return false;
    const struct ir_block *to = block->successors.items[0];
    if (own->count > 1 || block->phis.count + to->phis.count > 0 || to->order <= block->order)
        return false;
    own->live = allocator->function->blocks[to->id].live;
    own->live_count = allocator->function->blocks[to->id].live_count;
    return true;
}

/* A value that is live at a loop's header is so at the headers inside it. That saves a round for
 * each level. */
static void add_outer_values(struct allocator *allocator, const struct ir_block *header)
{
    struct x64_block *own = &allocator->function->blocks[header->id];
    allocator->scan++;
    allocator->seen.count = 0;
    add_live_in(allocator, header, 1);
    add_live_in(allocator, header->outer, 0);
    own->live = ir_take(allocator->work, allocator->seen.count * sizeof *own->live);
    own->live_count = 0;
    IR_EACH (value, allocator->seen)
        own->live[own->live_count++] =
            (struct x64_live){value, distance_of(allocator_info(allocator, value)->heat)};
}

/* The first round leaves out the back edges. That is all there is to know outside loops. */
void allocator_find_liveness(struct allocator *allocator)
{
    ir_blocks order = allocator->graph->order;
    for (unsigned round = 0; round < 2; round++) {
        for (uint32_t i = 0; round > 0 && i < order.count; i++) {
            if (order.items[i]->outer)
                add_outer_values(allocator, order.items[i]);
        }
        for (uint32_t i = order.count; i-- > 0;) {
            const struct ir_block *block = order.items[i];
            if ((round > 0 && !block->loop) || shares_live_in(allocator, block))
                continue;
            bool is_final = round > 0 || !block->loop;
            gather_live_out(allocator, block);
            scan_back(allocator, block, is_final ? FOR_WEIGHTS : FOR_SETS);
            if (is_final)
                weigh(allocator, block);
            keep_live_in(allocator, block);
        }
    }
}
