/* For x86-64. It inlines every call and keeps each value in a slot, as an integer. An overflow
 * costs one `jo`, which leads to an exit after the function's end. */
#include <framewright/crash.h>
#include <stdio.h>
#include <string.h>

#include "language.h"

enum { MAX_DEPTH = 4, MAX_GUARDS = 64, FRAME_SLOTS = LOCALS + MAX_STACK };
enum { FRAME_SIZE = 8 * MAX_DEPTH * FRAME_SLOTS + 8 };

/* The interpreter's frames at some instruction. */
struct state {
    unsigned depth;
    struct {
        const struct function *function;
        uint32_t position, count;
    } frames[MAX_DEPTH];
};

struct compiler {
    uint8_t bytes[4096];
    size_t size;
    size_t prologue_end, epilogue_end, return_end;
    struct state now;
    struct {
        size_t jump, call;
        struct state state;
    } guards[MAX_GUARDS];
    unsigned guard_count;
};

/* An opcode, and a number of that size. Returns the end of the instruction. */
static size_t emit(struct compiler *c, const char *opcode, int64_t number, size_t size)
{
    if (c->size + strlen(opcode) + size > sizeof c->bytes)
        fw_replay_fail("the function is too large");
    while (*opcode)
        c->bytes[c->size++] = (uint8_t)*opcode++;
    memcpy(c->bytes + c->size, &number, size);
    return c->size += size;
}

static void set_target(struct compiler *c, size_t jump, size_t target)
{
    memcpy(c->bytes + jump - 4, &(uint32_t){(uint32_t)(target - jump)}, 4);
}

static int64_t slot(unsigned depth, uint32_t index)
{
    return 8 * (int64_t)(depth * FRAME_SLOTS + index);
}

static void copy(struct compiler *c, int64_t to, int64_t from)
{
    emit(c, "\x48\x8b\x84\x24", from, 4); /* mov rax, [rsp + from] */
    emit(c, "\x48\x89\x84\x24", to, 4);   /* mov [rsp + to], rax */
}

static void set(struct compiler *c, int64_t to, int number)
{
    emit(c, "\x48\xc7\x84\x24", to, 4); /* mov qword [rsp + to], number */
    emit(c, "", number, 4);
}

/* The operands are still in their slots at the guard, so the interpreter repeats the instruction.
 */
static void compile_arithmetic(struct compiler *c, enum opcode opcode, int64_t left)
{
    if (c->guard_count == MAX_GUARDS)
        fw_replay_fail("the function has too many guards");
    emit(c, "\x48\x8b\x84\x24", left, 4);
    emit(c, opcode == ADD ? "\x48\x03\x84\x24" : "\x48\x0f\xaf\x84\x24", left + 8, 4);
    if (!is_reckless ||
        !fw_steps_take(steps, "the %s in %s needs no guard", opcode == ADD ? "sum" : "product",
                       c->now.frames[c->now.depth - 1].function->name)) {
        c->guards[c->guard_count].jump = emit(c, "\x0f\x80", 0, 4); /* jo */
        c->guards[c->guard_count++].state = c->now;
    }
    emit(c, "\x48\x89\x84\x24", left, 4);
}

