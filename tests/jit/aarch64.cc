// Publishes the function in aarch64_code.S, stops at each of its instructions, and throws through
// it and into it.
//     aarch64 allocated|elsewhere|debugged
#include <framewright/jit.h>
#include <sys/mman.h>

#include <csignal>
#include <cstdint>
#include <cstring>
#include <string>
#include <typeinfo>

#include "assembler.h"

extern "C" {
extern const char code_start[], after_signing[], after_record[], after_pointer[], after_growing[],
    after_saving[], after_saving_vector[], after_alloca[], after_call[], after_first_sp[],
    after_first_shrinking[], after_first_record[], after_first_check[], pad[], after_second_sp[],
    after_second_record[], after_second_check[], code_end[];
void __gxx_personality_v0(); // NOLINT(bugprone-reserved-identifier)
}

namespace
{

using generated_function = long(void (*)(), long);

constexpr uint64_t mark = 0x1234567;
fw_jit *jit;
char *code;
bool is_allocated;
void *anchor;
size_t trap_offset, trap_count;

size_t at(const char *label)
{
    return static_cast<size_t>(label - code_start);
}

void pop_record_and_check(fw_frame *frame, const char *after_pop, const char *after_check)
{
    fw_frame_pop(frame, at(after_pop), FW_AARCH64_FP);
    fw_frame_sign(frame, at(after_check));
}

fw_frame *build_frame()
{
    fw_frame *frame;
    MUST(fw_frame_create(&frame, &error));
    fw_frame_sign(frame, at(after_signing));
    fw_frame_push(frame, at(after_record), FW_AARCH64_FP);
    fw_frame_save(frame, at(after_record), FW_AARCH64_LR, FW_AARCH64_SP, 8);
    fw_frame_set_pointer(frame, at(after_pointer), FW_AARCH64_FP, 0);
    fw_frame_grow(frame, at(after_growing), 32);
    fw_frame_save(frame, at(after_saving), 19, FW_AARCH64_SP, 0);
    fw_frame_save(frame, at(after_saving), 20, FW_AARCH64_SP, 8);
    fw_frame_save(frame, at(after_saving_vector), FW_AARCH64_D8, FW_AARCH64_SP, 16);
    fw_frame_grow_dynamically(frame, at(after_alloca));
    fw_frame_begin_epilogue(frame);
    fw_frame_set_sp(frame, at(after_first_sp), -32);
    fw_frame_grow(frame, at(after_first_shrinking), -32);
    pop_record_and_check(frame, after_first_record, after_first_check);
    fw_frame_end_epilogue(frame, at(pad));
    fw_frame_set_sp(frame, at(after_second_sp), 0);
    pop_record_and_check(frame, after_second_record, after_second_check);
    fw_frame_set_personality(frame, __gxx_personality_v0, nullptr);
    EXPECT(fw_frame_catch(frame, at(after_alloca), at(after_call), at(pad), &typeid(char)) == 1);
    return frame;
}

void write_code(size_t offset, const void *bytes, size_t size)
{
    if (is_allocated) {
        MUST(fw_jit_write(jit, code + offset, bytes, size, &error));
    } else {
        memcpy(code + offset, bytes, size);
        __builtin___clear_cache(code + offset, code + offset + size);
    }
}

// The registers that the function changes hold the caller's values across the call.
__attribute__((noinline)) long call(void (*callee)(), long way)
{
    anchor = __builtin_return_address(0);
    register uint64_t x19 __asm__("x19") = mark;
    register uint64_t x20 __asm__("x20") = mark + 1;
    register double d8 __asm__("d8") = 8.5;
    __asm__ volatile("" : "+r"(x19), "+r"(x20), "+w"(d8));
    long result = -1;
    try {
        result = reinterpret_cast<generated_function *>(code)(callee, way);
    } catch (int number) {
        result = number;
    }
    __asm__ volatile("" : "+r"(x19), "+r"(x20), "+w"(d8));
    EXPECT(x19 == mark && x20 == mark + 1 && d8 == 8.5);
    return result;
}

void on_trap(int /*number*/, siginfo_t * /*info*/, void *context)
{
    void *pcs[16];
    for (int round = 0; round < 2; round++) {
        EXPECT(fw_backtrace_context(context, pcs, 16) > 3);
        EXPECT(pcs[0] == code + trap_offset && pcs[2] == anchor);
    }
    fw_cursor cursor;
    uint64_t values[2];
    fw_cursor_init_context(&cursor, context, 0);
    EXPECT(fw_cursor_step(&cursor) && fw_cursor_found_by(&cursor) == FW_FOUND_BY_TABLE);
    EXPECT(fw_cursor_register(&cursor, 19, &values[0]) && values[0] == mark);
    EXPECT(fw_cursor_register(&cursor, 20, &values[1]) && values[1] == mark + 1);
    while (fw_cursor_step(&cursor)) {
    }
    EXPECT(fw_cursor_end(&cursor) == FW_END_OUTERMOST);
    write_code(trap_offset, code_start + trap_offset, 4);
    trap_count++;
}

void stop_at_each_instruction()
{
    const uint32_t breakpoint = 0xd4200000;
    struct sigaction action = {};
    action.sa_sigaction = on_trap;
    action.sa_flags = SA_SIGINFO;
    EXPECT(sigaction(SIGTRAP, &action, nullptr) == 0);
    for (trap_offset = 0; trap_offset < at(code_end); trap_offset += 4) {
        write_code(trap_offset, &breakpoint, sizeof breakpoint);
        EXPECT(call([] {}, 0) == 0);
        EXPECT(call([] { throw 'c'; }, 64) == 1);
    }
    EXPECT(trap_count == at(code_end) / 4);
}

} // namespace

extern "C" __attribute__((noinline)) void stop_here()
{
    __asm__ volatile("");
}

int main(int count, char **arguments)
{
    EXPECT(count == 2);
    std::string mode = arguments[1];
    void *memory = mmap(nullptr, at(code_end), PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    is_allocated = mode != "elsewhere";
    MUST(fw_jit_create(nullptr, &jit, &error));
    if (is_allocated)
        MUST(fw_jit_allocate(jit, at(code_end), &memory, &error));
    code = static_cast<char *>(memory);
    write_code(0, code_start, at(code_end));
    fw_function function = function_at(code, at(code_end), "generated", build_frame());
    MUST(fw_jit_publish(jit, &function, 1, nullptr, &error));

    EXPECT(call(stop_here, 32) == 0);
    EXPECT(call([] { throw 7; }, 48) == 7);
    if (mode != "debugged")
        stop_at_each_instruction();
    puts("done");
    return 0;
}
