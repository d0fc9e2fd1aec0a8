// publish WAY COUNT ORDER: describes and publishes functions, and retires them "oldest" first or
// "shuffled". Prints, for each function, the nanoseconds of that and of writing its code, and the
// bytes of memory beside its code, name and tables.
#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>

#include "functions.h"

extern "C" const uint32_t *_Unwind_Find_FDE(const void *pc, void *bases[3]);

static double anonymous_bytes()
{
    std::ifstream file("/proc/self/smaps_rollup");
    double kilobytes = 0;
    for (std::string word; file >> word && word != "Anonymous:";) {
    }
    file >> kilobytes;
    return 1024 * kilobytes;
}

static size_t own_bytes(const Functions::Function &function)
{
    void *bases[3];
    const uint32_t *fde = _Unwind_Find_FDE(function.code, bases);
    const uint32_t *cie = fde + 1 - fde[1] / sizeof *fde;
    return 32 + strlen(function.name) + 1 + fde[0] + cie[0] + 3 * sizeof *fde;
}

int main(int, char **arguments)
try {
    size_t count = std::stoul(arguments[2]);
    Functions functions(arguments[1], count);
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    if (strcmp(arguments[3], "shuffled") == 0)
        std::shuffle(order.begin(), order.end(), std::mt19937(count));
    fw_frame *frame = functions.a.frame;
    assemble_caller(&functions.a, 1, 0);

    double memory = anonymous_bytes();
    uint64_t start = now();
    for (size_t i = 0; i < count; i++)
        functions.place(i);
    uint64_t placed = now();
    for (size_t i = 0; i < count; i++) {
        if (functions.is_ours) {
            fw_frame_reset(frame);
            fw_frame_push(frame, 1, RBX);
            fw_frame_pop(frame, CALLER_SIZE - 1, RBX);
        }
        functions.publish(i, CALLER_SIZE);
    }
    uint64_t elapsed = now() - placed;
    memory = (anonymous_bytes() - memory) / double(count);
    if (functions.way == "ours")
        memory -= double(own_bytes(functions.all.back()));
    elapsed -= now();
    for (size_t index : order)
        functions.retire(index);
    elapsed += now();
    printf("%.1f %.1f %.1f\n", double(elapsed) / double(count),
           double(placed - start) / double(count), memory);
} catch (...) {
    return 2;
}
