/* The registers, as a stub has saved them in its frame. Each architecture's header defines `struct
 * machine`, whose end is the caller's sp, the MACHINE_ constants, and these:
 *
 *   machine_saved     the registers that a function gives back, in the order of `leaving`
 *   machine_pc        the stub's return address
 *   machine_return    puts a result in the result registers
 *   machine_jump      the bytes that take the place of a reserved nop; false if it is out of reach
 */
#ifndef DEOPT_MACHINE_H
#define DEOPT_MACHINE_H

#include <framewright/deopt.h>

#include "arch/native.h"

#ifdef __x86_64__
#include "deopt/x86_64/machine.h"
#else
#include "deopt/aarch64/machine.h"
#endif

#define HIDDEN __attribute__((visibility("hidden")))

/* Each stub calls its handler. If that returns true, it leaves by `leaving`. Otherwise it returns
 * with the registers of the machine. */
HIDDEN void deopt_exit_stub(void), deopt_poll_stub(void), deopt_llvm_stub(void);
bool deopt_take_exit(struct machine *machine), deopt_take_poll(struct machine *machine),
    deopt_take_llvm(struct machine *machine), deopt_take_call(struct machine *machine);

/* The stub for C: the function gets the caller's registers, which a collector may change. */
typedef void machine_user(void *argument, struct machine *machine);
HIDDEN void deopt_call_stub(void *argument, machine_user *function);

extern HIDDEN const uint8_t deopt_stubs_start[], deopt_stubs_end[];

static inline uint64_t machine_sp(const struct machine *machine)
{
    return (uintptr_t)(machine + 1);
}

static inline bool register_is_vector(unsigned reg)
{
    return reg - MACHINE_FIRST_VECTOR < MACHINE_REGISTERS;
}

/* Any but sp. */
static inline uint64_t *machine_register(struct machine *machine, unsigned reg)
{
    return reg < MACHINE_REGISTERS ? &machine->general[reg]
                                   : machine->vector[reg - MACHINE_FIRST_VECTOR];
}

#endif
