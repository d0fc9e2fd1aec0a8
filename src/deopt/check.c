#include "deopt/check.h"

#include "base/kernel.h"
#include "codemap/local_memory.h"
#include "jit/batch.h"
#include "jit/frame.h"
#include "jit/memory.h"

/* The frame builder knows a frame's depth even where its table goes by the frame pointer. */
struct built_frame {
    uint64_t start;
    const fw_frame *frame;
};

struct checker {
    fw_unit *unit;
    const fw_states *given;
    VECTOR(struct built_frame) frames;
    fw_error *error;
    const struct given_state *state; /* the one at hand, and its frame: */
    struct generated function;
    struct layout layout;
    int32_t depth;
};

#define REFUSE_AT(checker, origin, ...)                                                            \
    states_refuse((checker)->state, origin, (checker)->error, __VA_ARGS__)
#define REFUSE_STATE(checker, ...) REFUSE_AT(checker, (checker)->state->origin, __VA_ARGS__)

static bool is_general(unsigned reg)
{
    return reg < MACHINE_REGISTERS && !(MACHINE_UNUSABLE & REGISTER_BIT(reg));
}

static bool is_in(register_set set, unsigned reg)
{
    return reg < MACHINE_REGISTERS && (set & REGISTER_BIT(reg));
}

static const char *mistake_in_register(const struct checker *checker, const struct location *at)
{
    if (!is_general(at->reg) && !register_is_vector(at->reg))
        return "is in an unknown register, or in one that the call takes";
    if (at->type == FW_TYPE_REFERENCE && !is_general(at->reg))
        return "is a reference in a vector register";
    if (at->type == FW_TYPE_REFERENCE && checker->state->call != 0 &&
        !is_in(NATIVE_ARCH->preserved | MACHINE_RESULTS, at->reg))
        return "is a reference in a register that its call does not preserve";
    return NULL;
}

/* What cannot be known before the frame exists is checked when it is read. */
static const char *mistake_in_slot(const struct checker *checker, const struct location *at)
{
    const struct layout *layout = &checker->layout;
    const char *outside = "is in a slot outside its frame";
    if (at->reg != NATIVE_SP && !is_in(NATIVE_ARCH->preserved, at->reg))
        return "is in a slot whose base is neither sp nor a preserved register";
    if (at->operand != (int32_t)at->operand || (at->reg == NATIVE_SP && at->operand < 0))
        return outside;
    if (at->type == FW_TYPE_REFERENCE && at->operand % (int64_t)sizeof(void *) != 0)
        return "is a reference in a misaligned slot";
    if (at->reg != layout->cfa_register && (at->reg != NATIVE_SP || checker->depth < 0))
        return NULL;
    int64_t start = at->operand - (at->reg == NATIVE_SP ? checker->depth : layout->cfa_offset);
    int64_t end = start + at->size;
    if (end > layout->argument_size || (checker->depth >= 0 && start < -checker->depth))
        return outside;
    return layout_has_saved_at(layout, start, at->size)
               ? "is in the slot of a saved register or of the return address"
               : NULL;
}

static const char *mistake_in_value(struct checker *checker, const struct location *at)
{
    struct state_table *table = &checker->unit->table;
    bool is_kernel = checker->unit->name != NULL;
    if (at->where == NOWHERE || at->where == IN_CONSTANT)
        return NULL;
    if (at->where == IN_OBJECT)
        return at->operand < checker->state->object_count ? NULL : "refers to a missing object";
    if (is_kernel != (at->where == IN_WORD))
        return is_kernel ? "is not in a word, as a kernel's must be" : "is in a kernel's word";
    if (at->type == FW_TYPE_REFERENCE && at->size != sizeof(void *))
        return "is a reference of fewer than 8 bytes";
    if (at->where == IN_WORD && at->operand >= MAX_AREA_WORDS)
        return "is past the limit of 65,536 words";
    if (at->where == IN_WORD)
        table->word_count = MAX(table->word_count, (uint32_t)at->operand + 1);
    if (at->where == IS_ADDRESS && at->reg != NATIVE_SP && !is_general(at->reg))
        return "is an address from an unknown register";
    return at->where == IN_REGISTER ? mistake_in_register(checker, at)
           : at->where == IN_SLOT   ? mistake_in_slot(checker, at)
                                    : NULL;
}

