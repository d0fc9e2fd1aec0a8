// throw WAY COUNT WORK: publishes functions, of which ten, spread evenly, call each other. Ten
// native functions do the same. Prints nanoseconds, through generated and through native frames:
//     first, first-native   the process's first throw, through those frames alone
//     later, pads, threads  the best of alternate batches; with cleanups; on two threads at once
//     walk                  of fw_backtrace, through fifty frames, less a walk through none
#include <unwind.h>

#include <algorithm>
#include <thread>

#include "functions.h"

extern "C" void __gxx_personality_v0();

using Leaf = void();
using Chain = void(Leaf *);

enum { DEPTH = 10, WALK_DEPTH = 50 };

__attribute__((noinline)) static void clean_up()
{
    __asm__ volatile("");
}

template <int Depth, bool HasPads> __attribute__((noinline)) static void native(Leaf *leaf)
{
    struct Guard {
        ~Guard()
        {
            if (HasPads)
                clean_up();
        }
    } guard;
    if constexpr (Depth > 1)
        native<Depth - 1, HasPads>(leaf);
    else
        leaf();
    __asm__ volatile("" ::: "rbx");
}

static void add_pad(assembler *a)
{
    fw_frame_set_personality(a->frame, __gxx_personality_v0, nullptr);
    fw_frame_cleanup(a->frame, 1, a->size - 2, a->size);
    fw_frame_enter(a->frame, a->size, a->frame, 1);
    emit(a, "\x48\x89\xc3"); // mov rbx, rax
    emit_call(a, reinterpret_cast<uintptr_t>(clean_up));
    emit(a, "\x48\x89\xdf"); // mov rdi, rbx
    emit_call(a, reinterpret_cast<uintptr_t>(_Unwind_Resume));
    emit(a, "\xcc");
}

static void call_leaf(Leaf *leaf)
{
    leaf();
}

static Chain *generate(Functions &functions, size_t depth, bool has_pads)
{
    auto callee = reinterpret_cast<uintptr_t>(call_leaf); // a jump, which leaves no frame
    size_t spacing = functions.all.size() / depth;
    for (size_t i = 0; i < functions.all.size(); i++) {
        assemble_caller(&functions.a, callee, 0);
        if (has_pads)
            add_pad(&functions.a);
        functions.place(i);
        functions.publish(i, functions.a.size);
        if (i % spacing == spacing / 2)
            callee = reinterpret_cast<uintptr_t>(functions.all[i].code);
    }
    return reinterpret_cast<Chain *>(callee);
}

static double time_throws(Chain *chain, int count)
{
    int caught = 0;
    uint64_t start = now();
    for (int i = 0; i < count; i++) {
        try {
            chain([] { throw 1; });
        } catch (int) {
            caught++;
        }
    }
    EXPECT(caught == count);
    return double(now() - start) / count;
}

static double time_two_threads(Chain *chain, int count)
{
    double other = 0;
    std::thread thread([&] { other = time_throws(chain, 10 * count); });
    double own = time_throws(chain, 10 * count);
    thread.join();
    return (own + other) / 2;
}

static double walk_time;
static int walk_depth;

static void walk()
{
    void *pcs[MAX_FRAMES];
    uint64_t start = now();
    for (int i = 0; i < 1000; i++)
        walk_depth = fw_backtrace(pcs, MAX_FRAMES);
    walk_time = double(now() - start) / 1000;
}

static double time_walks(Chain *chain, int)
{
    chain(walk);
    return walk_time;
}

int main(int, char **arguments)
try {
    std::string work = arguments[3];
    Functions functions(arguments[1], std::stoul(arguments[2]));
    Chain *own = work == "pads"   ? native<DEPTH, true>
                 : work == "walk" ? native<WALK_DEPTH, false>
                                  : native<DEPTH, false>;
    Chain *generated =
        functions.all.empty()
            ? own
            : generate(functions, work == "walk" ? WALK_DEPTH : DEPTH, work == "pads");
    double first = time_throws(work == "first-native" ? own : generated, 1);
    if (work.rfind("first", 0) == 0)
        return printf("%.0f\n", first) < 0;

    auto *measure = work == "walk"      ? time_walks
                    : work == "threads" ? time_two_threads
                                        : time_throws;
    int count = std::clamp(int(1e6 / time_throws(generated, 1)), 1, 50);
    std::vector<double> times[3];
    for (uint64_t start = now(); now() - start < 300000000 || times[0].size() < 3;) {
        times[0].push_back(measure(generated, count));
        int depth = walk_depth;
        times[1].push_back(measure(own, count));
        EXPECT(depth == walk_depth);
        times[2].push_back(work == "walk" ? measure(call_leaf, count) : 0);
    }
    // Two threads are at their best when they happen not to run at once, so there it is the median.
    for (auto &list : times)
        std::sort(list.begin(), list.end());
    size_t rank = work == "threads" ? times[0].size() / 2 : 0;
    printf("%.1f %.1f %.0f\n", times[0][rank] - times[2][0], times[1][rank] - times[2][0], first);
} catch (...) {
    return 2;
}
