#include "launch/watched_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/kernel.h"
#include "inspect/frame_pointer.h"
#include "inspect/waiting_thread.h"

static bool read_schedule(const struct watched_thread *thread, struct schedule *schedule)
{
    uint8_t line[96];
    ssize_t size = pread(thread->schedule_fd, line, sizeof line, 0);
    struct reader text = reader_of((struct bytes){line, (size_t)MAX(size, 0)});
    schedule->cpu_time = proc_read_number(&text, 10);
    proc_read_number(&text, 10);
    schedule->runs = proc_read_number(&text, 10);
    return size > 0;
}

int watched_thread_open(struct watched_thread *thread, const struct watch *watch, uint32_t tid,
                        uint64_t since)
{
    static const char *const names[] = {"syscall", "schedstat", "comm"};
    *thread = (struct watched_thread){
        tid, 0, -1, -1, -1, .state.identity.tid = tid, .frames = writer_growing()};
    int *fds[] = {&thread->syscall_fd, &thread->schedule_fd, &thread->name_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        char path[PROC_PATH_SIZE];
        *fds[i] =
            open(proc_path(path, watch->walker.process->pid, tid, names[i]), O_RDONLY | O_CLOEXEC);
        if (*fds[i] < 0)
            return errno;
    }
    struct schedule schedule;
    if (!read_schedule(thread, &schedule))
        return ESRCH;
    thread->covered = watch->by_wall ? since ?: clock_now(CLOCK_MONOTONIC)
                      : since ? 0
                                     : schedule.cpu_time;
    return 0;
}

