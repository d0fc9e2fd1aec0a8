#include "launch/traced_report.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/error.h"
#include "base/kernel.h"
#include "inspect/stacks.h"
#include "inspect/tracer.h"

enum { LOOK_INTERVAL_US = 200, PATIENCE = 2000 * NS_PER_MS };

uint64_t traced_word(uint32_t tid, uint64_t address)
{
    errno = 0;
    long word = ptrace(PTRACE_PEEKDATA, (pid_t)tid, pointer_at(address), NULL);
    return errno == 0 ? (unsigned long)word : 0;
}

bool traced_signal_read(uint32_t pid, uint32_t tid, const siginfo_t *info,
                        struct traced_signal *signal)
{
    *signal = (struct traced_signal){
        .pid = pid,
        .facts = {info->si_signo, info->si_code,
                  .sender = info->si_code <= 0 ? (uint32_t)info->si_pid : 0}};
    if (!tracer_read(NATIVE_ARCH, tid, &signal->thread))
        return false;
    if (signal_has_address(&signal->facts)) {
        uint64_t sp = signal->thread.registers.value[NATIVE_ARCH->sp];
        signal->facts.address = (uintptr_t)info->si_addr;
        traced_word(tid, sp);
        signal_deduce(&signal->facts, signal->thread.registers.pc, sp, errno == 0);
    }
    return true;
}

static void name_thread(uint32_t pid, struct subject_thread *thread)
{
    char path[PROC_PATH_SIZE];
    struct bytes name = kernel_read_file(proc_path(path, pid, thread->state.identity.tid, "comm"),
                                         thread->name, sizeof thread->name);
    thread->name[MAX(name.size, 1) - 1] = '\0';
}

/* False if it is gone. */
static bool await_thread(uint32_t pid, uint32_t tid, uint64_t deadline,
                         struct subject_thread *thread)
{
    *thread = (struct subject_thread){0};
    for (struct proc_status status; !tracer_read(NATIVE_ARCH, tid, &thread->state);
         usleep(LOOK_INTERVAL_US)) {
        if (!proc_read_status(pid, tid, &status))
            return false;
        if (proc_has_ended(&status))
            thread->excuse = "it has ended";
        else if (clock_now(CLOCK_MONOTONIC) > deadline)
            thread->excuse = "it did not stop in time";
        if (thread->excuse)
            break;
    }
    thread->state.identity.tid = tid;
    name_thread(pid, thread);
    return true;
}

static fw_status write_threads(struct process *process, const struct traced_signal *signal,
                               bool is_crash, struct writer *out, fw_error *error)
{
    uint32_t own = signal->thread.identity.tid;
    process_list_threads(process);
    struct subject_thread *threads = calloc(process->tids.count + 1, sizeof *threads);
    if (!threads)
        return FAIL_MEMORY(error);
    threads[0].state = signal->thread;
    name_thread(process->pid, &threads[0]);
    for (size_t i = 0; i < process->tids.count; i++) {
        if (process->tids.items[i] != own)
            ptrace(PTRACE_INTERRUPT, (pid_t)process->tids.items[i], NULL, NULL);
    }
    size_t count = 1;
    uint64_t deadline = clock_now(CLOCK_MONOTONIC) + PATIENCE;
    for (size_t i = 0; i < process->tids.count; i++) {
        uint32_t tid = process->tids.items[i];
        count += tid != own && await_thread(process->pid, tid, deadline, &threads[count]);
    }
    process_refresh(process);
    struct stacks stacks = {.kind = is_crash ? "crash" : "request",
                            .pid = process->pid,
                            .program = process->status.name,
                            .command = {process->command, process->command_size},
                            .time = clock_now(CLOCK_REALTIME) / NS_PER_SECOND,
                            .now = clock_now(CLOCK_MONOTONIC),
                            .threads = threads,
                            .thread_count = count,
                            .signal = is_crash ? &signal->facts : NULL};
    fw_status status = stacks_write(&process->subject, &stacks, out, error);
    free(threads);
    return status;
}

void traced_report_write(const struct tracing *tracing, const struct traced_signal *signal,
                         bool is_crash)
{
    struct process process;
    struct writer raw = writer_growing();
    fw_error error;
    fw_status status = process_open(&process, signal->pid, NULL, &error);
    if (status == FW_OK)
        status = write_threads(&process, signal, is_crash, &raw, &error);
    if (status == FW_OK) {
        tracing->on_report(tracing->context, &process, writer_bytes(&raw));
    } else {
        char text[sizeof error.message + 64];
        snprintf(text, sizeof text, "a report on a traced program is lost: %s", error.message);
        tracing->on_note(tracing->context, text);
    }
    writer_deinit(&raw);
    process_close(&process);
}