static const char *mistake_in_root(const struct location *at, bool is_first)
{
    bool is_derived = at->type == FW_TYPE_I64 && !is_first && at->size == sizeof(void *);
    if (at->type != FW_TYPE_REFERENCE && !is_derived)
        return "is neither a reference nor a derived pointer after one";
    return is_derived && ((at->where == IN_REGISTER && !is_general(at->reg)) ||
                          (at->where == IN_SLOT && at->operand % (int64_t)sizeof(void *) != 0))
               ? "is a derived pointer in a vector register or a misaligned slot"
               : NULL;
}

static fw_status check_values(struct checker *checker)
{
    static const char *const kinds[] = {"frame", "object", "root list"};
    const struct given_state *state = checker->state;
    const fw_deopt_options *options = &checker->unit->deopt->options;
    unsigned numbers[COUNT_OF(kinds)] = {0};
    if (state->object_count > 0 && !(options->allocate && options->fill))
        return REFUSE_STATE(checker, "it has objects, and the options lack `allocate` or `fill`");
    for (uint32_t i = 0; i < state->part_count; i++) {
        const struct part *part = &checker->given->parts.items[state->first_part + i];
        for (uint32_t j = 0; j < part->count; j++) {
            const struct location *at = &checker->given->values.items[part->first + j];
            const char *mistake = mistake_in_value(checker, at);
            if (mistake || (part->kind == PART_ROOTS && (mistake = mistake_in_root(at, j == 0))))
                return REFUSE_AT(checker, at->origin, "value %u of %s %u %s", j, kinds[part->kind],
                                 numbers[part->kind], mistake);
        }
        numbers[part->kind]++;
    }
    return FW_OK;
}

static bool read_code(void *function, uint64_t address, void *buffer, size_t size)
{
    const struct generated_function *bounds = function;
    bool is_inside = address >= bounds->start && address + size <= function_end(bounds) &&
                     kernel_bytes_are_readable((struct bytes){pointer_at(address), size});
    if (is_inside)
        memcpy(buffer, pointer_at(address), size);
    return is_inside;
}

static bool is_in_function(const struct checker *checker, uint64_t address)
{
    return address - checker->function.function.start < checker->function.function.size;
}

static int32_t depth_at(const struct checker *checker, uint64_t pc)
{
    uint64_t start = checker->function.function.start;
    size_t count = vector_upper_bound(&checker->frames, start, start);
    if (checker->layout.cfa_register == NATIVE_SP)
        return checker->layout.cfa_offset;
    return count > 0 && checker->frames.items[count - 1].start == start
               ? frame_state_at(checker->frames.items[count - 1].frame, pc - 1 - start)->depth
               : UNKNOWN_DEPTH;
}

static fw_status check_patch(struct checker *checker, uint64_t call, uint64_t pad)
{
    uint8_t bytes[sizeof machine_nop];
    if (!memory_is_allocation(checker->unit->deopt->jit, pointer_at(call)))
        return REFUSE_STATE(checker, "only code from fw_jit_allocate is patched; test a flag");
    if (!read_code(&checker->function.function, call, bytes, sizeof bytes) ||
        memcmp(bytes, machine_nop, sizeof bytes) != 0)
        return REFUSE_STATE(checker, "the reserved nop does not follow its call");
    if (!is_in_function(checker, pad) || !machine_jump((int64_t)(pad - call), bytes))
        return REFUSE_STATE(checker, "its pad is in another function, or out of a jump's reach");
    return checker->state->frame_count > 0 ? FW_OK
                                           : REFUSE_STATE(checker, "it has a pad, but no frame");
}