void watched_thread_close(struct watched_thread *thread)
{
    const int fds[] = {thread->syscall_fd, thread->schedule_fd, thread->name_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    writer_deinit(&thread->frames);
}

void watched_thread_forget(struct watched_thread *thread)
{
    thread->id = 0;
    thread->is_asked = false; /* it may be another thread, which has taken over the ID */
    thread->state = (struct thread_state){.identity.tid = thread->tid};
    thread->runs_at_stop = thread->runs_at_walk = 0;
}

static void describe(struct watched_thread *thread, struct watch *watch)
{
    char name[sizeof thread->name] = "";
    ssize_t size = pread(thread->name_fd, name, sizeof name, 0);
    name[MAX(size, 1) - 1] = '\0';
    if (thread->id != 0 && (size <= 0 || strcmp(name, thread->name) == 0))
        return;
    memcpy(thread->name, name, sizeof name);
    thread->id = thread->id ?: ++watch->walker.last_id;
    spool_write(watch->walker.spool,
                &(struct record){RECORD_THREAD,
                                 .thread = {thread->id, watch->walker.process_id,
                                            clock_now(CLOCK_MONOTONIC), thread->tid,
                                            watch->by_wall ? CLOCK_OF_WALL : CLOCK_OF_SCHEDULER,
                                            bytes_of_string(name)}});
}

static void write_sample(struct watched_thread *thread, struct watch *watch,
                         struct schedule schedule)
{
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    uint64_t reached = watch->by_wall ? now : schedule.cpu_time;
    uint64_t weight = reached - MIN(reached, thread->covered);
    thread->covered = reached;
    if (weight > 0)
        spool_write(watch->walker.spool,
                    &(struct record){RECORD_SAMPLE, .sample = {thread->id, now, weight, thread->end,
                                                               0, writer_bytes(&thread->frames)}});
}

/* False if the process has executed another program, which its watcher is yet to learn of. */
static bool walk(struct watched_thread *thread, struct watch *watch,
                 const struct thread_state *state)
{
    struct remote_walker *walker = &watch->walker;
    remote_walk(walker, state);
    thread->runs_at_walk = 0;
    if (walker->process->execs != watch->execs)
        return false;
    thread->end = walker->end;
    writer_clear(&thread->frames);
    remote_encode(walker, &thread->frames);
    walker->process->subject.is_out_of_memory |= thread->frames.failed;
    return true;
}

void watched_thread_take_stop(struct watched_thread *thread, struct watch *watch,
                              const struct stop *stop)
{
    struct schedule schedule;
    if (!stop->has_ended)
        thread->state = stop->state;
    bool is_walked =
        !stop->has_ended && read_schedule(thread, &schedule) && walk(thread, watch, &thread->state);
    tracer_release(stop->tid);
    thread->is_asked = false;
    if (!is_walked)
        return;
    thread->runs_at_stop = schedule.runs;
    describe(thread, watch);
    write_sample(thread, watch, schedule);
}

static void ask(struct watched_thread *thread, struct watch *watch)
{
    struct proc_status status;
    int number = thread->is_asked ? 0 : tracer_ask(thread->tid);
    thread->is_asked = number == 0;
    if (number == 0 || number == EBUSY ||
        !proc_read_status(watch->walker.process->pid, thread->tid, &status) ||
        proc_has_ended(&status) || watch->lost_samples++ > 0)
        return;
    fw_error refusal;
    process_refusal(watch->walker.process, thread->tid, number, &refusal);
    spool_note(watch->walker.spool, "samples were lost: %s", refusal.message);
}

/* A thread that we have let go runs once, to start its call again. */
static bool is_back_in_call(const struct watched_thread *thread, const struct arch *arch,
                            const fw_registers *waiting, struct schedule schedule)
{
    const fw_registers *stopped = &thread->state.registers;
    return schedule.runs - thread->runs_at_stop <= 1 && waiting->pc == stopped->pc &&
           waiting->value[arch->sp] == stopped->value[arch->sp];
}

/* /proc gives little more than the pc and the sp, which is mostly enough. False if it takes a stop.
 */
static bool walk_waiting(struct watched_thread *thread, struct watch *watch,
                         const struct waiting_thread *waiting, struct schedule before)
{
    const struct process *process = watch->walker.process;
    const struct subject *subject = &process->subject;
    struct thread_state state = thread->state;
    bool has_registers = is_back_in_call(thread, subject->arch, &waiting->registers, before);
    bool may_stop = !has_registers && !thread->is_asked &&
                    system_call_resumes_exactly(thread->tid, &waiting->call);
    page_cache_forget(process->cache);
    if (state.identity.pointer == 0 && remote_has_interpreters(target_registry(subject->target))) {
        state.identity.pointer = thread_find_pointer(process, thread->tid);
        if (state.identity.pointer == 0 && may_stop)
            return false;
    }
    if (!has_registers)
        state.registers = waiting->registers;
    bool is_walked = walk(thread, watch, &state);
    if (is_walked && thread->end != FW_END_OUTERMOST &&
        (frame_pointer_derive(subject, &state.registers) ||
         (!may_stop && frame_pointer_search(subject, &state.registers))))
        is_walked = walk(thread, watch, &state);
    struct schedule after;
    if (!is_walked || (thread->end != FW_END_OUTERMOST && may_stop) ||
        !read_schedule(thread, &after) || after.runs != before.runs)
        return false;
    thread->runs_at_walk = before.runs;
    describe(thread, watch);
    return true;
}

bool watched_thread_look(struct watched_thread *thread, struct watch *watch)
{
    struct schedule schedule = {0};
    if (watch->by_wall && !read_schedule(thread, &schedule))
        return false;
    if (thread->runs_at_walk != 0 && schedule.runs == thread->runs_at_walk) {
        write_sample(thread, watch, schedule);
        return true;
    }
    struct waiting_thread waiting;
    enum activity activity =
        thread_read_activity(watch->walker.process, thread->syscall_fd, &waiting);
    bool wants_waiting = activity == ACTIVITY_WAITING && watch->by_wall;
    if (wants_waiting && walk_waiting(thread, watch, &waiting, schedule))
        write_sample(thread, watch, schedule);
    else if (activity == ACTIVITY_RUNNING ||
             (wants_waiting && system_call_resumes_exactly(thread->tid, &waiting.call)))
        ask(thread, watch);
    return activity != ACTIVITY_GONE;
}
