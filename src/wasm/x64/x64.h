/* The back end: from a graph to machine code for x86-64-v3.
 *
 * r14 has the instance and r15 its memory; a caller puts the function in rax. Arguments and the
 * preserved registers are C's, with r10 as the seventh integer. xmm14 and xmm15 are scratch. */
#ifndef WASM_X64_X64_H
#define WASM_X64_X64_H

#include "wasm/ir/graph.h"
#include "wasm/runtime/source.h"

/* As fw_frame takes them. A register has its DWARF number. */
struct x64_frame_step {
    enum { X64_PUSH, X64_POP, X64_GROW, X64_BEGIN_EPILOGUE, X64_END_EPILOGUE, X64_FRAMELESS } kind;
    uint32_t at;
    int32_t argument;
};

struct x64_exit_value {
    enum { X64_IN_REGISTER, X64_IN_SLOT, X64_IS_CONSTANT } kind;
    uint8_t type;
    uint64_t where; /* a DWARF number, an offset from rsp, or bits */
};

struct x64_exit {
    uint32_t at; /* the end of its call */
    enum ir_reason reason;
    const struct ir_state *state;
    const struct x64_exit_value *values;
};

/* It can lie at any multiple of 32. Constants and tables follow the instructions. */
struct x64_code {
    uint8_t *bytes;
    uint32_t size, code_size;
    uint32_t body_at;  /* the end of the prologue */
    uint32_t exits_at; /* the calls of the exit stub come last, and have the frame of the body */
    IR_VECTOR(struct wasm_place) places;
    IR_VECTOR(struct x64_frame_step) steps;
    IR_VECTOR(struct x64_exit) exits;
};

struct x64_function;

/* The encodings that have been made, which one thread's compilations share. They do not change what
 * is made. All zeroes is an empty one. */
enum { X64_TEMPLATE_BITS = 16, X64_TEMPLATE_COUNT = 1 << (X64_TEMPLATE_BITS - 1) };
struct x64_templates {
    uint16_t count;                           /* the first item is not used */
    uint16_t indices[1 << X64_TEMPLATE_BITS]; /* a hash set */
    struct x64_template {
        uint64_t key;
        uint8_t bytes[16];
        uint8_t length, displacement_at, displacement_size, immediate_at, immediate_size;
    } items[X64_TEMPLATE_COUNT];
};

/* In this order. The first may change operands in the graph. */
struct x64_function *x64_select(struct ir_graph *graph);
void x64_allocate(struct x64_function *function);
void x64_emit(struct x64_function *function, struct x64_templates *templates,
              struct x64_code *code);

void x64_print(const struct x64_function *function, FILE *out);
void x64_disassemble(const struct x64_code *code, FILE *out);

bool x64_is_supported(void);

#endif
