/* Calls a function under interpreted and generated frames, on x86-64 or AArch64. From the inside:
 * inlined (lib.js:31), compiled (main.js:12), helper, script (main.js:7), interpret. */
#ifndef SUPPORT_MIXED_STACK_H
#define SUPPORT_MIXED_STACK_H

#include <framewright/jit.h>

#include "scenario.h"

struct activation {
    const char *pc;
    struct activation *caller;
    void *stack;
};

static fw_jit *mixed_jit;
static void (*mixed_code)(void (*callee)(void));
static const char mixed_bytecode[2][4];
static _Thread_local struct activation *mixed_innermost;

#ifdef __x86_64__
/* push rbx; call rdi; pop rbx; ret */
static const uint8_t mixed_bytes[] = {0x53, 0xff, 0xd7, 0x5b, 0xc3};
enum { MIXED_SAVED = 3, MIXED_PUSHED = 1, MIXED_POPPED = 4 };
#else
/* str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret */
static const uint32_t mixed_bytes[] = {0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0};
enum { MIXED_SAVED = 30, MIXED_PUSHED = 4, MIXED_POPPED = 12 };
#endif

static inline void mixed_publish(void)
{
    fw_frame *frame;
    void *code;
    need(fw_jit_create(NULL, &mixed_jit, NULL) == FW_OK && fw_frame_create(&frame, NULL) == FW_OK &&
         fw_jit_allocate(mixed_jit, sizeof mixed_bytes, &code, NULL) == FW_OK &&
         fw_jit_write(mixed_jit, code, mixed_bytes, sizeof mixed_bytes, NULL) == FW_OK);
    fw_frame_push(frame, MIXED_PUSHED, MIXED_SAVED);
    fw_frame_pop(frame, MIXED_POPPED, MIXED_SAVED);
    const fw_inline_site site = {"inlined", "lib.js", 30, .call_line = 12};
    const fw_position in_site = {.line = 31, .site = 1};
    const fw_position in_script = {.offset = 2, .line = 7};
    const fw_function functions[] = {
        {sizeof(fw_function), "compiled", code, sizeof mixed_bytes, frame, "main.js", 10,
         .positions = &in_site, 1, &site, 1},
        {sizeof(fw_function), "script", mixed_bytecode[0], 4, NULL, "main.js", 1,
         FW_FUNCTION_INTERPRETED, &in_script, .position_count = 1},
        {sizeof(fw_function), "helper", mixed_bytecode[1], 4, .flags = FW_FUNCTION_INTERPRETED}};
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++)
        need(fw_jit_publish(mixed_jit, &functions[i], 1, NULL, NULL) == FW_OK);
    fw_frame_destroy(frame);
    mixed_code = (__typeof__(mixed_code))code;
}

FRAME void interpret(void (*callee)(void))
{
    const fw_interpreter layout = {
        sizeof layout, &mixed_innermost, offsetof(struct activation, caller),
        offsetof(struct activation, pc), offsetof(struct activation, stack)};
    need(fw_jit_attach(mixed_jit, &layout, NULL) == FW_OK);
    struct activation script = {&mixed_bytecode[0][2], NULL, __builtin_frame_address(0)};
    struct activation helper = {&mixed_bytecode[1][1], &script, __builtin_frame_address(0)};
    __atomic_store_n(&mixed_innermost, &helper, __ATOMIC_RELEASE);
    mixed_code(callee);
    __atomic_store_n(&mixed_innermost, NULL, __ATOMIC_RELEASE);
}

#endif
