/* As in the agent, a signal that a handler gets is no crash yet. It becomes one if the process dies
 * or fails before that handler is done. */
#include "launch/tracing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/seccomp.h"
#include "base/signals.h"
#include "inspect/tracee.h"
#include "inspect/tracer.h"
#include "launch/executable.h"
#include "launch/traced_report.h"

enum { EVENT_SHIFT = 16, STATUS_OF_GO_PANIC = 2 };

#define STOP_SIGNALS                                                                               \
    (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))
#define IGNORED_BY_DEFAULT (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

void tracing_deinit(struct tracing *tracing)
{
    vector_deinit(&tracing->handled);
    vector_deinit(&tracing->reported);
    vector_deinit(&tracing->leaving);
}

static void resume(enum __ptrace_request how, uint32_t tid, int number)
{
    ptrace(how, (pid_t)tid, NULL, pointer_at((uint64_t)number));
}

/* Removes the number from a vector of them, and tells whether it was there. */
#define TAKE_FROM(vector, number) take_from((vector)->items, &(vector)->count, number)

static bool take_from(uint32_t *numbers, size_t *count, uint32_t number)
{
    for (size_t i = 0; i < *count; i++) {
        if (numbers[i] == number) {
            numbers[i] = numbers[--*count];
            return true;
        }
    }
    return false;
}

const char *tracing_attach(struct tracing *tracing, uint32_t tid)
{
    static const struct needed_call calls[] = {NEEDED_CALL(ptrace), {0}};
    const uint64_t events = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                            PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
    if (tid == 0)
        return "its process hides from this command";
    if (TAKE_FROM(&tracing->leaving, tid))
        return NULL;
    if (seccomp_find_fatal(calls))
        return "a seccomp filter forbids ptrace";
    return ptrace(PTRACE_SEIZE, (pid_t)tid, NULL, pointer_at(events)) == 0 ? NULL : strerror(errno);
}

void tracing_release(struct tracing *tracing, uint32_t tid)
{
    if (tid != 0 && vector_push(&tracing->leaving, tid))
        resume(PTRACE_INTERRUPT, tid, 0);
}

static struct traced_signal *find_handled(const struct tracing *tracing, uint32_t pid)
{
    for (size_t i = 0; i < tracing->handled.count; i++) {
        if (tracing->handled.items[i].pid == pid)
            return &tracing->handled.items[i];
    }
    return NULL;
}

static void forget_process(struct tracing *tracing, uint32_t pid)
{
    struct traced_signal *handled = find_handled(tracing, pid);
    if (handled)
        *handled = tracing->handled.items[--tracing->handled.count];
    TAKE_FROM(&tracing->reported, pid);
}

static void report_crash(struct tracing *tracing, const struct traced_signal *signal)
{
    if (!TAKE_FROM(&tracing->reported, signal->pid))
        traced_report_write(tracing, signal, true);
    (void)vector_push(&tracing->reported, signal->pid);
}

/* A handler runs with its signal blocked. */
static bool is_being_handled(const struct traced_signal *handled, uint32_t tid,
                             const struct proc_status *status)
{
    return handled->thread.identity.tid == tid &&
           (status->blocked & SIGNAL_BIT(handled->facts.number));
}

/* Go's handler returns, after making the faulting function seem to have called `panic`. */
static bool has_become_panic(const struct traced_signal *handled, uint32_t tid)
{
    const fw_registers *registers = &handled->thread.registers;
    return handled->facts.code > 0 &&
           traced_word(tid, registers->value[NATIVE_ARCH->sp] - sizeof(void *)) == registers->pc;
}

/* The earlier signal that this one only follows from, or NULL. */
static const struct traced_signal *find_cause(const struct tracing *tracing,
                                              const struct traced_signal *signal,
                                              const struct proc_status *status)
{
    const struct traced_signal *handled = find_handled(tracing, signal->pid);
    uint32_t tid = signal->thread.identity.tid;
    if (!handled)
        return NULL;
    bool is_raised = signal->facts.code <= 0 && signal->facts.sender == status->own_pid;
    bool is_again = is_raised && signal->facts.number == handled->facts.number;
    return is_again || is_being_handled(handled, tid, status) ||
                   (is_raised && has_become_panic(handled, tid))
               ? handled
               : NULL;
}

static void take_fatal_signal(struct tracing *tracing, const struct traced_signal *signal,
                              const struct proc_status *status)
{
    const struct traced_signal *cause = find_cause(tracing, signal, status);
    bool has_handler = status->caught & SIGNAL_BIT(signal->facts.number);
    if (!has_handler || (tracing->options.flags & FW_CRASH_BEFORE_HANDLERS)) {
        report_crash(tracing, cause ? cause : signal);
        return;
    }
    struct traced_signal *handled = find_handled(tracing, signal->pid);
    if (handled && !cause)
        *handled = *signal;
    else if (!handled)
        (void)vector_push(&tracing->handled, *signal);
}

