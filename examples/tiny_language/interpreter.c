#include "language.h"

enum { HOT_CALLS = 3 };

static double real_of(struct value value)
{
    return value.is_real ? value.real : (double)value.integer;
}

static struct value compute(enum opcode opcode, struct value left, struct value right)
{
    int64_t integer;
    bool overflows = opcode == ADD ? __builtin_add_overflow(left.integer, right.integer, &integer)
                                   : __builtin_mul_overflow(left.integer, right.integer, &integer);
    if (!left.is_real && !right.is_real && !overflows)
        return (struct value){.integer = integer};
    double real = opcode == ADD ? real_of(left) + real_of(right) : real_of(left) * real_of(right);
    return (struct value){.real = real, .is_real = true};
}

/* It begins at any position, as a frame that has been rebuilt needs. */
struct value interpret(struct frame *frame) /* NOLINT(misc-no-recursion) */
{
    for (struct value *top = frame->values + frame->count;;) {
        struct instruction in = frame->function->code[frame->position++];
        switch (in.opcode) {
        case PUSH:
            *top++ = (struct value){.integer = in.operand};
            break;
        case LOAD:
            *top++ = frame->values[in.operand];
            break;
        case STORE:
            frame->values[in.operand] = *--top;
            break;
        case ADD:
        case MULTIPLY:
        case CALL:
            top--;
            top[-1] = in.opcode == CALL ? call(&functions[in.operand], top[-1], *top)
                                        : compute(in.opcode, top[-1], *top);
            break;
        case JUMP_IF_LESS:
            top -= 2;
            if (!(real_of(top[0]) < real_of(top[1])))
                break;
            /* fall through */
        case JUMP:
            frame->position = (uint32_t)in.operand;
            break;
        case RETURN:
            return top[-1];
        }
    }
}

struct value call(struct function *function, struct value left,
                  struct value right) /* NOLINT(misc-no-recursion) */
{
    if (++function->calls == HOT_CALLS)
        compile(function);
    if (function->compiled && !left.is_real && !right.is_real)
        return function->compiled(left.integer, right.integer);
    return interpret(&(struct frame){function, 0, LOCALS, {left, right}});
}
