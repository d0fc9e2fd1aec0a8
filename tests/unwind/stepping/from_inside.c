/* Linked into a program with --wrap=main, this sets the trap flag and checks the walks of a signal
 * handler at every instruction from main to the last system call. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "shadow.h"

int real_main(int count, char **arguments) __asm__("__real_main");
int wrap_main(int count, char **arguments) __asm__("__wrap_main");

static struct shadow shadow;

static fw_registers registers_of(const ucontext_t *context)
{
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15};
    fw_registers registers = {.pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP], .known = 0xffff};
    for (int i = 0; i < 16; i++)
        registers.value[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
    return registers;
}

static bool lists_the_cursors_frames(void *const *pcs, int count, fw_cursor cursor)
{
    int i = 0;
    do {
        if (i == count || (uintptr_t)pcs[i++] != fw_cursor_pc(&cursor))
            return false;
    } while (fw_cursor_step(&cursor));
    return i == count;
}

static void check_fast_walks(const ucontext_t *context, const fw_cursor *cursor)
{
    void *pcs[SHADOW_DEPTH];
    int count = fw_backtrace_context(context, pcs, SHADOW_DEPTH);
    if (!lists_the_cursors_frames(pcs, count, *cursor))
        shadow_complain(fw_cursor_pc(cursor), "fast-differs");
    /* From here, the handler and the signal's return code come first. */
    void *from_here[SHADOW_DEPTH];
    int total = fw_backtrace(from_here, SHADOW_DEPTH);
    int skipped = 0;
    while (skipped < total && from_here[skipped] != pcs[0])
        skipped++;
    if (total - skipped != count ||
        memcmp((void *)(from_here + skipped), (void *)pcs, count * sizeof *pcs) != 0)
        shadow_complain(fw_cursor_pc(cursor), "handler-differs");
}

static bool is_last_instruction(const fw_registers *now)
{
    return now->value[FW_X86_64_RAX] == SYS_exit_group &&
           memcmp((const void *)now->pc, "\x0f\x05", 2) == 0;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    fw_registers now = registers_of(context);
    fw_cursor cursor;
    fw_cursor_init_context(&cursor, context, 0);
    if (shadow.last.pc == 0)
        shadow_adopt(&shadow, cursor);
    shadow_advance(&shadow, &now, *(const uint64_t *)now.value[FW_X86_64_RSP]);
    shadow_compare(&shadow, cursor);
    check_fast_walks(context, &cursor);
    if (is_last_instruction(&now))
        shadow_report(getpid());
}

int wrap_main(int count, char **arguments)
{
    static char stack[1 << 17];
    stack_t alternate = {.ss_sp = stack, .ss_size = sizeof stack};
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (sigaltstack(&alternate, NULL) != 0 || sigaction(SIGTRAP, &action, NULL) != 0 ||
        fw_unwind_load_debug_frames(NULL) != FW_OK)
        abort();
    __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" ::: "memory", "cc");
    exit(real_main(count, arguments));
}
