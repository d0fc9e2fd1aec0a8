#include "crash/incident.h"

#include <stdlib.h>

#include "arch/native.h"
#include "codemap/journal.h"
#include "crash/message.h"

enum { ABORT_SIZE = 1024, ABORT_DEPTH = 5, MAX_HANDLER_DEPTH = 1 << 24 };

void incident_init(struct incident *incident, const siginfo_t *info, void *ucontext)
{
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    native_position_of_context(ucontext, &pc, &sp, &fp);
    pc = instruction_address(NATIVE_ARCH, pc);
    struct signal_facts *facts = &incident->facts;
    *facts = (struct signal_facts){info->si_signo, info->si_code,
                                   .sender = info->si_code <= 0 ? (uint32_t)info->si_pid : 0};
    if (signal_has_address(facts)) {
        facts->address = (uintptr_t)info->si_addr;
        facts->access = native_context_access(ucontext);
        signal_deduce(facts, pc, sp, facts->address < sp || kernel_page_is_readable(sp));
    }
    incident->message = facts->number == SIGABRT ? message_of_libc() : NULL;
    incident->fault = (fw_fault){
        facts->number, facts->code,        pointer_at(pc),           pointer_at(facts->address),
        facts->access, facts->is_overflow, journal_thread.innermost, ucontext};
}

NOINLINE bool incident_is_abort(const struct incident *incident)
{
    void *pcs[ABORT_DEPTH];
    int count = incident->facts.number == SIGABRT && incident_is_own(incident)
                    ? fw_backtrace_context(incident->fault.ucontext, pcs, ABORT_DEPTH)
                    : 0;
    for (int i = 0; i < count; i++) {
        if ((uintptr_t)pcs[i] - (uintptr_t)abort < ABORT_SIZE)
            return true;
    }
    return false;
}

NOINLINE bool signal_frame_lies_above(const void *ucontext, uint64_t address, uint64_t reach)
{
    fw_cursor cursor;
    if (ucontext)
        fw_cursor_init_context(&cursor, ucontext, FW_WALK_FOREIGN_CODE);
    else
        fw_cursor_init(&cursor, FW_WALK_FOREIGN_CODE);
    for (unsigned depth = 0; depth < MAX_HANDLER_DEPTH; depth++) {
        uint64_t sp = fw_cursor_sp(&cursor);
        if (!fw_cursor_step(&cursor))
            break;
        if (fw_cursor_found_by(&cursor) == FW_FOUND_BY_SIGNAL_FRAME && sp - address < reach)
            return true;
    }
    return false;
}

uint64_t context_sp(const void *ucontext)
{
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    native_position_of_context(ucontext, &pc, &sp, &fp);
    return sp;
}

struct thread_identity own_identity(void)
{
    return (struct thread_identity){native_thread_pointer(), kernel_tid()};
}

void thread_state_of_context(struct thread_identity identity, const void *ucontext,
                             struct thread_state *thread)
{
    *thread = (struct thread_state){.identity = identity};
    native_registers_of_context(ucontext, &thread->registers);
}

NOINLINE int fw_fault_backtrace(const fw_fault *fault, const void **addresses, int max)
{
    struct thread_state thread = {{.pointer = native_thread_pointer()}, .is_at_call = true};
    struct logical_walk walk;
    struct logical_frame frame;
    if (fault) {
        thread_state_of_context(thread.identity, fault->ucontext, &thread);
    } else {
        fw_cursor cursor;
        fw_cursor_init(&cursor, 0);
        fw_cursor_step(&cursor);
        thread.registers = walk_in_cursor(&cursor)->frame.registers;
    }
    logical_start(&walk, NULL, &thread);
    int count = 0;
    while (count < max && logical_next(&walk, &frame))
        addresses[count++] = pointer_at(logical_lookup_address(&frame));
    return count;
}

void fw_fault_set_pc(fw_fault *fault, const void *pc)
{
    native_context_set_pc(fault->ucontext, (uintptr_t)pc);
}
