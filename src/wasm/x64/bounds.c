/* Bounds checks as instructions. Unlike the faults of guard pages, they work whatever the host has
 * done to its signals. */
#include "wasm/runtime/instance.h"
#include "wasm/x64/selector.h"

/* The last check of an address: how many bytes from it are in bounds, from that block on. */
struct check {
    const struct ir_block *block;
    uint64_t end;
};

/* A memory never shrinks, so a check holds in all the code that it dominates. */
void select_find_checks(const struct selector *selector)
{
    const struct ir_graph *graph = selector->graph;
    struct check *checks = IR_ARRAY(graph->work, struct check, graph->node_count);
    IR_EACH (block, graph->order) {
        IR_EACH (ref, block->nodes) {
            const struct ir_node *node = ir_at(graph, ref);
            if (node->op != IR_LOAD && node->op != IR_STORE)
                continue;
            uint64_t end = node->immediate + ir_bytes_of(node->detail);
            struct check *last = &checks[node->in[0]];
            if (!ir_may_trap(graph, node) ||
                (last->block && last->end >= end && ir_dominates(last->block, block)))
                continue;
            selector->nodes[ref].needs_check = true;
            *last = (struct check){block, end};
        }
    }
}

/* The access's index plus `displacement`, in a new register. */
static x64_value add_to_index(struct selector *selector, const struct x64_instruction *access,
                              int32_t displacement)
{
    struct x64_instruction lea = INSTRUCTION(ZYDIS_MNEMONIC_LEA, X64_O_B, 8);
    lea.kind = X64_B_MEMORY;
    lea.displacement = displacement;
    lea.scale = access->scale;
    lea.values[access->scale > 0 ? X64_INDEX_AT : X64_B_AT] = access->values[X64_INDEX_AT];
    return select_emit(selector, lea, select_temporary(selector, false));
}

/* The comparison is signed, because a memory may be smaller than the access. */
void select_check_bounds(struct selector *selector, const struct x64_instruction *access,
                         unsigned bytes, ir_source source)
{
    struct x64_instruction compare = INSTRUCTION(ZYDIS_MNEMONIC_CMP, X64_A_B, 8);
    struct x64_instruction trap = INSTRUCTION(0, X64_TRAP, 8);
    uint64_t end = (uint64_t)access->displacement + bytes;
    trap.detail = X64_G;
    if (!access->values[X64_INDEX_AT]) {
        compare.form = X64_B_I;
        compare.immediate = access->displacement;
        trap.detail = X64_L;
        end = bytes;
    } else if (access->scale > 0 || end >= WASM_TABLED_ENDS) {
        compare.values[X64_A_AT] = add_to_index(selector, access, access->displacement);
        end = bytes;
    } else {
        compare.values[X64_A_AT] = access->values[X64_INDEX_AT];
    }
    compare.kind = X64_B_MEMORY;
    compare.base = X64_INSTANCE;
    compare.displacement =
        (int32_t)(offsetof(fw_wasm_instance, last_addresses) + end * sizeof(int64_t));
    select_emit(selector, compare, 0);
    trap.immediate = FW_WASM_TRAP_MEMORY_BOUNDS;
    trap.source = source;
    select_emit(selector, trap, 0);
}
