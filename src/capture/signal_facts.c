#include "capture/signal_facts.h"

#include <signal.h>

#include "base/compiler.h"

enum {
    STACK_PROBE_REACH = 128 << 10, /* how far below sp a runtime tests for room */
    LARGEST_FRAME = 64 << 20,
    ANY_SIGNAL = 0,
};

const char *signal_name(int number)
{
#define NAMED(name) [name] = #name
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGUSR1), NAMED(SIGSEGV),
        NAMED(SIGUSR2), NAMED(SIGALRM), NAMED(SIGTERM), NAMED(SIGSTOP), NAMED(SIGXCPU),
        NAMED(SIGXFSZ), NAMED(SIGSYS)};
#undef NAMED
    return (size_t)number < COUNT_OF(names) ? names[number] : NULL;
}

const char *signal_cause(const struct signal_facts *signal)
{
    static const struct {
        int number, code;
        const char *text;
    } causes[] = {
        {SIGSEGV, SEGV_MAPERR, "address not mapped"},
        {SIGSEGV, SEGV_ACCERR, "access not permitted"},
        {SIGSEGV, SEGV_PKUERR, "protection key"},
        {SIGSEGV, SI_KERNEL, "general protection fault, as from a wild or misaligned address"},
        {SIGBUS, BUS_ADRALN, "misaligned address"},
        {SIGBUS, BUS_ADRERR, "no such memory, as past the end of a mapped file"},
        {SIGBUS, BUS_MCEERR_AR, "hardware memory error"},
        {SIGBUS, SI_KERNEL, "stack fault, as from a wild stack or frame pointer"},
        {SIGILL, ILL_ILLOPC, "illegal instruction"},
        {SIGILL, ILL_ILLOPN, "illegal instruction"},
        {SIGILL, ILL_PRVOPC, "privileged instruction"},
        {SIGFPE, FPE_INTDIV, "integer division by zero, or its overflow"},
        {SIGFPE, FPE_INTOVF, "integer overflow"},
        {SIGFPE, FPE_FLTDIV, "floating-point division by zero"},
        {SIGFPE, FPE_FLTOVF, "floating-point overflow"},
        {SIGFPE, FPE_FLTUND, "floating-point underflow"},
        {SIGFPE, FPE_FLTRES, "inexact floating-point result"},
        {SIGFPE, FPE_FLTINV, "invalid floating-point operation"},
        {SIGTRAP, TRAP_BRKPT, "breakpoint"},
        {SIGTRAP, SI_KERNEL, "breakpoint"},
        {SIGTRAP, TRAP_TRACE, "single step"},
        {SIGSYS, 1, "system call refused by a seccomp filter"},
        {ANY_SIGNAL, SI_USER, "sent"},
        {ANY_SIGNAL, SI_QUEUE, "sent"},
        {ANY_SIGNAL, SI_TKILL, "raised"},
    };
    if (signal->is_overflow)
        return "stack overflow";
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (causes[i].code == signal->code &&
            (causes[i].number == signal->number || causes[i].number == ANY_SIGNAL))
            return causes[i].text;
    }
    return NULL;
}

bool signal_has_address(const struct signal_facts *signal)
{
    return (signal->number == SIGSEGV || signal->number == SIGBUS) && signal->code > 0 &&
           signal->code < SI_KERNEL;
}

bool signal_follows_trap(int64_t number, int64_t code)
{
    return number == SIGTRAP && code == SI_KERNEL;
}

void signal_deduce(struct signal_facts *signal, uint64_t pc, uint64_t sp, bool sp_is_readable)
{
    if (!signal_has_address(signal))
        return;
    if (signal->address == pc)
        signal->access = FW_ACCESS_EXECUTE;
    signal->is_overflow = signal->number == SIGSEGV && signal->access != FW_ACCESS_EXECUTE &&
                          sp > LARGEST_FRAME &&
                          (sp - signal->address <= STACK_PROBE_REACH ||
                           (!sp_is_readable && signal->address - sp < LARGEST_FRAME));
}
