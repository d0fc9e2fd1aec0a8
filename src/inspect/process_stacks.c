/* All threads are stopped together, so their stacks show one moment. Names come afterwards. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "inspect/process.h"
#include "inspect/stacks.h"
#include "inspect/tracer.h"

enum {
    MAX_LISTINGS = 16,
    MAX_ATTEMPTS = 20,
    LOOK_INTERVAL = 20 * NS_PER_MS,
    KERNEL_PATIENCE = 100 * NS_PER_MS,
    PATIENCE = 2000 * NS_PER_MS,
};

struct hold {
    enum { UNASKED, ASKED, STOPPED, EXCUSED, GONE } state;
    struct stop stop;
};

struct halt {
    struct process *process;
    struct writer *out;
    struct interner tids; /* they number the next two */
    VECTOR(struct subject_thread) threads;
    VECTOR(struct hold) holds;
    size_t unanswered;
    bool has_met_exec; /* some registers may be those of the program before */
};

static fw_status list_new(struct halt *halt, size_t *added, fw_error *error)
{
    struct process *process = halt->process;
    size_t before = halt->threads.count;
    process_list_threads(process);
    for (size_t i = 0; i < process->tids.count; i++) {
        char path[PROC_PATH_SIZE];
        uint32_t tid = process->tids.items[i];
        struct subject_thread thread = {.state.identity.tid = tid};
        if (interner_find(&halt->tids, KEY_OF(tid)) != NO_INDEX)
            continue;
        struct bytes name = kernel_read_file(proc_path(path, process->pid, tid, "comm"),
                                             thread.name, sizeof thread.name);
        thread.name[MAX(name.size, 1) - 1] = '\0';
        if (!vector_reserve(&halt->holds, halt->holds.count + 1) ||
            interner_add(&halt->tids, KEY_OF(tid)) == NO_INDEX ||
            !vector_push(&halt->threads, thread))
            return FAIL_MEMORY(error);
        halt->holds.items[halt->holds.count++] = (struct hold){UNASKED, {0}};
    }
    *added = halt->threads.count - before;
    return FW_OK;
}

/* One that is asleep in the kernel cannot stop, but /proc tells where it is. */
static void excuse(struct halt *halt, size_t index)
{
    char path[PROC_PATH_SIZE];
    struct subject_thread *thread = &halt->threads.items[index];
    uint32_t tid = thread->state.identity.tid;
    struct proc_status status;
    bool exists = proc_read_status(halt->process->pid, tid, &status);
    int fd = open(proc_path(path, halt->process->pid, tid, "syscall"), O_RDONLY | O_CLOEXEC);
    halt->holds.items[index].state = exists ? EXCUSED : GONE;
    thread->excuse =
        proc_has_ended(&status) ? "it has ended"
        : process_read_activity(halt->process, fd, &thread->state.registers) == ACTIVITY_WAITING
            ? NULL
            : "it did not stop in time";
    if (fd >= 0)
        close(fd);
}

static fw_status ask_new(struct halt *halt, fw_error *error)
{
    for (size_t i = 0; i < halt->holds.count; i++) {
        uint32_t tid = halt->threads.items[i].state.identity.tid;
        struct proc_status status;
        if (halt->holds.items[i].state != UNASKED)
            continue;
        int number = tracer_ask(tid);
        if (number == 0) {
            halt->holds.items[i].state = ASKED;
            halt->unanswered++;
        } else if (proc_read_status(halt->process->pid, tid, &status) && !proc_has_ended(&status)) {
            return process_refusal(halt->process, tid, number, error);
        } else {
            excuse(halt, i);
        }
    }
    return FW_OK;
}

static void take_stop(struct halt *halt, struct stop stop)
{
    uint32_t index = interner_find(&halt->tids, KEY_OF(stop.tid));
    if (index == NO_INDEX) {
        tracer_release(stop);
        return;
    }
    struct subject_thread *thread = &halt->threads.items[index];
    halt->unanswered -= halt->holds.items[index].state == ASKED;
    bool is_read =
        !stop.has_ended && tracer_read(halt->process->subject.arch, stop.tid, &thread->state);
    halt->holds.items[index] = (struct hold){is_read ? STOPPED : GONE, stop};
    thread->excuse = NULL;
}

static void look_at_unanswered(struct halt *halt, uint64_t waited)
{
    for (size_t i = 0; i < halt->holds.count; i++) {
        struct proc_status status;
        if (halt->holds.items[i].state == ASKED &&
            (!proc_read_status(halt->process->pid, halt->threads.items[i].state.identity.tid,
                               &status) ||
             proc_has_ended(&status) ||
             waited > (status.state == 'D' ? KERNEL_PATIENCE : PATIENCE))) {
            excuse(halt, i);
            halt->unanswered--;
        }
    }
}

/* A thread may start another before it stops. */
static fw_status stop_all(struct halt *halt, fw_error *error)
{
    uint64_t start = clock_now(CLOCK_MONOTONIC);
    for (unsigned i = 0; i < MAX_LISTINGS; i++) {
        size_t added;
        TRY(list_new(halt, &added, error));
        if (added == 0)
            break;
        TRY(ask_new(halt, error));
        for (struct stop stop; halt->unanswered > 0;) {
            uint64_t now = clock_now(CLOCK_MONOTONIC);
            if (tracer_await(now + LOOK_INTERVAL, &stop))
                take_stop(halt, stop);
            else
                look_at_unanswered(halt, now - start);
        }
    }
    return FW_OK;
}

static fw_status write_stopped(struct halt *halt, fw_error *error)
{
    struct process *process = halt->process;
    size_t count = 0;
    for (size_t i = 0; i < halt->threads.count; i++) {
        if (halt->holds.items[i].state != GONE)
            halt->threads.items[count++] = halt->threads.items[i];
    }
    if (count == 0 || !process_refresh(process))
        return process_refusal(process, process->member, ESRCH, error);
    return stacks_write(&process->subject,
                        &(struct stacks){"process",
                                         process->pid,
                                         process->status.name,
                                         {process->command, process->command_size},
                                         clock_now(CLOCK_REALTIME) / NS_PER_SECOND,
                                         clock_now(CLOCK_MONOTONIC),
                                         halt->threads.items,
                                         count,
                                         NULL},
                        halt->out, error);
}

static fw_status stop_and_write(void *context, fw_error *error)
{
    struct halt *halt = context;
    fw_status status = stop_all(halt, error);
    halt->has_met_exec = process_has_executed(halt->process) && process_is_alive(halt->process);
    if (status == FW_OK && !halt->has_met_exec)
        status = write_stopped(halt, error);
    for (size_t i = 0; i < halt->holds.count; i++) {
        if (halt->holds.items[i].state == STOPPED)
            tracer_release(halt->holds.items[i].stop);
    }
    return status;
}

fw_status process_write_stacks(struct process *process, struct writer *out, fw_error *error)
{
    for (unsigned i = 0; i < MAX_ATTEMPTS; i++) {
        struct halt halt = {.process = process, .out = out};
        fw_status status = tracer_run(stop_and_write, &halt, error);
        interner_deinit(&halt.tids);
        vector_deinit(&halt.threads);
        vector_deinit(&halt.holds);
        if (!halt.has_met_exec)
            return status;
        process_refresh(process);
    }
    return FAIL(error, FW_ERROR_BUSY, "process %u keeps executing other programs", process->pid);
}
