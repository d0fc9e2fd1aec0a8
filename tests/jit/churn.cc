// Publishes and retires in a loop while other threads throw, walk, look up and are sampled:
//     churn PLACEMENT ROUNDS [gentle]
// Prints the numbers of throws and of sampled bytes, and how many kilobytes the process grew by.
#include <framewright/profile.h>

#include <atomic>
#include <climits>
#include <fstream>
#include <thread>
#include <utility>

#include "assembler.h"
#include "random.h"

using Caller = void(void (*)());

enum { LIVE_COUNT = 64 };

static fw_jit *jit;
static enum placement where;
static bool is_gentle; // no signals, and no lookups of code that another thread is retiring
static std::atomic<bool> is_done;
static std::atomic<long> throws;
static std::atomic<uint8_t *> recent;

struct Function {
    fw_code *published;
    void *code;

    void make(assembler *a, const void *callee, uint64_t *state)
    {
        assemble_caller(a, reinterpret_cast<uintptr_t>(callee), random_below(state, 4));
        for (uint32_t padding = random_below(state, 200); padding > 0; padding--)
            emit(a, "\xcc");
        code = publish_code(jit, a, "churned", where, &published);
        recent.store(static_cast<uint8_t *>(code), std::memory_order_relaxed);
    }

    void drop() const
    {
        fw_jit_retire(jit, published);
        release_code(jit, code, where);
    }
};

static thread_local int depth;

__attribute__((noinline)) static void walk_and_throw()
{
    void *pcs[64];
    int count = fw_backtrace(pcs, 64);
    EXPECT(count == (depth = depth ?: count));
    fw_jit_frame frame;
    for (int i = 1; i <= 2; i++)
        EXPECT(fw_jit_lookup(pcs[i], &frame, 1) == 1 && strcmp(frame.function, "churned") == 0);
    throw 1;
}

// Its own functions lie between those that the other threads retire.
__attribute__((no_sanitize("undefined"))) static void keep_throwing(uint64_t state)
{
    assembler a = {};
    while (!is_done) {
        Function inner = {};
        Function outer = {};
        inner.make(&a, nullptr, &state);
        outer.make(&a, inner.code, &state);
        for (int i = 0; i < 20; i++) {
            fw_jit_frame frames[2];
            int count = is_gentle ? 0 : fw_jit_lookup(recent.load() + i, frames, 2);
            EXPECT(count == 0 || (count == 1 && frames[0].line == 0 && !frames[0].file));
            try {
                reinterpret_cast<Caller *>(outer.code)(walk_and_throw);
            } catch (int) {
                throws++;
            }
        }
        inner.drop();
        outer.drop();
    }
    fw_frame_destroy(a.frame);
}

static long resident_kilobytes()
{
    long pages[2] = {};
    std::ifstream("/proc/self/statm") >> pages[0] >> pages[1];
    return 4 * pages[1];
}

static void churn(long rounds)
{
    assembler a = {};
    uint64_t state = 1;
    Function live[LIVE_COUNT] = {};
    for (long round = 0; round < rounds; round++) {
        Function &function = live[random_below(&state, LIVE_COUNT)];
        if (function.code)
            function.drop();
        function.make(&a, nullptr, &state);
    }
    for (Function &function : live)
        function.drop();
    fw_frame_destroy(a.frame);
}

// The neighbours on both sides share its first and last entries in the unwinders' search table.
__attribute__((no_sanitize("undefined"))) static void crowd_a_thrower(long rounds)
{
    enum { SIZE = 40, COUNT = 5 };
    assembler a = {};
    assemble_caller(&a, 0, 1);
    for (a.size = SIZE; a.size < size_t{COUNT} * SIZE; a.size += SIZE)
        memcpy(a.bytes + a.size, a.bytes, SIZE);
    auto *code = static_cast<uint8_t *>(place_code(jit, &a, ALLOCATED));
    auto toggle = [&](size_t index, fw_code **published) {
        fw_function function = function_at(code + index * SIZE, SIZE, "crowded", a.frame);
        if (*published)
            fw_jit_retire(jit, std::exchange(*published, nullptr));
        else
            MUST(fw_jit_publish(jit, &function, 1, published, &error));
    };
    std::atomic<bool> has_ended = false;
    std::thread thrower([&]() __attribute__((no_sanitize("undefined"))) {
        for (fw_code *own = nullptr; !has_ended; toggle(2, &own)) {
            toggle(2, &own);
            try {
                reinterpret_cast<Caller *>(code + size_t{2} * SIZE)([] { throw 1; });
            } catch (int) {
                throws++;
            }
        }
    });
    fw_code *others[COUNT] = {};
    uint64_t state = 1;
    for (long round = 0; round < 10 * rounds; round++) {
        size_t index = (3 + random_below(&state, COUNT - 1)) % COUNT;
        toggle(index, &others[index]);
    }
    has_ended = true;
    thrower.join();
    fw_frame_destroy(a.frame);
}

static bool count_bytes(void *total, const void *, size_t size)
{
    *static_cast<size_t *>(total) += size;
    return true;
}

int main(int count, char **arguments)
{
    is_gentle = count > 3;
    where = placement_named(arguments[1]);
    long rounds = strtol(arguments[2], nullptr, 10);
    fw_profiler *profiler;
    fw_profiler_options options = {sizeof options, 5000, FW_CLOCK_BEST};
    MUST(fw_jit_create(nullptr, &jit, &error));
    MUST(fw_profiler_create(&options, &profiler, &error));
    std::thread throwers[] = {std::thread(keep_throwing, 2), std::thread(keep_throwing, 3)};
    if (!is_gentle)
        MUST(fw_profiler_start(profiler, &error));
    churn(rounds);
    size_t sampled = 0;
    fw_profiler_stop(profiler);
    MUST(fw_profiler_drain(profiler, count_bytes, &sampled, &error));
    fw_profiler_destroy(profiler);

    // A leak shows in each stretch, and the first use of a cache's pages does not.
    long growth = LONG_MAX;
    for (int stretch = 0; stretch < 3; stretch++) {
        long before = resident_kilobytes();
        churn(rounds);
        growth = std::min(growth, resident_kilobytes() - before);
    }
    is_done = true;
    for (std::thread &thread : throwers)
        thread.join();
    crowd_a_thrower(rounds);
    fw_jit_destroy(jit);
    printf("%ld %zu %ld\n", throws.load(), sampled, growth);
}
