// Publishes and retires batches of many lengths in memory of its own, so that each new one lies
// over the boundaries of old ones. Throws from the start, the middle and the end of each function.
#include <cxxabi.h>

#include <vector>

#include "assembler.h"

extern "C" void __gxx_personality_v0();

enum { CELL_SIZE = 16, CELL_COUNT = 40000, ROUNDS = 12000, MOST_FUNCTIONS = 4, CALLS = 3 };

using Leaf = void();
using Generated = long(Leaf *leaf);

struct Batch {
    fw_code *code;
    size_t first_cell, cell_count;
    std::vector<fw_function> functions;
};

static fw_jit *jit;
static uint8_t *memory;
static bool is_taken[CELL_COUNT];
static unsigned seed = 1;
static unsigned calls_until_throw, caught_by_pads;

static unsigned below(unsigned limit)
{
    return static_cast<unsigned>(rand_r(&seed)) % limit;
}

static void count_down()
{
    if (calls_until_throw-- == 0)
        throw 42;
}

static void handle(void *exception)
{
    abi::__cxa_begin_catch(exception);
    caught_by_pads++;
    abi::__cxa_end_catch();
}

static void emit_nops(assembler *a, size_t count)
{
    while (count-- > 0)
        emit(a, "\x90");
}

static void emit_leave(assembler *a, ptrdiff_t grown)
{
    fw_frame_begin_epilogue(a->frame);
    emit_grow(a, -grown);
    emit_pop(a, RBX);
    fw_frame_end_epilogue(a->frame, emit_return(a));
}

// The frame has another size at each call, and a landing pad catches what the last call throws. So
// an FDE that counts from the wrong address cannot pass.
static void assemble(assembler *a)
{
    assembler_begin(a);
    emit_push(a, RBX);
    emit_lea(a, RBX, RDI, 0);
    size_t call_end = 0;
    for (int i = 0; i < CALLS; i++) {
        emit_nops(a, below(60));
        emit_grow(a, 16);
        call_end = emit(a, "\xff\xd3"); // call rbx
    }
    emit_leave(a, 16 * CALLS);
    fw_frame_set_personality(a->frame, __gxx_personality_v0, nullptr);
    fw_frame_catch(a->frame, call_end - 2, call_end, a->size, &typeid(int));
    emit_lea(a, RDI, RAX, 0);
    emit_call(a, reinterpret_cast<uintptr_t>(handle));
    emit_leave(a, 16 * CALLS);
}

static void throw_through(const Batch &batch)
{
    for (const fw_function &function : batch.functions) {
        unsigned caught_here = 0;
        caught_by_pads = 0;
        for (unsigned call = 0; call < CALLS; call++) {
            calls_until_throw = call;
            try {
                reinterpret_cast<Generated *>(const_cast<void *>(function.code))(count_down);
            } catch (int) {
                caught_here++;
            }
        }
        EXPECT(caught_here == CALLS - 1 && caught_by_pads == 1);
    }
}

static void mark_cells(const Batch &batch, bool value)
{
    for (size_t i = 0; i < batch.cell_count; i++)
        is_taken[batch.first_cell + i] = value;
}

// False if the place that it has drawn is not free.
static bool publish(Batch *batch)
{
    static assembler assemblers[MOST_FUNCTIONS];
    batch->first_cell = below(CELL_COUNT - MOST_FUNCTIONS * MAX_CODE_SIZE / CELL_SIZE);
    for (unsigned i = 0, count = 1 + below(MOST_FUNCTIONS); i < count; i++) {
        assembler *a = &assemblers[i];
        assemble(a);
        uint8_t *code = memory + (batch->first_cell + batch->cell_count) * CELL_SIZE;
        batch->functions.push_back(function_at(code, a->size, "reusing", a->frame));
        batch->cell_count += (a->size + CELL_SIZE - 1) / CELL_SIZE;
    }
    for (size_t i = 0; i < batch->cell_count; i++) {
        if (is_taken[batch->first_cell + i])
            return false;
    }
    mark_cells(*batch, true);
    for (size_t i = 0; i < batch->functions.size(); i++)
        memcpy(const_cast<void *>(batch->functions[i].code), assemblers[i].bytes,
               assemblers[i].size);
    MUST(fw_jit_publish(jit, batch->functions.data(), batch->functions.size(), &batch->code,
                        &error));
    return true;
}

int main()
{
    enum { LIVE_BATCHES = 400 };
    MUST(fw_jit_create(nullptr, &jit, &error));
    memory = static_cast<uint8_t *>(mmap(nullptr, CELL_COUNT * CELL_SIZE,
                                         PROT_READ | PROT_WRITE | PROT_EXEC,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    EXPECT(memory != MAP_FAILED);
    std::vector<Batch> live(LIVE_BATCHES);
    for (int round = 0; round < ROUNDS; round++) {
        Batch &batch = live[below(LIVE_BATCHES)];
        throw_through(batch); // after all that has come and gone around it
        fw_jit_retire(jit, batch.code);
        mark_cells(batch, false);
        do
            batch = {};
        while (!publish(&batch));
        throw_through(batch);
    }
    fw_jit_destroy(jit);
    puts("done");
}
