// A JIT for x86-64 whose frames C++ exceptions, gdb, perf and the profiler all see. Try:
//     framewright record -- ./tiny_jit
//     FRAMEWRIGHT_JIT=gdb gdb -ex 'break check' -ex run -ex bt ./tiny_jit
// A word changes one number: + adds 1, * triples, ! calls C++, and a digit stands for that word.
// The last word is interpreted. Those that it calls are compiled, with their callees inlined.
#include <framewright/jit.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <vector>

using Code = long (*)(long);

static struct Word {
    const char *name, *text;
    uint32_t line;
    Code code;
} words[] = {
    {"step", "+!", __LINE__, nullptr},
    {"leap", "*0", __LINE__, nullptr},
    {"journey", "101", __LINE__, nullptr},
    {"script", "2+2", __LINE__, nullptr},
};

static fw_jit *jit;
static fw_error error;

static void must(fw_status status)
{
    if (status != FW_OK)
        throw std::runtime_error(error.message);
}

extern "C" __attribute__((noinline)) long check(long number)
{
    for (volatile int work = 0; work < 100000; work = work + 1) {
    }
    return number < 100000 ? number : throw std::overflow_error("the number is too large");
}

struct Compiler {
    std::vector<uint8_t> bytes;
    std::vector<fw_position> positions;
    std::vector<fw_inline_site> sites;

    uint32_t emit(std::initializer_list<uint8_t> more, Code constant = nullptr)
    {
        const auto *raw = reinterpret_cast<const uint8_t *>(&constant);
        bytes.insert(bytes.end(), more);
        bytes.insert(bytes.end(), raw, raw + (constant ? sizeof constant : 0));
        return bytes.size();
    }

    void expand(const Word &word, uint32_t site)
    {
        for (uint32_t column = 1; word.text[column - 1]; column++) {
            char op = word.text[column - 1];
            positions.push_back({emit({}), word.line, column, site, nullptr}); // publishing
            if (op == '+') {
                emit({0x48, 0xff, 0xc3}); // inc rbx
            } else if (op == '*') {
                emit({0x48, 0x8d, 0x1c, 0x5b}); // lea rbx, [rbx + 2 * rbx]
            } else if (op == '!') {
                emit({0x48, 0xb8}, check);            // mov rax, check
                emit({0x48, 0x89, 0xdf, 0xff, 0xd0}); // mov rdi, rbx; call rax
            } else {
                const Word &to = words[op - '0'];
                sites.push_back({to.name, {}, to.line, site, word.line, column, {}}); // publishing
                expand(to, sites.size());
            }
        }
    }

    Code compile(const Word &word)
    {
        fw_frame *frame;                                   // publishing
        must(fw_frame_create(&frame, &error));             // publishing
        fw_frame_push(frame, emit({0x53}), FW_X86_64_RBX); // publishing
        emit({0x48, 0x89, 0xfb});                          // mov rbx, rdi
        expand(word, 0);
        emit({0x48, 0x89, 0xd8});                         // mov rax, rbx
        fw_frame_pop(frame, emit({0x5b}), FW_X86_64_RBX); // publishing
        size_t size = emit({0xc3});                       // ret

        void *code;
        must(fw_jit_allocate(jit, size, &code, &error));
        must(fw_jit_write(jit, code, bytes.data(), size, &error));
        fw_function f = {sizeof f, word.name, code, size, frame, __FILE__, word.line}; // publishing
        f.positions = positions.data(), f.position_count = positions.size();           // publishing
        f.sites = sites.data(), f.site_count = sites.size();                           // publishing
        must(fw_jit_publish(jit, &f, 1, nullptr, &error));                             // publishing
        fw_frame_destroy(frame);                                                       // publishing
        return reinterpret_cast<Code>(code);
    }
};

struct Activation {
    Activation *caller;
    const char *volatile pc;
    void *stack;
};
static thread_local Activation *innermost;

__attribute__((noinline)) static long interpret(const Word &word, long number)
{
    struct Scope : Activation {
        ~Scope()
        {
            __atomic_store_n(&innermost, caller, __ATOMIC_RELEASE);
        }
    } own{{innermost, word.text, __builtin_frame_address(0)}};
    for (__atomic_store_n(&innermost, &own, __ATOMIC_RELEASE); *own.pc; own.pc = own.pc + 1) {
        Word &to = words[*own.pc == '+' ? 0 : *own.pc - '0'];
        number =
            *own.pc == '+' ? number + 1 : (to.code = to.code ?: Compiler().compile(to))(number);
    }
    return number;
}

int main()
try {
    const Word &script = words[3];
    must(fw_jit_create(nullptr, &jit, &error)); // publishing
    fw_function bytecode = {sizeof bytecode, script.name, script.text, strlen(script.text),
                            nullptr,         __FILE__,    script.line, FW_FUNCTION_INTERPRETED};
    fw_interpreter layout = {sizeof layout, &innermost, offsetof(Activation, caller),
                             offsetof(Activation, pc), offsetof(Activation, stack)};
    must(fw_jit_publish(jit, &bytecode, 1, nullptr, &error));
    must(fw_jit_attach(jit, &layout, &error));
    long number = 0;
    try {
        for (;; number++)
            interpret(script, number);
    } catch (const std::overflow_error &overflow) {
        printf("caught at %ld: %s\n", number, overflow.what());
    }
    fw_jit_destroy(jit); // publishing
} catch (const std::exception &failure) {
    fprintf(stderr, "tiny_jit: %s\n", failure.what());
    return 1;
}
