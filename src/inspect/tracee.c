#include "inspect/tracee.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "arch/native.h"
#include "base/signals.h"
#include "inspect/proc_field.h"

enum {
    EVENT_SHIFT = 16,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    /* The kernel's own results, which it turns into a restart or into EINTR. */
    ERESTARTSYS = 512,
    ERESTARTNOHAND = 514, /* a restart, unless a handler runs first */
    ERESTART_RESTARTBLOCK = 516,
};

static long request(enum __ptrace_request what, const struct tracee *tracee, int data)
{
    return ptrace(what, (pid_t)tracee->tid, NULL, pointer_at((uint64_t)data));
}

static bool get_words(const struct tracee *tracee, struct register_words *words)
{
    struct iovec part = {words->slots, sizeof words->slots};
    bool is_read =
        ptrace(PTRACE_GETREGSET, (pid_t)tracee->tid, pointer_at(NT_PRSTATUS), &part) == 0;
    words->size = is_read ? part.iov_len : 0;
    return is_read;
}

static void set_words(const struct tracee *tracee, struct register_words *words)
{
    struct iovec part = {words->slots, words->size};
    ptrace(PTRACE_SETREGSET, (pid_t)tracee->tid, pointer_at(NT_PRSTATUS), &part);
}

static uint64_t *result_in(struct register_words *words)
{
    return &words->slots[NATIVE_ARCH->system_calls->result];
}

static uint64_t *argument_in(struct register_words *words, unsigned index)
{
    unsigned number = NATIVE_ARCH->system_calls->arguments[index];
    return &words->slots[NATIVE_ARCH->kernel_registers->slots[number]];
}

/* False unless it was stopped on its way back from a system call of the host's own kind. */
static bool find_call(struct tracee *tracee, struct system_call *call)
{
    const struct system_call_registers *layout = NATIVE_ARCH->system_calls;
    const struct kernel_registers *general = NATIVE_ARCH->kernel_registers;
    const uint64_t *slots = tracee->own.slots;
    if (!layout || tracee->own.size != general->count * sizeof *slots ||
        (int64_t)slots[layout->number] < 0 || slots[layout->next_pc] != slots[general->pc])
        return false;
    call->number = slots[layout->number];
    for (unsigned i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        call->arguments[i] = *argument_in(&tracee->own, i);
    return true;
}

int tracee_seize(struct tracee *tracee, uint32_t tid)
{
    *tracee = (struct tracee){.tid = tid, .state = TRACEE_ASKED};
    if (request(PTRACE_SEIZE, tracee, PTRACE_O_TRACESYSGOOD) != 0)
        return errno;
    request(PTRACE_INTERRUPT, tracee, 0);
    return 0;
}

/* 0 if the stop is no signal's delivery. */
static int signal_of(int status)
{
    return status >> EVENT_SHIFT == 0 && WSTOPSIG(status) != SYSTEM_CALL_STOP ? WSTOPSIG(status)
                                                                              : 0;
}

/* Whether the call would have been interrupted without us too: by SIGSTOP and its like, or by a
 * signal that has a handler. The kernel drops an ignored signal, but not for a traced thread. */
static bool is_interrupted_anyway(const struct tracee *tracee, int status)
{
    const uint64_t stopping =
        SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU);
    int signal = signal_of(status);
    if (signal == 0)
        return status >> EVENT_SHIFT == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    uint64_t caught = proc_field(tracee->tid, "status", "SigCgt:\t", 16);
    uint64_t ignored = proc_field(tracee->tid, "status", "SigIgn:\t", 16);
    return (caught | (stopping & ~ignored)) & SIGNAL_BIT(signal);
}

static void repeat_if_failed(struct tracee *tracee, const struct system_call *call)
{
    if (system_call_is_to_be_repeated(tracee->tid, call, (int64_t)*result_in(&tracee->own))) {
        *result_in(&tracee->own) = (uint64_t)-ERESTARTNOHAND;
        set_words(tracee, &tracee->own);
    }
}

void tracee_repeat_failed_call(uint32_t tid)
{
    struct tracee tracee = {.tid = tid};
    struct system_call call;
    if (get_words(&tracee, &tracee.own) && find_call(&tracee, &call))
        repeat_if_failed(&tracee, &call);
}

