/* What these programs share. They use no test library, so that they also build with musl. */
#ifndef SITUATION_H
#define SITUATION_H

#include <stdio.h>
#include <unistd.h>

#include <framewright/unwind.h>

#define NOINLINE __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory") /* after a call, so it is no tail call */

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (dprintf(2, "%s:%d: %s\n", __FILE__, __LINE__, #condition), _exit(1)))

#ifdef __x86_64__
#define CONTEXT_PC(context) (context)->uc_mcontext.gregs[REG_RIP]
#define CONTEXT_SP(context) (context)->uc_mcontext.gregs[REG_RSP]
#define MODE_BITS 0
#elif defined(__aarch64__)
#define CONTEXT_PC(context) (context)->uc_mcontext.pc
#define CONTEXT_SP(context) (context)->uc_mcontext.sp
#define MODE_BITS 0
#else
#define CONTEXT_PC(context) (context)->uc_mcontext.arm_pc
#define CONTEXT_SP(context) (context)->uc_mcontext.arm_sp
#define MODE_BITS 1
#endif

#define RETURN_ADDRESS() ((void *)((uintptr_t)__builtin_return_address(0) & ~(uintptr_t)MODE_BITS))

enum { MAX_FRAMES = 200 };

static inline bool has_frame(void *const *pcs, int count, const void *pc)
{
    for (int i = 0; i < count; i++) {
        if (pcs[i] == pc)
            return true;
    }
    return false;
}

/* Walks from here in both ways, checks that they agree and pass through `wanted`, and says why they
 * ended. */
static NOINLINE __attribute__((unused)) fw_walk_end walk_through(const void *wanted)
{
    void *pcs[MAX_FRAMES];
    int count = fw_backtrace(pcs, MAX_FRAMES);
    CHECK(has_frame(pcs, count, wanted));
    fw_cursor cursor;
    fw_cursor_init(&cursor, 0);
    int i = 1;
    for (; fw_cursor_step(&cursor); i++)
        CHECK(i < count && (uintptr_t)pcs[i] == fw_cursor_pc(&cursor));
    CHECK(i == count);
    return fw_cursor_end(&cursor);
}

/* musl has no tables, and its outermost functions never return, so their code does not tell. */
static inline bool is_whole(fw_walk_end end)
{
#ifdef __GLIBC__
    return end == FW_END_OUTERMOST;
#else
    return end == FW_END_OUTERMOST || end == FW_END_NO_TABLE;
#endif
}

/* Twice, because the second fast walk runs on cached rules. */
#define CHECK_WHOLE_THROUGH(wanted)                                                                \
    CHECK(is_whole(walk_through(wanted)) && is_whole(walk_through(wanted)))

#endif
