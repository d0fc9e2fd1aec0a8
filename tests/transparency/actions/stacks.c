/* Alternate signal stacks. */
#include <alloca.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "actions.h"

enum { PAGE = 4096, AREA_SIZE = 512 << 10, NEARBY = 128 << 10 };

/* Each of a thread's alternate stacks begins here, above a guard page. */
static _Thread_local char *area;

static char *own_area(void)
{
    if (!area) {
        char *guard = mmap(NULL, PAGE + AREA_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        area = guard + PAGE;
        mprotect(area, AREA_SIZE, PROT_READ | PROT_WRITE);
    }
    return area;
}

const char *name_of_stack(const void *address)
{
    if (area && (uintptr_t)address - (uintptr_t)area < AREA_SIZE)
        return "the alternate stack";
    return (uintptr_t)landing - (uintptr_t)address < NEARBY ? "the thread's stack"
                                                            : "a stranger's stack";
}

static void show_stack(const stack_t *stack)
{
    if (stack->ss_flags & SS_DISABLE)
        say("no alternate stack");
    else
        say("alternate stack: %s, size %zu, flags %x",
            stack->ss_sp == area ? "ours" : "a stranger's", stack->ss_size,
            (unsigned)stack->ss_flags);
}

void set_alternate_stack(size_t size, int flags)
{
    stack_t before;
    int result =
        sigaltstack(&(stack_t){.ss_sp = own_area(), .ss_flags = flags, .ss_size = size}, &before);
    say("result %d", result);
    if (result == 0)
        show_stack(&before);
}

void show_alternate_stack(void)
{
    stack_t stack;
    sigaltstack(NULL, &stack);
    show_stack(&stack);
}

static struct {
    size_t room;
    unsigned microseconds;
    const char *volatile stack;
} small;

/* It logs nothing, since that takes more stack than it has. */
static void use_room(int signal)
{
    size_t size = small.room;
    volatile char *room = alloca(size);
    for (size_t i = 0; i < size; i++)
        room[i] = (char)signal;
    burn(small.microseconds);
    small.stack = name_of_stack((const char *)room);
    for (size_t i = 0; i < size; i++) {
        if (room[i] != (char)signal)
            small.stack = "a stack that was overwritten";
    }
}

void handle_on_small_stack(size_t room, int flags, unsigned microseconds)
{
    const size_t for_calls = 1024;
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + room + for_calls;
    sigset_t mask = block_everything();
    sigset_t only = set_of(BIT(SIGVTALRM));
    stack_t before;
    small.room = room;
    small.microseconds = microseconds;
    small.stack = "no stack";
    sigaltstack(&(stack_t){.ss_sp = own_area(), .ss_flags = flags, .ss_size = size}, &before);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = use_room, .sa_flags = SA_ONSTACK}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(SIGVTALRM);
    say("the handler ran on %s", small.stack);
    burn(microseconds);
    signal(SIGVTALRM, SIG_DFL);
    sigaltstack(&before, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}
