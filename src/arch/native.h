/* The architecture of the running process. Everything here is signal-safe.
 *
 * Its header defines NATIVE_ARCH, the NATIVE_ constants, `struct caller_state` and these:
 *
 *   native_registers_of_caller    from a caller_state
 *   native_registers_of_context   from a ucontext_t
 *   native_position_of_context    its pc, sp and fp alone
 *   native_conditions             four bits of an interrupted frame that its rule depends on
 *   native_address_mask           what is left of a return address without its signature
 *   native_constant_function      eight bytes of code that return a small number
 *   native_thread_pointer         the address of the thread's control block
 *   native_context_left_kernel    whether the thread was in a system call or fault until the signal
 *   native_context_access         what the faulting instruction did with memory, if the kernel says
 *   native_context_set_pc         where the thread goes on when the handler returns
 *   native_context_keep_rounding  gives a handler that jumps away the thread's floating-point modes
 *   native_call_on_stack          calls a function on another stack
 *
 * NATIVE_DEFERS_TIMERS_FROM is the first Linux, as 1000 * major + minor, that sends a CPU timer's
 * signal only as the thread leaves the kernel.
 *
 * NATIVE_EXEC_AGAIN is code for the entry of a new process, or "" if there is none. It executes the
 * file whose path's address follows it, with the process's own arguments and environment.
 *
 * Its assembly file defines fw_backtrace and fw_cursor_init, which fill a caller_state and pass
 * it, as a third argument, to backtrace_from_caller and cursor_init_from_caller. */
#ifndef ARCH_NATIVE_H
#define ARCH_NATIVE_H

#ifdef __x86_64__
#include "arch/x86_64/native.h"
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#include "arch/aarch64/native.h"
#elif defined(__ARMEL__)
#include "arch/arm/native.h"
#else
#error "Framewright runs on x86-64, and on little-endian AArch64 and ARM"
#endif

enum { PERSONALITY_CLEANUP_PHASE = 2, PERSONALITY_CONTINUE = 8 };

/* Names the calling function's personality routine. ARM's own tables have no place for that. */
#ifdef __arm__
#define NATIVE_SET_PERSONALITY(routine) (void)0
#else
#define NATIVE_SET_PERSONALITY(routine) __asm__ volatile(".cfi_personality 0x1b, " #routine)
#endif

/* The restorer of a handler that is installed without libc. */
void native_signal_return(void);

int backtrace_from_caller(void **pcs, int max, const struct caller_state *caller);
void cursor_init_from_caller(fw_cursor *cursor, unsigned flags, const struct caller_state *caller);

#endif