static fw_status check_call(struct checker *checker)
{
    const struct given_state *state = checker->state;
    uint64_t call = checker->unit->base + state->call;
    struct layout layout;
    if (!is_in_function(checker, call - 1) || !code_follows_call(call))
        return REFUSE_STATE(checker, "no call of its function ends at 0x%x", state->call);
    if (layout_at(&checker->function, call, &layout) ||
        memcmp(&layout, &checker->layout, sizeof layout) != 0 ||
        depth_at(checker, call) != checker->depth)
        return REFUSE_STATE(checker, "its frame differs from that of its call at 0x%x",
                            state->call);
    return state->pad ? check_patch(checker, call, checker->unit->base + state->pad) : FW_OK;
}

static fw_status find_frame(struct checker *checker)
{
    const struct given_state *state = checker->state;
    struct generated *function = &checker->function;
    uint64_t pc = checker->unit->base + state->at;
    if (!generated_find(pc - 1, function) ||
        function_batch(space_at(function->space, function->offset)) != checker->unit->code)
        return REFUSE_STATE(checker, "it lies in none of the unit's functions");
    if (!code_follows_call(pc))
        return REFUSE_STATE(checker, "no call ends there");
    const char *mistake = layout_at(function, pc, &checker->layout);
    if (mistake)
        return REFUSE_STATE(checker, "%s", mistake);
    checker->depth = depth_at(checker, pc);
    if (state->call != 0)
        TRY(check_call(checker));
    checker->layout.argument_size = state->argument_size;
    return FW_OK;
}

bool code_follows_call(uint64_t pc)
{
    struct local_memory window;
    local_memory_init(&window, (uintptr_t)__builtin_frame_address(0));
    return NATIVE_ARCH->follows_call(&(struct memory){local_memory_read, &window}, pc);
}

static int compare_frames(const void *left, const void *right)
{
    return THREE_WAY(((const struct built_frame *)left)->start,
                     ((const struct built_frame *)right)->start);
}

static bool list_frames(struct checker *checker, const fw_function *functions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fw_function own = {0};
        options_copy((const char *)functions + i * functions->size, &own, sizeof own, NULL);
        if (own.frame && own.code_size > 0 &&
            !vector_push(&checker->frames, (struct built_frame){(uintptr_t)own.code, own.frame}))
            return false;
    }
    vector_sort(&checker->frames, compare_frames);
    return true;
}

static fw_status check_each(struct checker *checker, struct state_encoder *encoder)
{
    for (size_t i = 0; i < checker->given->states.count; i++) {
        const struct given_state *state = checker->state = &checker->given->states.items[i];
        if (!checker->unit->name)
            TRY(find_frame(checker));
        else if (state->call != 0 || state->frame_count == 0)
            return REFUSE_STATE(checker, "a kernel's state has frames, and no call");
        TRY(check_values(checker));
        state_encoder_add(encoder, state, &checker->layout, checker->depth);
    }
    return FW_OK;
}

static fw_status check_calls_differ(const struct state_table *table, fw_error *error)
{
    for (size_t i = 0; i < table->calls.count; i++) {
        const struct call_entry *call = &table->calls.items[i];
        if ((i > 0 && call[-1].at == call->at) || state_table_find(table, call->at) >= 0)
            return states_refuse(&(struct given_state){.at = state_at(table, call->number)}, 0,
                                 error, "its call at 0x%x has another state too", call->at);
    }
    return FW_OK;
}

fw_status check_states(fw_unit *unit, const fw_states *states, const fw_function *functions,
                       size_t count, fw_error *error)
{
    if (states->status != FW_OK) {
        if (error)
            *error = states->error;
        return states->status;
    }
    struct checker checker = {unit, states, .error = error, .depth = UNKNOWN_DEPTH};
    struct state_encoder *encoder = state_encoder_create(&unit->table, states);
    fw_status status = encoder && list_frames(&checker, functions, count)
                           ? check_each(&checker, encoder)
                           : FAIL_MEMORY(error);
    vector_deinit(&checker.frames);
    if (encoder && !state_encoder_finish(encoder) && status == FW_OK)
        status = FAIL_MEMORY(error);
    return status ?: check_calls_differ(&unit->table, error);
}
