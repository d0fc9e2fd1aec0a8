/* The handler may be on a stack with room for little more than the kernel's frame, so it moves at
 * once to a workspace. Workspaces are shared: a thread costs no memory for the deepest stack that
 * it might have, and whoever holds all of them knows that no handler is running. */
#include "sample/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "arch/native.h"
#include "base/hash.h"
#include "base/kernel.h"
#include "sample/label.h"
#include "sample/modules.h"
#include "sample/signal.h"
#include "unwind/prefetch.h"
#include "unwind/trace.h"

enum { WORKSPACE_COUNT = 64, WORKSPACE_STACK_SIZE = 32 << 10, SAMPLES_PER_NAME_CHECK = 128 };

/* What a shallow sample touches lies together, around the top of the stack. */
struct workspace {
    _Alignas(MIN_PAGE_SIZE) uint8_t stack[WORKSPACE_STACK_SIZE - 1024];
    struct interpreted_frames interpreted;
    struct module_finder modules;
    void *pcs[MAX_SAMPLE_DEPTH];
    uint8_t marks[MAX_SAMPLE_DEPTH];
    uint8_t frames[MAX_SAMPLE_DEPTH * MAX_FRAME_SIZE];
};

static struct {
    _Atomic(struct ring *) ring; /* NULL while handlers must keep out */
    struct workspace *workspaces;
    struct clock_settings settings;
    uint32_t process;
    uint32_t pid;
    atomic_bool has_foreign_code;
    atomic_bool has_noted_failure;
    atomic_bool is_busy[WORKSPACE_COUNT];
    size_t command_size;
    uint8_t command[MAX_COMMAND_SIZE];
} sampler;

struct interruption {
    const siginfo_t *info;
    const void *ucontext;
    struct ring *ring;
    struct workspace *workspace;
    uint64_t live_address;
};

/* Writes the calling thread's record, if that would say something new. */
static bool describe_thread(struct ring *ring, struct sampled_thread *thread)
{
    char name[MAX_THREAD_NAME];
    uint32_t label_version = thread_label_version();
    thread_name(name);
    fw_clock clock = thread->clocks.perf_page ? FW_CLOCK_PERF : FW_CLOCK_TIMER;
    uint64_t description = hash_bytes(clock, bytes_of_string(name));
    if (thread->id == 0 || description != thread->description) {
        uint32_t id = thread->id ? thread->id : ring_new_id(ring);
        struct record record = {RECORD_THREAD,
                                .thread = {id, sampler.process, clock_now(CLOCK_MONOTONIC),
                                           thread->clocks.tid, clock, bytes_of_string(name)}};
        if (!ring_write(ring, thread->clocks.tid, &record))
            return thread->id != 0;
        thread->id = id;
    }
    thread->description = description;
    thread->label_version = label_version;
    return true;
}

static bool needs_describing(struct sampled_thread *thread)
{
    /* Threads are mostly named soon after they start. */
    uint32_t count = thread->samples++;
    return thread->id == 0 || count % SAMPLES_PER_NAME_CHECK == 0 || (count & (count - 1)) == 0 ||
           thread->label_version != thread_label_version();
}

static void report_foreign_code(struct ring *ring, uint32_t tid)
{
    struct record record = {RECORD_FOREIGN_CODE, .foreign_code = {sampler.process, sampler.pid}};
    if (!atomic_load(&sampler.has_foreign_code) && ring_write(ring, tid, &record))
        atomic_store(&sampler.has_foreign_code, true);
}

static bool write_sample(const struct interruption *at, struct sampled_thread *thread,
                         struct tick tick, uint64_t now)
{
    struct workspace *workspace = at->workspace;
    uint32_t tid = thread->clocks.tid;
    if (needs_describing(thread) && !describe_thread(at->ring, thread))
        return false;

    struct trace trace = {.pcs = workspace->pcs,
                          .marks = workspace->marks,
                          .max = MAX_SAMPLE_DEPTH,
                          .flags = FW_WALK_FOREIGN_CODE,
                          .live_address = at->live_address,
                          .interpreted = &workspace->interpreted};
    int count = trace_context(at->ucontext, &trace);
    struct writer frames = writer_of(workspace->frames, sizeof workspace->frames);
    struct announcer announcer = {at->ring, tid, sampler.process, 0};
    bool has_foreign_code = false;
    bool is_encoded = frames_encode(&workspace->modules, announcer, trace.pcs, trace.marks, count,
                                    &frames, &has_foreign_code);
    memset(trace.marks, 0, (size_t)count);
    if (has_foreign_code)
        report_foreign_code(at->ring, tid);

    struct record record = {RECORD_SAMPLE, .sample = {thread->id, now, tick.weight, trace.end,
                                                      tick.in_kernel ? SAMPLE_IN_KERNEL : 0,
                                                      writer_bytes(&frames)}};
    return is_encoded && ring_write(at->ring, tid, &record);
}

static void sample_thread(struct interruption *at, struct sampled_thread *thread)
{
    if (atomic_load_explicit(&at->ring->is_closed, memory_order_relaxed)) {
        clocks_stop(&thread->clocks); /* this process has outlived the recording */
        return;
    }
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    struct tick tick = clocks_tick(&thread->clocks, &sampler.settings, at->info, at->ucontext, now);
    if (tick.weight == 0 || !pace_begin_sample(&thread->pace, &tick))
        return;
    at->live_address = prefetch_stack(at->ucontext);
    if (!write_sample(at, thread, tick, now))
        atomic_fetch_add(&at->ring->lost_samples, 1);
    pace_end_sample(&thread->pace, now, sampler.settings.period);
}

