/* Many small functions, made known one by one: by Framewright, or by __register_frame. */
#ifndef BENCH_FUNCTIONS_H
#define BENCH_FUNCTIONS_H

#include <string>
#include <vector>

#include "../unwind/timing.h"
#include "assembler.h"

extern "C" void __register_frame(const void *frames);
extern "C" void __deregister_frame(const void *frames);

enum { SLOT_SIZE = 64, CALLER_SIZE = 17 };

/* What a JIT would write for assemble_caller's function. */
struct __attribute__((packed)) PeerTable {
    uint8_t cie[24] = {20, 0, 0,    0,  0, 0, 0,  0, 1, 'z',  'R',
                       0,  1, 0x78, 16, 1, 0, 12, 7, 8, 0x90, 1};
    uint32_t length = 36, cie_distance = 28;
    const void *start = nullptr;
    uint64_t size = CALLER_SIZE;
    uint8_t program[16] = {0, 0x41, 0x0e, 16, 0x83, 2, 0x4f, 0x0e, 8, 0xc3};
    uint32_t terminator = 0;
};

/* `way` is "ours" for code in our range, "elsewhere" for code outside it, or "libgcc" or "llvm". */
struct Functions {
    std::string way;
    bool is_ours = way == "ours" || way == "elsewhere";
    fw_jit *jit = nullptr;
    assembler a = {};
    struct Function {
        uint8_t *code;
        void *published;
        char name[16];
    };
    std::vector<Function> all;
    uint8_t *own_memory = nullptr;

    Functions(const char *chosen, size_t count) : way(chosen), all(count)
    {
        for (size_t i = 0; i < count; i++)
            snprintf(all[i].name, sizeof all[i].name, "function_%u", (unsigned)i % 1000000);
        assembler_begin(&a);
        if (is_ours)
            MUST(fw_jit_create(nullptr, &jit, &error));
        if (way != "ours")
            own_memory = static_cast<uint8_t *>(mmap(nullptr, count * SLOT_SIZE + 1,
                                                     PROT_READ | PROT_WRITE | PROT_EXEC,
                                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    }

    /* Puts the assembler's code in memory. */
    void place(size_t index)
    {
        all[index].code = static_cast<uint8_t *>(
            own_memory ? memcpy(own_memory + index * SLOT_SIZE, a.bytes, a.size)
                       : place_code(jit, &a, ALLOCATED));
    }

    /* With the assembler's frame. */
    void publish(size_t index, size_t size)
    {
        Function &made = all[index];
        if (!is_ours) {
            auto *table = new PeerTable;
            table->start = made.code;
            made.published = table;
            return __register_frame(peer_argument(table));
        }
        fw_function function = function_at(made.code, size, made.name, a.frame);
        fw_code *code;
        MUST(fw_jit_publish(jit, &function, 1, &code, &error));
        made.published = code;
    }

    void retire(size_t index)
    {
        if (is_ours)
            return fw_jit_retire(jit, static_cast<fw_code *>(all[index].published));
        auto *table = static_cast<PeerTable *>(all[index].published);
        __deregister_frame(peer_argument(table));
        delete table;
    }

    const void *peer_argument(const PeerTable *table) const
    {
        return table->cie + (way == "llvm" ? sizeof table->cie : 0);
    }
};

#endif