/* Its arguments are in its first slots, and it leaves its result after its locals. */
static void compile_body(struct compiler *c,
                         const struct function *function) /* NOLINT(misc-no-recursion) */
{
    size_t starts[MAX_CODE];
    size_t jumps[MAX_CODE] = {0};
    unsigned depth = c->now.depth++;
    if (depth == MAX_DEPTH)
        fw_replay_fail("calls nest too deeply");
    if (is_traced)
        printf("%*s%s is compiled at offset %zu\n", 2 * (int)depth, "", function->name, c->size);
    __typeof__(*c->now.frames) *frame = &c->now.frames[depth];
    *frame = (__typeof__(*frame)){function, 0, LOCALS};
    set(c, slot(depth, 2), 0);
    for (;; frame->position++) {
        struct instruction in = function->code[frame->position];
        int64_t top = slot(depth, frame->count);
        starts[frame->position] = c->size;
        if (in.opcode == RETURN)
            break;
        if (in.opcode == PUSH) {
            set(c, slot(depth, frame->count++), in.operand);
        } else if (in.opcode == LOAD) {
            copy(c, slot(depth, frame->count++), slot(depth, (uint32_t)in.operand));
        } else if (in.opcode == STORE) {
            copy(c, slot(depth, (uint32_t)in.operand), slot(depth, --frame->count));
        } else if (in.opcode == JUMP) {
            jumps[frame->position] = emit(c, "\xe9", 0, 4);
        } else if (in.opcode == JUMP_IF_LESS) {
            frame->count -= 2;
            emit(c, "\x48\x8b\x84\x24", top - 16, 4);
            emit(c, "\x48\x3b\x84\x24", top - 8, 4); /* cmp */
            jumps[frame->position] = emit(c, "\x0f\x8c", 0, 4);
        } else if (in.opcode == CALL) {
            frame->count -= 2;
            copy(c, slot(depth + 1, 0), top - 16);
            copy(c, slot(depth + 1, 1), top - 8);
            compile_body(c, &functions[in.operand]);
            copy(c, slot(depth, frame->count++), slot(depth + 1, LOCALS));
        } else {
            compile_arithmetic(c, in.opcode, top - 16);
            frame->count--;
        }
    }
    for (uint32_t i = 0; i < frame->position; i++) {
        if (jumps[i])
            set_target(c, jumps[i], starts[function->code[i].operand]);
    }
    c->now.depth--;
}

static void describe(const struct state *state, fw_states *states)
{
    for (unsigned depth = 0; depth < state->depth; depth++) {
        fw_states_frame(states, (uint64_t)(state->frames[depth].function - functions),
                        state->frames[depth].position);
        for (uint32_t i = 0; i < state->frames[depth].count; i++)
            fw_states_slot(states, FW_TYPE_I64, FW_X86_64_RSP, slot(depth, i));
    }
}

static struct compiler c;

void translate(void *function)
{
    FW_PHASE("compiling", ((struct function *)function)->name);
    c.size = c.guard_count = c.now.depth = 0;
    c.prologue_end = emit(&c, "\x48\x81\xec", FRAME_SIZE, 4); /* sub rsp */
    emit(&c, "\x48\x89\xbc\x24", slot(0, 0), 4);              /* rdi */
    emit(&c, "\x48\x89\xb4\x24", slot(0, 1), 4);              /* rsi */
    compile_body(&c, function);
    emit(&c, "\x48\x8b\x84\x24", slot(0, LOCALS), 4);
    emit(&c, "\x31\xd2", 0, 0); /* xor edx, edx: it is no float */
    c.epilogue_end = emit(&c, "\x48\x81\xc4", FRAME_SIZE, 4);
    c.return_end = emit(&c, "\xc3", 0, 0);
    for (unsigned i = 0; i < c.guard_count; i++) {
        set_target(&c, c.guards[i].jump, c.size);
        emit(&c, "\x48\xb8", (intptr_t)fw_deopt_stub(FW_STUB_EXIT), 8);
        c.guards[i].call = emit(&c, "\xff\xd0", 0, 0); /* call rax */
    }
}

void compile(struct function *function)
{
    fw_frame *frame;
    fw_states *states;
    void *code;
    if (!translate_or_dump(function))
        return;
    MUST(fw_frame_create(&frame, &error));
    fw_frame_grow(frame, c.prologue_end, FRAME_SIZE);
    fw_frame_begin_epilogue(frame);
    fw_frame_grow(frame, c.epilogue_end, -FRAME_SIZE);
    fw_frame_end_epilogue(frame, c.return_end);
    MUST(fw_states_create(&states, &error));
    for (unsigned i = 0; i < c.guard_count; i++) {
        fw_states_begin(states, c.guards[i].call, REASON_OVERFLOW);
        describe(&c.guards[i].state, states);
    }

    MUST(fw_jit_allocate(jit, c.size, &code, &error));
    MUST(fw_jit_write(jit, code, c.bytes, c.size, &error));
    fw_function published = {sizeof published, function->name, code, c.size, .frame = frame};
    MUST(fw_deopt_publish(deopt, &published, 1, states, code, &function->unit, &error));
    function->compiled = (struct value(*)(int64_t, int64_t))code;
    fw_states_destroy(states);
    fw_frame_destroy(frame);
}