/* Returns the signal that the thread is to get, or 0. */
static int take_signal(struct tracing *tracing, uint32_t tid, const siginfo_t *info)
{
    int number = info->si_signo;
    struct proc_status status;
    struct traced_signal signal;
    if (!proc_read_status(tid, 0, &status))
        return number;
    uint64_t ignored = status.ignored | (IGNORED_BY_DEFAULT & ~status.caught);
    bool asks_for_report = number == tracing->options.report_signal;
    if (asks_for_report && traced_signal_read(status.pid, tid, info, &signal))
        traced_report_write(tracing, &signal, false);
    /* The kernel wakes a traced thread even for a signal that it ignores. */
    if ((ignored | (asks_for_report ? ~status.caught : 0)) & SIGNAL_BIT(number)) {
        tracee_repeat_failed_call(tid);
        return 0;
    }
    if ((FATAL_SIGNALS & SIGNAL_BIT(number)) && traced_signal_read(status.pid, tid, info, &signal))
        take_fatal_signal(tracing, &signal, &status);
    return number;
}

static void take_exit(struct tracing *tracing, uint32_t tid)
{
    unsigned long code = 0;
    struct proc_status status;
    ptrace(PTRACE_GETEVENTMSG, (pid_t)tid, NULL, &code);
    int ending = (int)code;
    const struct traced_signal *handled =
        tracing->handled.count > 0 && ending != 0 && proc_read_status(tid, 0, &status)
            ? find_handled(tracing, status.pid)
            : NULL;
    bool is_like_panic = WIFEXITED(ending) && WEXITSTATUS(ending) == STATUS_OF_GO_PANIC;
    if (handled && (is_being_handled(handled, tid, &status) ||
                    (is_like_panic && has_become_panic(handled, tid))))
        report_crash(tracing, handled);
}

/* The kernel gives a traced program no privileges, unless its tracer has them. So the program's
 * first instructions become another exec, which it makes once we have let it go. */
static bool execute_again(uint32_t pid)
{
    char path[PROC_PATH_SIZE];
    uintptr_t vector[128];
    size_t size = kernel_read_file(proc_path(path, pid, 0, "auxv"), vector, sizeof vector).size;
    uint8_t code[sizeof NATIVE_EXEC_AGAIN + sizeof *vector];
    struct writer out = writer_of(code, sizeof code);
    write_bytes(&out, NATIVE_EXEC_AGAIN, sizeof NATIVE_EXEC_AGAIN - 1);
    for (size_t i = 0; i + 1 < size / sizeof *vector; i += 2) {
        if (vector[i] == AT_EXECFN)
            write_bytes(&out, &vector[i + 1], sizeof *vector);
    }
    struct thread_state thread;
    int fd = open(proc_path(path, pid, 0, "mem"), O_WRONLY | O_CLOEXEC);
    bool is_written = fd >= 0 && sizeof NATIVE_EXEC_AGAIN > 1 && out.size == sizeof code - 1 &&
                      tracer_read(NATIVE_ARCH, pid, &thread) &&
                      pwrite(fd, code, out.size, (off_t)thread.registers.pc) == (ssize_t)out.size;
    if (fd >= 0)
        close(fd);
    return is_written;
}

/* Returns whether to go on tracing the new program. */
static bool take_exec(struct tracing *tracing, uint32_t pid)
{
    forget_process(tracing, pid);
    struct executable executable;
    struct proc_status status = {0};
    executable_examine((struct peer){pid, pid}, "/proc/self/exe", 0, &executable);
    bool minds_tracer = executable_minds_tracer(&executable);
    if (executable.fd >= 0)
        close(executable.fd);
    const char *remark = NULL;
    if (executable.kind == EXECUTABLE_IS_PRIVILEGED && geteuid() != 0 && !execute_again(pid))
        remark = ", and has lost its privileges, because the program that started it was traced";
    else if (executable.obstacle && executable.kind >= EXECUTABLE_IS_PRIVILEGED)
        remark = ", so it runs without crash reports";
    else if (minds_tracer)
        remark = " may use ptrace or look for a tracer, so it runs without crash reports";
    if (!remark)
        return true;
    char text[256];
    proc_read_status(pid, 0, &status);
    snprintf(text, sizeof text, "%s%s%s", status.name, remark[0] == ',' ? executable.obstacle : "",
             remark);
    tracing->on_note(tracing->context, text);
    return false;
}

bool tracing_take_status(struct tracing *tracing, uint32_t tid, int status)
{
    siginfo_t info;
    if (!WIFSTOPPED(status)) {
        if (!WIFCONTINUED(status)) {
            forget_process(tracing, tid);
            TAKE_FROM(&tracing->leaving, tid);
        }
        return false;
    }
    if (ptrace(PTRACE_GETSIGINFO, (pid_t)tid, NULL, &info) != 0)
        return status >> EVENT_SHIFT == 0 && (STOP_SIGNALS & SIGNAL_BIT(WSTOPSIG(status)));

    int event = status >> EVENT_SHIFT;
    bool is_stopped = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    if (TAKE_FROM(&tracing->leaving, tid)) {
        resume(PTRACE_DETACH, tid, event == 0 ? info.si_signo : 0);
    } else if (event == 0) {
        resume(PTRACE_CONT, tid, take_signal(tracing, tid, &info));
    } else if (event == PTRACE_EVENT_EXEC) {
        resume(take_exec(tracing, tid) ? PTRACE_CONT : PTRACE_DETACH, tid, 0);
    } else {
        if (event == PTRACE_EVENT_EXIT)
            take_exit(tracing, tid);
        resume(is_stopped ? PTRACE_LISTEN : PTRACE_CONT, tid, 0);
    }
    return is_stopped;
}
