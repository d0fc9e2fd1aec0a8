/* Threads that run are stopped together, so their stacks show one moment. A thread that waits in
 * the kernel is left alone, since a stop would end some waits: it is walked where it lies, and the
 * walk counts if the thread has not run meanwhile. Names come afterwards. */
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "inspect/frame_pointer.h"
#include "inspect/process.h"
#include "inspect/stacks.h"
#include "inspect/tracer.h"
#include "inspect/waiting_thread.h"

enum {
    MAX_LISTINGS = 16,
    MAX_ATTEMPTS = 20,
    MAX_WALKS_IN_PLACE = 8, /* of a thread that keeps waking up */
    BUSY_INTERVAL_US = 500,
    LOOK_INTERVAL = 20 * NS_PER_MS,
    KERNEL_PATIENCE = 100 * NS_PER_MS,
    PATIENCE = 2000 * NS_PER_MS,
};

struct held_thread {
    struct subject_thread thread;
    enum {
        THREAD_UNSEEN,
        THREAD_WAITING,
        THREAD_ASKED,
        THREAD_STOPPED,
        THREAD_EXCUSED, /* it has the registers that /proc gave, or else an excuse */
        THREAD_GONE,
    } state;
    uint64_t run_count; /* from before it was seen to wait */
    struct system_call call;
};

struct halt {
    struct process *process;
    struct writer *out;
    struct interner tids; /* they number the threads */
    VECTOR(struct held_thread) threads;
    size_t unanswered;
    bool is_retry;     /* an exec has spoilt the attempt before */
    bool has_met_exec; /* some registers may be those of the program before */
};

static uint32_t tid_of(const struct held_thread *held)
{
    return held->thread.state.identity.tid;
}

static fw_status list_new(struct halt *halt, fw_error *error)
{
    struct process *process = halt->process;
    process_list_threads(process);
    for (size_t i = 0; i < process->tids.count; i++) {
        char path[PROC_PATH_SIZE];
        uint32_t tid = process->tids.items[i];
        struct held_thread held = {.thread.state.identity.tid = tid};
        if (interner_find(&halt->tids, KEY_OF(tid)) != NO_INDEX)
            continue;
        struct bytes name = kernel_read_file(proc_path(path, process->pid, tid, "comm"),
                                             held.thread.name, sizeof held.thread.name);
        held.thread.name[MAX(name.size, 1) - 1] = '\0';
        if (interner_add(&halt->tids, KEY_OF(tid)) == NO_INDEX ||
            !vector_push(&halt->threads, held))
            return FAIL_MEMORY(error);
    }
    return FW_OK;
}

/* False if it is not waiting. */
static bool find_waiting(struct halt *halt, struct held_thread *held)
{
    struct waiting_thread waiting;
    held->run_count = thread_run_count(halt->process, tid_of(held));
    if (thread_activity(halt->process, tid_of(held), &waiting) != ACTIVITY_WAITING)
        return false;
    held->state = THREAD_WAITING;
    held->call = waiting.call;
    held->thread.state.registers = waiting.registers;
    return true;
}

/* For one that does not stop. If it is asleep in the kernel, /proc tells where. */
static void excuse(struct halt *halt, struct held_thread *held)
{
    struct proc_status status;
    bool exists = proc_read_status(halt->process->pid, tid_of(held), &status);
    if (proc_has_ended(&status))
        held->thread.excuse = "it has ended";
    else if (!find_waiting(halt, held))
        held->thread.excuse = "it did not stop in time";
    held->state = exists ? THREAD_EXCUSED : THREAD_GONE;
}

static bool has_ended(const struct halt *halt, const struct held_thread *held)
{
    struct proc_status status;
    return !proc_read_status(halt->process->pid, tid_of(held), &status) || proc_has_ended(&status);
}

/* The tracer of an earlier command may still be finishing the thread's transfer. Then the thread
 * soon waits or is free. A refusal is tried once more, as that tracer may just have let it go. */
static fw_status ask(struct halt *halt, struct held_thread *held, fw_error *error)
{
    uint64_t deadline = clock_now(CLOCK_MONOTONIC) + PATIENCE;
    for (unsigned refusals = 0;;) {
        int number = tracer_ask(tid_of(held));
        if (number == 0) {
            held->state = THREAD_ASKED;
            halt->unanswered++;
            return FW_OK;
        }
        if (has_ended(halt, held) || clock_now(CLOCK_MONOTONIC) > deadline) {
            excuse(halt, held);
            return FW_OK;
        }
        if (number != EBUSY && ++refusals > 1)
            return process_refusal(halt->process, tid_of(held), number, error);
        usleep(BUSY_INTERVAL_US);
        if (find_waiting(halt, held))
            return FW_OK;
    }
}

