// Two nesting signals rain on threads that throw, allocate, load libraries and walk.
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <stdexcept>
#include <thread>
#include <vector>

#include "situation.h"

namespace
{

constexpr int threads_per_job = 2;
constexpr int walks_per_thread = 3000;

const char *library_paths[2];
void *libgcc;
thread_local void *volatile anchor;
thread_local std::atomic<int> walks;

// While libgcc installs a landing pad's registers, its table describes neither frame.
bool is_in_libgcc(void *pc)
{
    dl_find_object found{};
    return _dl_find_object(pc, &found) == 0 && found.dlfo_link_map == libgcc;
}

void on_signal(int /*number*/, siginfo_t * /*info*/, void *context)
{
    void *pcs[MAX_FRAMES];
    int count = fw_backtrace_context(context, pcs, MAX_FRAMES);
    fw_cursor cursor;
    fw_cursor_init_context(&cursor, context, 0);
    bool is_excused = false;
    int frames = 0;
    do {
        CHECK(frames < count && reinterpret_cast<uintptr_t>(pcs[frames]) == fw_cursor_pc(&cursor));
        if (frames == 0 || fw_cursor_found_by(&cursor) == FW_FOUND_BY_SIGNAL_FRAME)
            is_excused |= is_in_libgcc(pcs[frames]);
        frames++;
    } while (fw_cursor_step(&cursor));
    CHECK(frames == count);
    CHECK(is_excused || (fw_cursor_end(&cursor) == FW_END_OUTERMOST &&
                         (anchor == nullptr || has_frame(pcs, count, anchor))));
    walks++;
}

void throws(unsigned round)
{
    try {
        std::vector<int> cleanup(round % 9);
        throw std::runtime_error("storm");
    } catch (const std::exception &error) {
        CHECK(std::strcmp(error.what(), "storm") == 0);
    }
}

void allocates(unsigned round)
{
    void *volatile block = std::malloc(round * 4099 % 400000 + 1);
    std::free(block);
}

void walks_itself()
{
    CHECK_WHOLE_THROUGH(anchor);
}

void loads(unsigned round)
{
    void *library = dlopen(library_paths[round % 2], RTLD_LAZY);
    CHECK(library);
    reinterpret_cast<void (*)(void (*)())>(dlsym(library, "call_back"))(walks_itself);
    dlclose(library);
}

timer_t rain(int number, long nanoseconds)
{
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = number;
    event._sigev_un._tid = gettid();
    timer_t timer = nullptr;
    itimerspec period{{0, nanoseconds}, {0, nanoseconds}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &period, nullptr) == 0);
    return timer;
}

NOINLINE void work(void (*job)(unsigned))
{
    anchor = RETURN_ADDRESS();
    timer_t timers[] = {rain(SIGUSR1, 210000), rain(SIGUSR2, 330000)};
    for (unsigned round = 0; walks < walks_per_thread; round++)
        job(round);
    for (timer_t timer : timers)
        timer_delete(timer);
    anchor = nullptr;
}

} // namespace

int main(int count, char **arguments)
{
    CHECK(count == 3);
    library_paths[0] = arguments[1];
    library_paths[1] = arguments[2];
    libgcc = dlopen("libgcc_s.so.1", RTLD_NOW);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    CHECK(sigaction(SIGUSR1, &action, nullptr) == 0 && sigaction(SIGUSR2, &action, nullptr) == 0);

    std::vector<std::thread> threads;
    for (auto job : {throws, allocates, loads, +[](unsigned) { walks_itself(); }}) {
        for (int i = 0; i < threads_per_job; i++)
            threads.emplace_back(work, job);
    }
    for (std::thread &thread : threads)
        thread.join();
    return 0;
}
