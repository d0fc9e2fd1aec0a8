/* A few x86-64 instructions that tell the frame builder what they do, for C and C++. */
#ifndef SUPPORT_ASSEMBLER_H
#define SUPPORT_ASSEMBLER_H

#include <framewright/jit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "expect.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R12 = 12, R13, R14, R15 };
enum { PRESERVED_COUNT = 6, MAX_CODE_SIZE = 4096 };

static const unsigned preserved[PRESERVED_COUNT] = {RBX, RBP, R12, R13, R14, R15};

struct assembler {
    fw_frame *frame;
    size_t size;
    uint8_t bytes[MAX_CODE_SIZE];
};

/* Begins a function. Each emit_ returns the offset of its instruction's end. */
static inline void assembler_begin(struct assembler *a)
{
    if (!a->frame)
        MUST(fw_frame_create(&a->frame, &error));
    fw_frame_reset(a->frame);
    a->size = 0;
}

static inline size_t emit_number(struct assembler *a, uint64_t value, size_t size)
{
    memcpy(a->bytes + a->size, &value, size);
    return a->size += size;
}

/* `text` has no zero byte. */
static inline size_t emit(struct assembler *a, const char *text)
{
    while (*text)
        emit_number(a, (uint8_t)*text++, 1);
    return a->size;
}

static inline unsigned hardware_number(unsigned reg)
{
    static const uint8_t low[] = {0, 2, 1, 3, 6, 7, 5, 4};
    return reg < sizeof low ? low[reg] : reg;
}

static inline size_t emit_with_register(struct assembler *a, unsigned rex, unsigned opcode,
                                        unsigned reg)
{
    if (rex != 0 || reg >= 8)
        emit_number(a, 0x40 | rex | reg >> 3, 1);
    return emit_number(a, opcode + hardware_number(reg) % 8, 1);
}

static inline size_t emit_with_memory(struct assembler *a, unsigned opcode, unsigned reg,
                                      unsigned base, ptrdiff_t offset)
{
    emit_number(a, 0x48 | (reg >> 3) << 2 | base >> 3, 1);
    emit_number(a, opcode, 1);
    emit_number(a, 0x84 | hardware_number(reg) % 8 << 3, 1);
    emit_number(a, 0x20 | hardware_number(base) % 8, 1);
    return emit_number(a, (uint64_t)offset, 4);
}

static inline size_t emit_store(struct assembler *a, unsigned reg, unsigned base, ptrdiff_t offset)
{
    return emit_with_memory(a, 0x89, reg, base, offset);
}

static inline size_t emit_load(struct assembler *a, unsigned reg, unsigned base, ptrdiff_t offset)
{
    return emit_with_memory(a, 0x8b, reg, base, offset);
}

static inline size_t emit_lea(struct assembler *a, unsigned reg, unsigned base, ptrdiff_t offset)
{
    return emit_with_memory(a, 0x8d, reg, base, offset);
}

static inline size_t emit_set(struct assembler *a, unsigned reg, uint64_t value)
{
    emit_with_register(a, 8, 0xb8, reg);
    return emit_number(a, value, 8);
}

static inline size_t emit_call(struct assembler *a, uintptr_t function)
{
    emit_set(a, RAX, function);
    return emit(a, "\xff\xd0");
}

static inline size_t emit_call_argument(struct assembler *a)
{
    return emit(a, "\xff\xd7");
}

static inline size_t emit_return(struct assembler *a)
{
    return emit(a, "\xc3");
}

/* `opcode` takes a distance of four bytes. Returns what set_target needs. */
static inline size_t emit_jump(struct assembler *a, const char *opcode)
{
    emit(a, opcode);
    return emit_number(a, 0, 4);
}

static inline void set_target(struct assembler *a, size_t jump, size_t target)
{
    uint32_t distance = (uint32_t)(target - jump);
    memcpy(a->bytes + jump - sizeof distance, &distance, sizeof distance);
}

static inline void emit_push(struct assembler *a, unsigned reg)
{
    fw_frame_push(a->frame, emit_with_register(a, 0, 0x50, reg), reg);
}

static inline void emit_pop(struct assembler *a, unsigned reg)
{
    fw_frame_pop(a->frame, emit_with_register(a, 0, 0x58, reg), reg);
}

static inline void emit_grow(struct assembler *a, ptrdiff_t bytes)
{
    fw_frame_grow(a->frame, emit_lea(a, RSP, RSP, -bytes), bytes);
}

/* A whole function that saves rbx, changes it, and calls `callee`, or its argument if that is 0.
 * With more `words`, its frame is larger. */
static inline void assemble_caller(struct assembler *a, uintptr_t callee, ptrdiff_t words)
{
    assembler_begin(a);
    emit_push(a, RBX);
    if (words > 0)
        emit_grow(a, 16 * words);
    emit(a, "\x31\xdb"); /* xor ebx, ebx */
    callee ? emit_call(a, callee) : emit_call_argument(a);
    if (words > 0)
        emit_grow(a, -16 * words);
    emit_pop(a, RBX);
    emit_return(a);
}

/* Where code lies: in an allocation, in a reservation, or in a mapping of the program's own. */
enum placement { ALLOCATED, RESERVED, ELSEWHERE };

static inline enum placement placement_named(const char *name)
{
    return strcmp(name, "allocated") == 0  ? ALLOCATED
           : strcmp(name, "reserved") == 0 ? RESERVED
                                           : ELSEWHERE;
}

static inline void *place_code(fw_jit *jit, const struct assembler *a, enum placement placement)
{
    void *code = NULL;
    if (placement == ALLOCATED) {
        MUST(fw_jit_allocate(jit, a->size, &code, &error));
        MUST(fw_jit_write(jit, code, a->bytes, a->size, &error));
        return code;
    }
    if (placement == RESERVED)
        MUST(fw_jit_reserve(jit, MAX_CODE_SIZE, &code, &error));
    code = mmap(code, MAX_CODE_SIZE, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | (code ? MAP_FIXED : 0), -1, 0);
    EXPECT(code != MAP_FAILED);
    memcpy(code, a->bytes, a->size);
    EXPECT(mprotect(code, MAX_CODE_SIZE, PROT_READ | PROT_EXEC) == 0);
    return code;
}

static inline void release_code(fw_jit *jit, const void *code, enum placement placement)
{
    if (placement == ELSEWHERE)
        EXPECT(munmap((void *)code, MAX_CODE_SIZE) == 0);
    else
        MUST(fw_jit_release(jit, (void *)code, &error));
}

static inline fw_function function_at(const void *code, size_t size, const char *name,
                                      const fw_frame *frame)
{
    fw_function function;
    memset(&function, 0, sizeof function);
    function.size = sizeof function;
    function.name = name;
    function.code = code;
    function.code_size = size;
    function.frame = frame;
    return function;
}

/* `published` may be NULL. */
static inline void *publish_code(fw_jit *jit, const struct assembler *a, const char *name,
                                 enum placement placement, fw_code **published)
{
    void *code = place_code(jit, a, placement);
    fw_function function = function_at(code, a->size, name, a->frame);
    MUST(fw_jit_publish(jit, &function, 1, published, &error));
    return code;
}

#endif
