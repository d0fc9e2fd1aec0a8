/* A corrupt stack leads to a page that was readable: vanishing protected|unmapped sp|fp|return
 *
 * The protected page lies in a live frame of this thread, where earlier walks have found frames.
 * The other is unmapped right after the walk's first system call, then after its second, and so on,
 * as another thread might do at any of those moments. That takes -Wl,--wrap=syscall. */
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "situation.h"

enum { PAGE = 4096, FIBER_SIZE = 16 * PAGE };

static enum { CORRUPT_SP, CORRUPT_FP, CORRUPT_RETURN } corruption;
static bool uses_cursor;
static char *page;
static void *wrong_return; /* for CORRUPT_RETURN */
static volatile int zero;
static int calls_until_unmapping;

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*) */
long __real_syscall(long number, ...);
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f);

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    long result = __real_syscall(number, a, b, c, d, e, f);
    if (calls_until_unmapping > 0 && --calls_until_unmapping == 0)
        CHECK(munmap(page, PAGE) == 0);
    return result;
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

static NOINLINE void walk(const ucontext_t *context)
{
    void *pcs[MAX_FRAMES];
    fw_cursor cursor;
    if (!uses_cursor) {
        CHECK((context ? fw_backtrace_context(context, pcs, MAX_FRAMES)
                       : fw_backtrace(pcs, MAX_FRAMES)) > 0);
        return;
    }
    if (context)
        fw_cursor_init_context(&cursor, context, FW_WALK_FOREIGN_CODE);
    else
        fw_cursor_init(&cursor, FW_WALK_FOREIGN_CODE);
    while (fw_cursor_step(&cursor)) {
    }
}

static NOINLINE void walk_corrupted(void)
{
    if (corruption == CORRUPT_SP) {
        ucontext_t context = {0};
        CONTEXT_PC(&context) = (intptr_t)((uintptr_t)wrong_return & ~(uintptr_t)MODE_BITS);
        CONTEXT_SP(&context) = (intptr_t)(page + 64);
        walk(&context);
        return;
    }
#ifndef __arm__ /* whose compilers do not agree on a frame record */
    void *volatile *record = __builtin_frame_address(0);
    unsigned slot = corruption == CORRUPT_RETURN;
    void *saved = record[slot];
    record[slot] = corruption == CORRUPT_RETURN ? wrong_return : page + 64;
    walk(NULL);
    record[slot] = saved;
#endif
}

/* A walk leaves it by its frame pointer. */
static NOINLINE void variable_frame(void)
{
    volatile unsigned char bytes[zero + 16];
    bytes[0] = 0;
    walk_corrupted();
    zero = bytes[0];
}

static NOINLINE void note_return_address(void)
{
    wrong_return = RETURN_ADDRESS();
    CHECK_WHOLE_THROUGH(RETURN_ADDRESS());
}

/* Small frames, all over the pages that the next call uses. */
static NOINLINE void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    volatile unsigned char bytes[256];
    bytes[0] = 0;
    if (depth > 0)
        descend(depth - 1);
    else
        note_return_address();
    zero = bytes[0];
}

static NOINLINE void walk_below_protected_page(void)
{
    _Alignas(PAGE) char own[PAGE];
    memset(own, 0, sizeof own);
    page = own;
    variable_frame();
    CHECK(mprotect(own, PAGE, PROT_NONE) == 0);
    variable_frame();
    CHECK_WHOLE_THROUGH(RETURN_ADDRESS());
    CHECK(mprotect(own, PAGE, PROT_READ | PROT_WRITE) == 0);
    page = NULL;
}

static void walk_while_unmapping(void)
{
    if (corruption == CORRUPT_RETURN)
        wrong_return = page + 64;
    int calls = 0;
    do {
        CHECK(mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
        calls_until_unmapping = ++calls;
        variable_frame();
    } while (calls_until_unmapping == 0 && calls < 200);
    calls_until_unmapping = 0;
}

/* The page lies right above a stack whose end the walk does not know. */
static void on_fiber(char *stack)
{
#ifdef __GLIBC__ /* musl has no makecontext */
    ucontext_t home;
    ucontext_t away;
    CHECK(getcontext(&away) == 0);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_SIZE};
    away.uc_link = &home;
    makecontext(&away, walk_while_unmapping, 0);
    CHECK(swapcontext(&home, &away) == 0);
#else
    (void)stack;
#endif
}

int main(int count, char **arguments)
{
    CHECK(count == 3);
    corruption = strcmp(arguments[2], "sp") == 0   ? CORRUPT_SP
                 : strcmp(arguments[2], "fp") == 0 ? CORRUPT_FP
                                                   : CORRUPT_RETURN;
    char *fiber =
        mmap(NULL, FIBER_SIZE + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 4; round++) {
        uses_cursor = round % 2;
        descend(100);
        if (strcmp(arguments[1], "protected") == 0) {
            walk_below_protected_page();
        } else {
            page = fiber + FIBER_SIZE;
            walk_while_unmapping();
            on_fiber(fiber);
        }
    }
    return 0;
}