static void take_sample(void *interruption)
{
    struct sampled_thread *thread = thread_slot_current();
    if (!thread)
        return;
    sample_thread(interruption, thread);
    /* For sampler_detach, which another thread calls if this one ends. */
    atomic_fetch_or_explicit(&thread->tid, 0, memory_order_release);
}

/* Nothing that it calls changes errno. */
static void handle_sample_signal(int number, siginfo_t *info, void *ucontext)
{
    (void)number;
    for (unsigned i = 0; i < WORKSPACE_COUNT; i++) {
        if (atomic_exchange(&sampler.is_busy[i], true))
            continue;
        struct interruption at = {info, ucontext, .ring = atomic_load(&sampler.ring)};
        if (at.ring) {
            at.workspace = &sampler.workspaces[i];
            native_call_on_stack(&at, take_sample,
                                 at.workspace->stack + sizeof at.workspace->stack);
        }
        atomic_store_explicit(&sampler.is_busy[i], false, memory_order_release);
        break;
    }
    sample_signal_pass_on(info, ucontext);
}

static void read_command(void)
{
    size_t size =
        kernel_read_file("/proc/self/cmdline", sampler.command, sizeof sampler.command).size;
    sampler.command_size = size - (size > 0 && sampler.command[size - 1] == 0);
}

struct bytes sampler_command(void)
{
    return (struct bytes){sampler.command, sampler.command_size};
}

static void describe_process(struct ring *ring)
{
    sampler.pid = kernel_pid();
    sampler.process = ring_new_id(ring);
    atomic_store(&sampler.has_foreign_code, false);
    generated_forget();
    struct record record = {RECORD_PROCESS, .process = {sampler.process, clock_now(CLOCK_MONOTONIC),
                                                        sampler.pid, sampler_command()}};
    ring_write(ring, sampler.pid, &record);
}

int sampler_open(struct ring *ring, bool is_in_agent)
{
    const size_t size = WORKSPACE_COUNT * sizeof(struct workspace);
    sampler.workspaces = kernel_allocate(size);
    if (!sampler.workspaces)
        return -ENOMEM;
    KERNEL(SYS_madvise, sampler.workspaces, size, MADV_NOHUGEPAGE);
    if (!sample_signal_install(handle_sample_signal)) {
        kernel_unmap(sampler.workspaces, size);
        return -EPERM;
    }
    sampler.settings = clock_settings_of(ring->period, ring->clock, is_in_agent);
    atomic_store(&sampler.has_noted_failure, false);
    read_command();
    describe_process(ring);
    atomic_store(&sampler.ring, ring);
    return 0;
}

static void wait_for_handlers(void)
{
    for (unsigned i = 0; i < WORKSPACE_COUNT; i++) {
        while (atomic_load(&sampler.is_busy[i]))
            KERNEL(SYS_sched_yield);
    }
}

void sampler_detach_all(void)
{
    struct ring *ring = atomic_exchange(&sampler.ring, NULL);
    wait_for_handlers();
    struct sampled_thread *thread;
    for (size_t i = 0; (thread = thread_slot_at(i)); i++) {
        if (atomic_load(&thread->tid) != 0) {
            clocks_stop(&thread->clocks);
            thread_slot_release(thread);
        }
    }
    atomic_store(&sampler.ring, ring);
}

void sampler_close(void)
{
    atomic_store(&sampler.ring, NULL);
    wait_for_handlers();
    kernel_unmap(sampler.workspaces, WORKSPACE_COUNT * sizeof(struct workspace));
    modules_forget();
}

void sampler_after_fork(bool goes_on)
{
    struct ring *ring = atomic_load(&sampler.ring);
    for (unsigned i = 0; i < WORKSPACE_COUNT; i++) {
        /* Its user was another thread, which may have left it half changed. */
        if (atomic_exchange(&sampler.is_busy[i], false) && ring)
            memset(&sampler.workspaces[i], 0, sizeof sampler.workspaces[i]);
    }
    struct sampled_thread *thread;
    for (size_t i = 0; (thread = thread_slot_at(i)); i++)
        thread_slot_release(thread);
    if (goes_on)
        describe_process(ring);
    else
        sampler_close();
}

struct sampled_thread *sampler_attach(uint32_t tid, bool is_new_thread)
{
    struct sampled_thread *thread = thread_slot_take();
    int result = -ENOMEM;
    if (thread) {
        result = clocks_create(&thread->clocks, &sampler.settings, tid, is_new_thread);
        if (result == 0) {
            atomic_store(&thread->tid, tid);
            clocks_start(&thread->clocks, &sampler.settings, is_new_thread);
            return thread;
        }
        thread_slot_release(thread);
    }
    bool has_ended = result == -EINVAL;
    struct ring *ring = atomic_load(&sampler.ring);
    if (ring && !has_ended && !atomic_exchange(&sampler.has_noted_failure, true))
        ring_write_note(ring, "some threads were not sampled",
                        ": the system refused a timer; see `ulimit -i`");
    return NULL;
}

void sampler_detach(struct sampled_thread *thread)
{
    /* From here on the thread's handler leaves the slot alone. */
    uint32_t tid = atomic_exchange(&thread->tid, 0);
    struct ring *ring = atomic_load(&sampler.ring);
    if (ring && thread->id != 0 && tid == kernel_tid())
        describe_thread(ring, thread);
    clocks_stop(&thread->clocks);
    thread_slot_release(thread);
}
