/* A stack language whose integers overflow into floats, with an interpreter and a compiler that
 * speculates that they do not. */
#ifndef LANGUAGE_H
#define LANGUAGE_H

#include <err.h>
#include <framewright/deopt.h>
#include <framewright/replay.h>

#define MUST(call)                                                                                 \
    do {                                                                                           \
        fw_error error;                                                                            \
        if ((call) != FW_OK)                                                                       \
            errx(1, "%s", error.message);                                                          \
    } while (0)

enum opcode { PUSH, LOAD, STORE, ADD, MULTIPLY, JUMP, JUMP_IF_LESS, CALL, RETURN };

/* The stack is empty at each jump and its target. */
struct instruction {
    enum opcode opcode;
    int operand;
};

/* It is returned in rax and rdx. */
struct value {
    union {
        int64_t integer;
        double real;
    };
    int64_t is_real;
};

enum { LOCALS = 3, MAX_STACK = 4, MAX_CODE = 32, REASON_OVERFLOW = 1 };

/* It takes two arguments, which are its first locals. */
struct function {
    const char *name;
    struct instruction code[MAX_CODE];
    unsigned calls;
    struct value (*compiled)(int64_t, int64_t); /* or NULL */
    fw_unit *unit;
};

struct frame {
    const struct function *function;
    uint32_t position, count;
    struct value values[LOCALS + MAX_STACK]; /* the locals, and then the stack */
};

enum { FACTORIAL, TIMES, TRIANGLE, FUNCTION_COUNT };

extern struct function functions[FUNCTION_COUNT];
extern fw_steps *steps; /* NULL unless it bisects */
extern bool is_reckless, is_traced;
extern fw_jit *jit;
extern fw_deopt *deopt;

struct value call(struct function *function, struct value left, struct value right);
struct value interpret(struct frame *frame);
void compile(struct function *function);

/* The part of that which reads only `functions` and the flags, and writes only its own memory. */
void translate(void *function);
bool translate_or_dump(struct function *function);
int replay(const char *path);

#endif