/* The restart is set up at once, so that it holds even if the tracer is killed. */
static void take_first_stop(struct tracee *tracee, int status)
{
    struct system_call call;
    tracee->state = TRACEE_STOPPED;
    tracee->signal = signal_of(status);
    tracee->may_finish = get_words(tracee, &tracee->own) && find_call(tracee, &call) &&
                         !is_interrupted_anyway(tracee, status);
    if (tracee->may_finish)
        repeat_if_failed(tracee, &call);
}

/* Sends it back to the instruction of its call, with the arguments of the next piece. */
static bool start_piece(struct tracee *tracee, int signal)
{
    const struct system_call_registers *layout = NATIVE_ARCH->system_calls;
    struct system_call call;
    struct transfer_piece piece;
    if (!tracee->may_finish || !find_call(tracee, &call) ||
        (int64_t)*result_in(&tracee->own) <= 0 ||
        !system_call_next_piece(tracee->tid, &call, *result_in(&tracee->own), &piece))
        return false;
    struct register_words words = tracee->own;
    words.slots[NATIVE_ARCH->kernel_registers->pc] -= layout->instruction_size;
    words.slots[layout->number] = NO_SYSTEM_CALL;
    *result_in(&words) = piece.call.number;
    for (unsigned i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        *argument_in(&words, i) = piece.call.arguments[i];
    set_words(tracee, &words);
    request(PTRACE_SYSCALL, tracee, signal);
    tracee->piece_size = piece.size;
    tracee->state = TRACEE_ENTERING;
    return true;
}

/* It fails only for a thread that has been killed, whose end is then reported. */
static void detach(struct tracee *tracee, int signal)
{
    request(PTRACE_DETACH, tracee, signal);
    tracee->state = TRACEE_FREE;
}

void tracee_release(struct tracee *tracee)
{
    if (!start_piece(tracee, tracee->signal))
        detach(tracee, tracee->signal);
}

static void end_transfer(struct tracee *tracee, int signal)
{
    set_words(tracee, &tracee->own);
    detach(tracee, signal);
}

static bool has_signal_pending(const struct tracee *tracee)
{
    uint64_t pending = proc_field(tracee->tid, "status", "SigPnd:\t", 16) |
                       proc_field(tracee->tid, "status", "ShdPnd:\t", 16);
    return pending & ~proc_field(tracee->tid, "status", "SigBlk:\t", 16);
}

/* A piece that falls short by itself, at a timeout or an end of file, ends the transfer. After one
 * that a signal has cut short, the stop for that signal decides. */
static void take_end_of_piece(struct tracee *tracee)
{
    struct register_words words;
    int64_t result = get_words(tracee, &words) ? (int64_t)*result_in(&words) : 0;
    bool is_interrupted =
        result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK);
    if (result > 0)
        *result_in(&tracee->own) += (uint64_t)result;
    bool goes_on =
        is_interrupted ||
        (result > 0 && ((uint64_t)result >= tracee->piece_size || has_signal_pending(tracee)));
    if (!goes_on || !start_piece(tracee, 0))
        end_transfer(tracee, 0);
}

static void take_stop_before_piece(struct tracee *tracee, int status)
{
    if (WSTOPSIG(status) == SYSTEM_CALL_STOP) {
        tracee->state = TRACEE_IN_PIECE;
        request(PTRACE_SYSCALL, tracee, 0);
        if (!tracee->may_finish)
            request(PTRACE_INTERRUPT, tracee, 0);
    } else if (!tracee->may_finish || is_interrupted_anyway(tracee, status)) {
        end_transfer(tracee, signal_of(status));
    } else {
        request(PTRACE_SYSCALL, tracee, signal_of(status));
    }
}

void tracee_take_status(struct tracee *tracee, int status)
{
    if (!WIFSTOPPED(status))
        tracee->state = TRACEE_ENDED;
    else if (tracee->state == TRACEE_ENTERING)
        take_stop_before_piece(tracee, status);
    else if (tracee->state == TRACEE_IN_PIECE)
        take_end_of_piece(tracee);
    else
        take_first_stop(tracee, status);
}

void tracee_abandon_transfer(struct tracee *tracee)
{
    tracee->may_finish = false;
    if (tracee->state == TRACEE_IN_PIECE)
        request(PTRACE_INTERRUPT, tracee, 0);
}
