/* The handler may be on a stack with room for little more than the kernel's frame, so it moves at
 * once to a workspace. Workspaces are shared: a thread costs no memory for the deepest stack that
 * it might have, and whoever holds all of them knows that no handler is running. */
#include "sample/sampler.h"

#include <errno.h>
#include <sys/prctl.h>

#include "arch/signal_frame.h"
#include "base/hash.h"
#include "base/kernel.h"
#include "base/pool.h"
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
    _Atomic(const struct ring *) ring; /* NULL while handlers must keep out */
    struct pool workspaces;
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
    const struct ring *ring;
    struct workspace *workspace;
    uint64_t live_address;
};

/* The watcher reads the kernel's names, because its program may forbid prctl at any time. */
static void get_thread_name(const struct sampled_thread *thread, char name[MAX_THREAD_NAME])
{
    if (thread_label_get(name))
        return;
    uint32_t words[COUNT_OF(thread->name)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = atomic_load_explicit(&thread->name[i], memory_order_relaxed);
    memcpy(name, words, sizeof words);
    name[sizeof words] = '\0';
    if (sampler.settings.channel)
        KERNEL(SYS_prctl, PR_GET_NAME, name);
}

/* Writes the calling thread's record, if that would say something new. */
static bool describe_thread(const struct ring *ring, struct sampled_thread *thread)
{
    char name[MAX_THREAD_NAME];
    uint32_t label_version = thread_label_version();
    get_thread_name(thread, name);
    fw_clock clock = thread->clocks.relies_on_perf ? FW_CLOCK_PERF : FW_CLOCK_TIMER;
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
    uint32_t count = atomic_load_explicit(&thread->samples, memory_order_relaxed);
    atomic_store_explicit(&thread->samples, count + 1, memory_order_relaxed);
    return thread->id == 0 || count % SAMPLES_PER_NAME_CHECK == 0 || (count & (count - 1)) == 0 ||
           thread->label_version != thread_label_version();
}

static void report_foreign_code(const struct ring *ring, uint32_t tid)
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
                          .may_read_process = sampler.settings.channel != NULL,
                          .interpreted = &workspace->interpreted};
    int count = trace_context(at->ucontext, &trace);
    struct writer frames = writer_of(workspace->frames, sizeof workspace->frames);
    struct announcer announcer = {at->ring, sampler.settings.channel, tid, sampler.process, 0};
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
    if (sampler.settings.channel && !channel_is_open(sampler.settings.channel)) {
        clocks_stop(&thread->clocks); /* this process has outlived the recording */
        return;
    }
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    struct tick tick = clocks_tick(&thread->clocks, &sampler.settings, at->info, at->ucontext, now);
    if (tick.weight == 0 || !pace_begin_sample(&thread->pace, &tick))
        return;
    signal_frame_open_keys(at->ucontext);
    at->live_address = prefetch_stack(at->ucontext);
    if (!write_sample(at, thread, tick, now))
        atomic_fetch_add(&at->ring->state->lost_samples, 1);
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
        if (at.ring && (at.workspace = pool_reach(&sampler.workspaces, sizeof *at.workspace, i)))
            native_call_on_stack(&at, take_sample,
                                 at.workspace->stack + sizeof at.workspace->stack);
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

static void describe_process(const struct ring *ring)
{
    sampler.pid = kernel_pid();
    sampler.process = ring_new_id(ring);
    atomic_store(&sampler.has_foreign_code, false);
    generated_forget();
    struct record record = {RECORD_PROCESS, .process = {sampler.process, clock_now(CLOCK_MONOTONIC),
                                                        sampler.pid, sampler_command()}};
    ring_write(ring, sampler.pid, &record);
}

bool sampler_open(const struct ring *ring, struct clock_settings settings)
{
    if (!pool_reach(&sampler.workspaces, sizeof(struct workspace), 0) ||
        !sample_signal_install(handle_sample_signal))
        return false;
    sampler.settings = settings;
    atomic_store(&sampler.has_noted_failure, false);
    read_command();
    describe_process(ring);
    atomic_store(&sampler.ring, ring);
    return true;
}

static void clear_workspace(unsigned index)
{
    struct workspace *workspace = pool_at(&sampler.workspaces, sizeof *workspace, index);
    if (!workspace)
        return;
    memset(&workspace->modules, 0, sizeof workspace->modules);
    memset(workspace->marks, 0, sizeof workspace->marks);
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
    const struct ring *ring = atomic_exchange(&sampler.ring, NULL);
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
    for (unsigned i = 0; i < WORKSPACE_COUNT; i++)
        clear_workspace(i);
    modules_forget();
}

void sampler_after_fork(bool goes_on)
{
    const struct ring *ring = atomic_load(&sampler.ring);
    for (unsigned i = 0; i < WORKSPACE_COUNT; i++) {
        /* Its user was another thread, which may have left it half changed. */
        if (atomic_exchange(&sampler.is_busy[i], false) && ring)
            clear_workspace(i);
    }
    thread_slots_release_all();
    clocks_forget_all();
    if (goes_on)
        describe_process(ring);
    else
        sampler_close();
}

static void note_failure(int result)
{
    const struct ring *ring = atomic_load(&sampler.ring);
    bool has_ended = result == -EINVAL;
    if (!ring || has_ended || atomic_exchange(&sampler.has_noted_failure, true))
        return;
    ring_write_note(ring, "some threads have no CPU timer, so their time may be missing: ",
                    result == -EAGAIN   ? "`ulimit -i` leaves no room for more"
                    : result == -ENOMEM ? "memory ran out"
                                        : "the system refused it");
}

struct sampled_thread *sampler_attach(uint32_t tid, bool expects_perf)
{
    struct sampled_thread *thread = thread_slot_take();
    int result = thread ? clocks_create(&thread->clocks, tid, expects_perf) : -ENOMEM;
    if (result != 0)
        note_failure(result);
    if (!thread)
        return NULL;
    if (result != 0 && !expects_perf) {
        thread_slot_release(thread);
        return NULL;
    }
    atomic_store(&thread->tid, tid);
    clocks_start(&thread->clocks, &sampler.settings);
    return thread;
}

bool sampler_caused_sigio(const siginfo_t *info, bool has_handler)
{
    const struct sampled_thread *thread = thread_slot_current();
    return thread && sampler.settings.perf_window > 0 &&
           clocks_caused_sigio(&thread->clocks, info, has_handler);
}

void sampler_detach(struct sampled_thread *thread)
{
    /* From here on the thread's handler leaves the slot alone. */
    uint32_t tid = atomic_exchange(&thread->tid, 0);
    const struct ring *ring = atomic_load(&sampler.ring);
    if (ring && thread->id != 0 && tid == kernel_tid())
        describe_thread(ring, thread);
    clocks_stop(&thread->clocks);
    thread_slot_release(thread);
}