static void take_stop(struct halt *halt, const struct stop *stop)
{
    uint32_t index = interner_find(&halt->tids, KEY_OF(stop->tid));
    if (index == NO_INDEX || halt->threads.items[index].state != THREAD_ASKED) {
        tracer_release(stop->tid);
        return;
    }
    struct held_thread *held = &halt->threads.items[index];
    halt->unanswered--;
    held->state = stop->has_ended ? THREAD_GONE : THREAD_STOPPED;
    if (!stop->has_ended)
        held->thread.state = stop->state;
}

static void look_at_unanswered(struct halt *halt, uint64_t waited)
{
    for (size_t i = 0; i < halt->threads.count; i++) {
        struct held_thread *held = &halt->threads.items[i];
        struct proc_status status;
        if (held->state == THREAD_ASKED &&
            (!proc_read_status(halt->process->pid, tid_of(held), &status) ||
             proc_has_ended(&status) ||
             waited > (status.state == 'D' ? KERNEL_PATIENCE : PATIENCE))) {
            excuse(halt, held);
            halt->unanswered--;
        }
    }
}

static void await_stops(struct halt *halt)
{
    uint64_t start = clock_now(CLOCK_MONOTONIC);
    for (struct stop stop; halt->unanswered > 0;) {
        uint64_t now = clock_now(CLOCK_MONOTONIC);
        if (tracer_await(now + LOOK_INTERVAL, &stop))
            take_stop(halt, &stop);
        else
            look_at_unanswered(halt, now - start);
    }
}

/* A thread that is left to wait could wake up and execute a program again. */
static bool leaves_waiting(struct halt *halt, struct held_thread *held)
{
    return find_waiting(halt, held) &&
           !(halt->is_retry && system_call_resumes_exactly(tid_of(held), &held->call));
}

/* A thread may start another before it stops. */
static fw_status stop_running_threads(struct halt *halt, fw_error *error)
{
    for (unsigned listing = 0; listing < MAX_LISTINGS; listing++) {
        size_t first_new = halt->threads.count;
        TRY(list_new(halt, error));
        if (halt->threads.count == first_new)
            break;
        for (size_t i = first_new; i < halt->threads.count; i++) {
            if (!leaves_waiting(halt, &halt->threads.items[i]))
                TRY(ask(halt, &halt->threads.items[i], error));
        }
        await_stops(halt);
    }
    return FW_OK;
}

/* ---- A thread that waits ---- */

/* What a walk in place is short of. */
struct shortfall {
    bool lacks_frames;
    bool lacks_pointer; /* and so its phases and interpreted frames, if it has any */
    bool is_searched;   /* its frame pointer comes from frame_pointer_search */
};

static bool may_lack_register(fw_walk_end end)
{
    return end == FW_END_UNKNOWN_REGISTER || end == FW_END_NO_TABLE;
}

static struct shortfall write_in_place(struct halt *halt, struct stacks_writer *writer,
                                       struct held_thread *held, bool may_search)
{
    struct subject *subject = &halt->process->subject;
    struct thread_state *state = &held->thread.state;
    struct shortfall shortfall = {0};
    if (writer->snapshot.journal_count > 0 ||
        remote_has_interpreters(target_registry(subject->target))) {
        state->identity.pointer = thread_find_pointer(halt->process, tid_of(held));
        shortfall.lacks_pointer = state->identity.pointer == 0;
    }
    shortfall.lacks_frames = may_lack_register(stacks_add_thread(writer, &held->thread));
    if (!shortfall.lacks_frames)
        return shortfall;
    bool is_derived = frame_pointer_derive(subject, &state->registers);
    shortfall.is_searched =
        !is_derived && may_search && frame_pointer_search(subject, &state->registers);
    if (is_derived || shortfall.is_searched) {
        stacks_retract_thread(writer);
        shortfall.lacks_frames = may_lack_register(stacks_add_thread(writer, &held->thread));
    }
    return shortfall;
}

