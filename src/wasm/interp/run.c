/* The interpreter's loop: one function, since each operation jumps straight to the next. It stores
 * the pc at each, so that a sample or a trap has the right line. */
#include "wasm/interp/frames.h"
#include "wasm/interp/interp.h"
#include "wasm/interp/numeric.h"
#include "wasm/module/instructions.h"
#include "wasm/runtime/helpers.h"
#include "wasm/runtime/host.h"

static ALWAYS_INLINE uint32_t count_of(const wasm_counter *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static ALWAYS_INLINE void set_count(wasm_counter *counter, uint32_t value)
{
    atomic_store_explicit(counter, value, memory_order_relaxed);
}

static ALWAYS_INLINE void count(wasm_counter *counter)
{
    set_count(counter, count_of(counter) + 1);
}

/* Keeps the most frequent targets: another one wears down the rarest, and then takes its place. */
static void count_target(wasm_counter *pairs, uint32_t index)
{
    wasm_counter *rarest = pairs;
    for (wasm_counter *pair = pairs; pair < pairs + 2 * WASM_USUAL_TARGETS; pair += 2) {
        if (count_of(pair) == index + 1)
            return count(pair + 1);
        rarest = count_of(pair + 1) < count_of(rarest + 1) ? pair : rarest;
    }
    uint32_t share = count_of(rarest + 1);
    if (share == 0)
        set_count(rarest, index + 1);
    set_count(rarest + 1, share == 0 ? 1 : share - 1);
}

/* The code to interpret; or NULL, after running a function that is compiled or the host's. */
static ALWAYS_INLINE const struct interp_code *code_or_call(const fw_wasm_function *function,
                                                            uint64_t *values)
{
    struct wasm_routine *routine = function->routine;
    if (!routine) {
        wasm_call_host(function, values);
        return NULL;
    }
    if (UNLIKELY(--routine->fuel < 0))
        function->instance->engine->tiers.heat(function, 0);
    if (routine->entry) {
        function->instance->engine->tiers.call(function, values);
        return NULL;
    }
    return routine->code ?: interp_translate(function->instance, function->index, false);
}

static ALWAYS_INLINE void begin(const fw_wasm_function *function, const struct interp_code *code,
                                uint64_t *slots, void *stack)
{
    interp_push(function, code, code->words, slots, stack);
    memset(slots + code->param_count, 0, (code->local_count - code->param_count) * sizeof *slots);
    count(code->counts);
}

static ALWAYS_INLINE const fw_wasm_function *indirect_target(fw_wasm_instance *instance,
                                                             const uint32_t *pc, uint64_t index)
{
    const struct wasm_table *table = *(struct wasm_table **)wasm_field(instance, pc[4]);
    if (UNLIKELY(index >= table->size))
        wasm_trap(instance, FW_WASM_TRAP_UNDEFINED_ELEMENT);
    const fw_wasm_function *function = (fw_wasm_function *)table->elements[index];
    if (UNLIKELY(!function))
        wasm_trap(instance, FW_WASM_TRAP_NULL_ELEMENT);
    if (UNLIKELY(function->signature != pc[3]))
        wasm_trap(instance, FW_WASM_TRAP_SIGNATURE_MISMATCH);
    return function;
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and labels
#define TRAP(cause) wasm_trap(instance, cause)
#define SLOT(word) slots[pc[word]]
#define CONSTANT(word) (uint64_t)(int32_t)pc[word]
#define NEXT(words) \
    do { \
        pc += (words); \
        atomic_store_explicit(&frame->pc, pc, memory_order_relaxed); \
        goto *handlers[*pc]; \
    } while (0)
#define TARGET(word) ((word) + (ptrdiff_t)(int32_t)pc[word])

#define COMPUTE(label, type, result, expression, second, words) \
    label: { \
        type a = type##_of(SLOT(2)); \
        __attribute__((unused)) type b = type##_of(second); \
        SLOT(1) = slot_of_##result((result)(expression)); \
        NEXT(words); \
    }
#define DECIDE(label, type, expression, second) \
    label: { \
        type a = type##_of(SLOT(2)), b = type##_of(second); \
        if (expression) { \
            count(counts + pc[4]); \
            NEXT(TARGET(1)); \
        } \
        count(counts + pc[5]); \
        NEXT(INTERP_BRANCH_SIZE); \
    }
#define ACCESS(label, stored, action) \
    label: { \
        stored value; \
        uint64_t address = SLOT(2) + pc[3]; \
        if (UNLIKELY(address + sizeof value > memory_size)) \
            TRAP(FW_WASM_TRAP_MEMORY_BOUNDS); \
        action; \
        NEXT(4); \
    }
#define UNARY(name, type, result, expression) COMPUTE(name, type, result, expression, 0, 3)
#define BINARY(name, type, result, expression) COMPUTE(name, type, result, expression, SLOT(3), 4)
#define WITH_CONSTANT(name, type, result, expression) \
    COMPUTE(name##_CONSTANT, type, result, expression, CONSTANT(3), 4)
#define BRANCH(name, type, result, expression) \
    DECIDE(name##_BRANCH, type, expression, SLOT(3)) \
    DECIDE(name##_BRANCH_CONSTANT, type, expression, CONSTANT(3))
#define LOAD(name, code, type, stored, bits) \
    ACCESS(name, stored, (memcpy(&value, memory + address, sizeof value), SLOT(1) = (bits)value))
#define STORE(name, code, type, stored, bits) \
    ACCESS(name, stored, (value = (stored)SLOT(1), memcpy(memory + address, &value, sizeof value)))

#define HANDLER(name, ...) [WASM_##name] = &&name,
#define CONSTANT_HANDLER(name, ...) [WASM_##name | INTERP_WITH_CONSTANT] = &&name##_CONSTANT,
#define BRANCH_HANDLERS(name, ...) \
    [WASM_##name | INTERP_BRANCH] = &&name##_BRANCH, \
    [WASM_##name | INTERP_BRANCH | INTERP_WITH_CONSTANT] = &&name##_BRANCH_CONSTANT,
#define OWN_HANDLER(name) [INTERP_##name] = &&name,
// NOLINTEND(bugprone-macro-parentheses)

/* Runs the frames of `exit`, or else `code` with the arguments in `values`. */
static NOINLINE void interpret(const fw_wasm_function *callee, const struct interp_code *code,
                               const fw_exit *exit, uint64_t *values)
{
    static const void *const handlers[INTERP_OPCODE_COUNT] = {
        INTERP_UNARIES(HANDLER) INTERP_BINARIES(HANDLER) WASM_LOADS(HANDLER) WASM_STORES(HANDLER)
        INTERP_INTEGER_BINARIES(CONSTANT_HANDLER) INTERP_COMPARES(BRANCH_HANDLERS)
        HANDLER(UNREACHABLE) HANDLER(I64_CONST) HANDLER(SELECT)
        OWN_HANDLER(COPY) OWN_HANDLER(MOVE) OWN_HANDLER(JUMP) OWN_HANDLER(SWITCH) OWN_HANDLER(LOOP)
        OWN_HANDLER(RETURN) OWN_HANDLER(CALL) OWN_HANDLER(CALL_INDIRECT) OWN_HANDLER(HELP)
        OWN_HANDLER(GET) OWN_HANDLER(PUT) OWN_HANDLER(GET_REMOTE) OWN_HANDLER(PUT_REMOTE)
    };
    // clang-format on
    fw_wasm_instance *instance = callee->instance;
    fw_wasm *engine = instance->engine;
    void *stack = __builtin_frame_address(0);
    const struct interp_frame *below = interp_innermost(engine);
    uint64_t *slots = interp_free_slots(engine);
    if ((uintptr_t)stack < engine->stack_limit)
        TRAP(FW_WASM_TRAP_STACK_EXHAUSTED);
    if (exit) {
        interp_push_exit(exit, slots, stack);
    } else {
        begin(callee, code, slots, stack);
        memcpy(slots, values, code->param_count * sizeof *slots);
    }

    struct interp_frame *frame;
    const uint32_t *pc;
    wasm_counter *counts;
    uint8_t *memory;
    uint64_t memory_size;
    ptrdiff_t skipped = 0;
enter:
    frame = interp_innermost(engine);
    pc = atomic_load_explicit(&frame->pc, memory_order_relaxed);
    slots = frame->slots;
    counts = frame->code->counts;
    instance = frame->function->instance;
    memory = instance->base;
    memory_size = instance->memory->size;
    NEXT(skipped);

    // clang-format off
    // NOLINTBEGIN(bugprone-signed-char-misuse,cert-str34-c): the extension is the instruction
    INTERP_UNARIES(UNARY) INTERP_BINARIES(BINARY) INTERP_INTEGER_BINARIES(WITH_CONSTANT)
    INTERP_COMPARES(BRANCH) WASM_LOADS(LOAD) WASM_STORES(STORE)
    // NOLINTEND(bugprone-signed-char-misuse,cert-str34-c)
UNREACHABLE:
    TRAP(FW_WASM_TRAP_UNREACHABLE);
    // clang-format on
I64_CONST:
    memcpy(&SLOT(1), pc + 2, sizeof *slots);
    NEXT(4);
SELECT:
    SLOT(1) = SLOT(SLOT(4) ? 2 : 3);
    NEXT(5);
COPY:
    SLOT(1) = SLOT(2);
    NEXT(3);
MOVE:
    memmove(&SLOT(1), &SLOT(2), pc[3] * sizeof *slots);
    NEXT(4);
GET:
    SLOT(1) = *(uint64_t *)wasm_field(instance, pc[2]);
    NEXT(3);
PUT:
    *(uint64_t *)wasm_field(instance, pc[2]) = SLOT(1);
    NEXT(3);
GET_REMOTE:
    SLOT(1) = **(uint64_t **)wasm_field(instance, pc[2]);
    NEXT(3);
PUT_REMOTE:
    **(uint64_t **)wasm_field(instance, pc[2]) = SLOT(1);
    NEXT(3);
HELP: {
    uint64_t *operands = &SLOT(1);
    *operands = wasm_helpers[pc[2]](instance, operands[0], operands[1], operands[2], pc[3], pc[4]);
    memory_size = instance->memory->size;
    NEXT(5);
}
JUMP:
    NEXT(TARGET(1));
SWITCH: {
    uint32_t index = (uint32_t)MIN(SLOT(1), pc[2]);
    count(counts + pc[3] + index);
    NEXT(TARGET(4 + index));
}
LOOP:
    if (LIKELY(--frame->function->routine->fuel >= 0))
        NEXT(2);
    if (interp_heat_loop(engine, pc[1]))
        goto leave;
    /* An exit never resumes at a loop. */
    skipped = interp_innermost(engine)->pc == pc ? 2 : 0;
    goto enter;
CALL_INDIRECT:
    callee = indirect_target(instance, pc, SLOT(5));
    if (callee->instance == instance)
        count_target(counts + pc[2] + 1, callee->index);
    goto call;
CALL:
    callee = ((fw_wasm_function *)wasm_field(instance, pc[3]))->self;
call:
    count(counts + pc[2]);
    code = code_or_call(callee, &SLOT(1));
    if (!code) {
        memory_size = instance->memory->size;
        NEXT(INTERP_CALL_SIZE);
    }
    begin(callee, code, &SLOT(1), stack);
    skipped = 0;
    goto enter;
RETURN:
    for (uint32_t i = 0; i < pc[2]; i++)
        slots[i] = slots[pc[1] + i];
leave:
    interp_set_innermost(engine, frame->caller);
    skipped = INTERP_CALL_SIZE;
    if (frame->caller != below)
        goto enter;
    memcpy(values, slots, wasm_function_type(frame->function)->result_count * sizeof *slots);
}

void interp_call(const fw_wasm_function *function, uint64_t *values)
{
    const struct interp_code *code = code_or_call(function, values);
    if (code)
        interpret(function, code, NULL, values);
}

void interp_resume(const fw_exit *exit, uint64_t *results)
{
    interpret(wasm_function_at(interp_instance_of(exit), (uint32_t)exit->frames->function), NULL,
              exit, results);
}
