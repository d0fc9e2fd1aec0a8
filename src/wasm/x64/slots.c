/* Webs, and their slots in the frame.
 *
 * The phis of one variable and their operands are joined on the guess that no two are live at once,
 * so that a variable which lives in memory is not copied at each merge. In SSA form two values are
 * live together only if one is so where the other is defined, so the scan finds each wrong guess.
 */
#include "wasm/x64/allocator.h"

static x64_value root_of(const struct allocator *allocator, x64_value value)
{
    for (struct x64_value_info *info; (info = allocator_info(allocator, value))->web != value;)
        value = info->web = allocator_info(allocator, info->web)->web;
    return value;
}

static void join_operands(const struct allocator *allocator, ir_ref phi)
{
    struct ir_node *node = ir_at(allocator->graph, phi);
    struct ir_inputs inputs = ir_inputs_of(allocator->graph, node);
    IR_EACH (input, inputs) {
        const struct ir_node *operand = ir_at(allocator->graph, input);
        if (!x64_is_variable(allocator->function, input))
            continue;
        bool joins = operand->op == IR_PHI ? operand->immediate == node->immediate
                                           : allocator_info(allocator, input)->web == input;
        if (joins)
            allocator_info(allocator, root_of(allocator, input))->web = root_of(allocator, phi);
    }
}

/* A web is named by a new value, so that any of its members can leave it. */
void allocator_find_webs(const struct allocator *allocator)
{
    struct x64_function *function = allocator->function;
    ir_blocks order = allocator->graph->order;
    uint32_t count = function->values.count;
    /* Loops come first, since a value joins only one web. */
    for (unsigned round = 0; round < 2; round++) {
        for (uint32_t i = order.count; i-- > 0;) {
            if ((order.items[i]->loop == order.items[i]) != (round == 0))
                continue;
            IR_EACH (phi, order.items[i]->phis)
                join_operands(allocator, phi);
        }
    }
    IR_EACH (block, order) {
        IR_EACH (phi, block->phis) {
            x64_value root = root_of(allocator, phi);
            if (root >= count)
                continue;
            struct x64_value_info web = *x64_info(function, root);
            web.web = x64_info(function, root)->web = function->values.count;
            ir_push(allocator->work, &function->values, web);
        }
    }
    for (x64_value value = 0; value < count; value++) {
        if (x64_is_variable(function, value))
            x64_info(function, value)->web = root_of(allocator, value);
    }
}

void allocator_claim_web(const struct allocator *allocator, x64_value value)
{
    struct x64_value_info *web = allocator_web(allocator, value);
    if (web->owner && web->owner != value && allocator_is_live(allocator, web->owner))
        allocator_info(allocator, value)->web = value;
    else
        web->owner = value;
    allocator_touch(allocator, value, allocator->time);
}

x64_location allocator_slot_of(const struct allocator *allocator, x64_value value)
{
    allocator_web(allocator, value)->needs_slot = true;
    return X64_SLOT | allocator_info(allocator, value)->web;
}

/* Webs whose times are apart share a slot. They are sorted by chaining them through `owner`. */
void allocator_assign_slots(const struct allocator *allocator)
{
    struct x64_function *function = allocator->function;
    x64_value *starting = IR_ARRAY(allocator->work, x64_value, allocator->time + 1);
    x64_value *ending = IR_ARRAY(allocator->work, x64_value, allocator->time + 1);
    for (x64_value web = 0; web < function->values.count; web++) {
        struct x64_value_info *info = x64_info(function, web);
        if (!info->needs_slot)
            continue;
        info->owner = starting[info->first_time];
        starting[info->first_time] = web;
    }
    IR_VECTOR(uint32_t) free = {0};
    for (uint32_t time = 0; time <= allocator->time; time++) {
        for (x64_value web = starting[time], next; web; web = next) {
            struct x64_value_info *info = x64_info(function, web);
            info->slot = free.count > 0 ? free.items[--free.count] : function->slot_count++;
            next = info->owner;
            info->owner = ending[info->last_time];
            ending[info->last_time] = web;
        }
        for (x64_value web = ending[time]; web; web = x64_info(function, web)->owner)
            ir_push(allocator->work, &free, x64_info(function, web)->slot);
    }
}