static void note_shortfall(struct subject *subject, uint32_t tid, struct shortfall shortfall)
{
    static const char reason[] = "was not stopped, which could have disturbed its system call";
    if (shortfall.is_searched)
        subject_note(subject, "thread %u %s; its frame pointer was found by searching its stack",
                     tid, reason);
    if (shortfall.lacks_frames)
        subject_note(subject, "thread %u %s; most of its registers are unknown", tid, reason);
    if (shortfall.lacks_pointer)
        subject_note(subject, "thread %u %s; its phases are unknown", tid, reason);
}

/* False, with nothing written, if it is to be stopped: because it runs, or because that is harmless
 * and tells more. One that wakes up during every walk has only just begun its wait. */
static bool write_waiting(struct halt *halt, struct stacks_writer *writer, struct held_thread *held,
                          bool may_stop)
{
    uint32_t tid = tid_of(held);
    for (unsigned i = 0; i < MAX_WALKS_IN_PLACE; i++) {
        bool is_stoppable = may_stop && system_call_resumes_exactly(tid, &held->call);
        struct shortfall shortfall = write_in_place(halt, writer, held, !is_stoppable);
        bool has_run = thread_run_count(halt->process, tid) != held->run_count;
        bool wants_stop = is_stoppable && (shortfall.lacks_frames || shortfall.lacks_pointer);
        if (!has_run && !wants_stop) {
            note_shortfall(&halt->process->subject, tid, shortfall);
            return true;
        }
        stacks_retract_thread(writer);
        if (!has_run || !find_waiting(halt, held))
            return false;
        page_cache_forget(halt->process->cache);
    }
    return false;
}

static fw_status write_thread(struct halt *halt, struct stacks_writer *writer,
                              struct held_thread *held, fw_error *error)
{
    for (unsigned i = 0; held->state == THREAD_WAITING; i++) {
        if (write_waiting(halt, writer, held, i == 0))
            return FW_OK;
        if (i == MAX_ATTEMPTS) {
            held->thread.excuse = "it did not stop in time";
            break;
        }
        TRY(ask(halt, held, error));
        await_stops(halt);
        page_cache_forget(halt->process->cache);
    }
    if (held->state != THREAD_GONE)
        stacks_add_thread(writer, &held->thread);
    return FW_OK;
}

static fw_status write_threads(struct halt *halt, fw_error *error)
{
    struct process *process = halt->process;
    if (!process_refresh(process))
        return process_refusal(process, process->member, ESRCH, error);
    struct stacks stacks = {.kind = "process",
                            .pid = process->pid,
                            .program = process->status.name,
                            .command = {process->command, process->command_size},
                            .time = clock_now(CLOCK_REALTIME) / NS_PER_SECOND};
    struct stacks_writer *writer = stacks_begin(&process->subject, &stacks, halt->out);
    if (!writer)
        return FAIL_MEMORY(error);
    fw_status status = FW_OK;
    for (size_t i = 0; i < halt->threads.count && status == FW_OK; i++)
        status = write_thread(halt, writer, &halt->threads.items[i], error);
    stacks.now = clock_now(CLOCK_MONOTONIC);
    fw_status finished = stacks_finish(writer, status == FW_OK ? error : NULL);
    return status == FW_OK ? finished : status;
}

static fw_status stop_and_write(void *context, fw_error *error)
{
    struct halt *halt = context;
    struct process *process = halt->process;
    unsigned execs = process->execs;
    fw_status status = stop_running_threads(halt, error);
    if (status == FW_OK)
        status = write_threads(halt, error);
    bool is_replaced = process_has_executed(process) || process->execs != execs;
    halt->has_met_exec = is_replaced && process_is_alive(process);
    if (status == FW_OK && is_replaced)
        return process_refusal(process, process->member, ESRCH, error);
    return status;
}

fw_status process_write_stacks(struct process *process, struct writer *out, fw_error *error)
{
    if (process_has_foreign_tracer(process))
        return process_refusal(process, process->pid, EPERM, error);
    size_t size = out->size;
    for (unsigned i = 0; i < MAX_ATTEMPTS; i++) {
        struct halt halt = {.process = process, .out = out, .is_retry = i > 0};
        fw_status status = tracer_run(stop_and_write, &halt, error);
        interner_deinit(&halt.tids);
        vector_deinit(&halt.threads);
        if (!halt.has_met_exec)
            return status;
        out->size = size;
        process_refresh(process);
    }
    return FAIL(error, FW_ERROR_BUSY, "process %u keeps executing other programs", process->pid);
}
