/* Protected calls whose stacks are not simple: abandoned NAME. It prints which call took a fault.
 */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <framewright/crash.h>
#include <string>
#include <ucontext.h>

// NOLINTBEGIN(clang-analyzer-*,misc-no-recursion): faults on purpose
#define FRAME static __attribute__((noinline))

extern "C" void fault_without_trace(void *);

static ucontext_t scheduler, task;
static volatile int zero;

FRAME void protect(const char *name, void (*function)(void *))
{
    if (fw_protected_call(function, nullptr, nullptr, nullptr) != FW_OK)
        std::printf("%s\n", name);
    std::fflush(stdout);
}

FRAME void throw_from_below(void *)
{
    volatile char room[6000];
    room[0] = 0;
    protect("dead", [](void *) { throw 1; });
    zero = room[0] != 0;
}

/* The record of the call that was left lies untouched in its buffer. */
FRAME void fault_over_the_dead(void *)
{
    char buffer[16384];
    buffer[0] = 0;
    fault_without_trace(buffer);
}

FRAME void throw_and_fault(void *)
{
    try {
        throw_from_below(nullptr);
    } catch (int) {
        zero = 0;
    }
    fault_over_the_dead(nullptr);
}

FRAME void start_task(void (*function)())
{
    getcontext(&task);
    task.uc_stack.ss_size = 1 << 20;
    task.uc_stack.ss_sp = std::malloc(task.uc_stack.ss_size);
    task.uc_link = &scheduler;
    makecontext(&task, function, 0);
    swapcontext(&scheduler, &task);
}

FRAME void yield_and_fault(void *)
{
    swapcontext(&task, &scheduler);
    zero = *static_cast<volatile int *>(nullptr);
}

FRAME void protect_task()
{
    protect("task", yield_and_fault);
}

FRAME void recurse(void *)
{
    volatile char frame[200];
    frame[0] = 0;
    if (!zero)
        recurse(nullptr);
    zero = frame[0] != 0;
}
// NOLINTEND(clang-analyzer-*,misc-no-recursion)

int main(int count, char **arguments) // NOLINT(bugprone-exception-escape)
{
    const std::string name = count > 1 ? arguments[1] : "";
    if (fw_crash_install(nullptr, nullptr) != FW_OK)
        return 1;
    if (name == "thrown")
        throw_and_fault(nullptr);
    if (name == "thrown_inside")
        protect("outer", throw_and_fault);
    for (int i = 0; name == "overflows" && i < 3; i++)
        protect("deep", recurse);
    if (name == "suspended") {
        start_task(protect_task);
        fault_without_trace(nullptr);
    }
    if (name == "interleaved") {
        protect("scheduler", [](void *) { start_task(protect_task); });
        swapcontext(&scheduler, &task);
    }
    return 0;
}
