#include "preload/agent.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <framewright/unwind.h>
#include <linux/mount.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/own_memory.h"
#include "base/proc.h"
#include "base/text.h"
#include "capture/handover.h"
#include "preload/faults.h"
#include "preload/rebind.h"
#include "preload/signals.h"
#include "preload/threads.h"
#include "sample/label.h"
#include "sample/sampler.h"
#include "sample/signal.h"

struct agent agent;

static uint32_t *own_pid; /* on a page that any kind of fork clears, and vfork does not */

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

dlsym_function *agent_dlsym(void)
{
    static _Atomic(dlsym_function *) function;
    if (!atomic_load(&function))
        atomic_store(&function, (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", LIBC_BASE_VERSION));
    return atomic_load(&function);
}

void *agent_next(enum next_function function)
{
#define AS_TEXT(name) #name,
    static const char *const names[] = { FOR_EACH_NEXT(AS_TEXT) };
#undef AS_TEXT
    static _Atomic(void *) functions[NEXT_COUNT];
    if (!atomic_load(&functions[function]))
        atomic_store(&functions[function], agent_dlsym()(RTLD_NEXT, names[function]));
    return atomic_load(&functions[function]);
}

const struct channel *agent_channel(enum supervisor supervisor)
{
    const struct channel *channel = &agent.channels[supervisor];
    return channel_is_open(channel) && !atomic_load(&agent.has_withdrawn) ? channel : NULL;
}

bool agent_is_in_vfork_child(void)
{
    if (own_pid && *own_pid == 0)
        *own_pid = kernel_pid();
    return own_pid && *own_pid != kernel_pid();
}

int agent_libc_result(long result)
{
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

static void identify_process(void)
{
    struct file_status namespace = {0};
    kernel_file_status("/proc/self/ns/pid", &namespace);
    for (enum supervisor each = 0; each < SUPERVISOR_COUNT; each++)
        agent.channels[each].pid_namespace = namespace.inode;
    *own_pid = kernel_pid();
}

/* A mapping keeps the mount that it came through busy. So a program that is able to unmount the
 * folder, or to make it read-only, goes through a copy of the mount. */
static long open_channel(const char *path)
{
    long copy = text_starts_with(path, CHANNEL_FOLDER) && KERNEL(SYS_prctl, PR_GET_SECCOMP) == 0
                    ? KERNEL(SYS_open_tree, AT_FDCWD, CHANNEL_FOLDER, OPEN_TREE_CLONE | O_CLOEXEC)
                    : -1;
    if (copy < 0)
        return KERNEL(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    long fd = KERNEL(SYS_openat, copy, path + sizeof CHANNEL_FOLDER, O_RDWR | O_CLOEXEC);
    KERNEL(SYS_close, copy);
    return fd;
}

/* No code of the program's has run yet, so nothing can notice the descriptor. */
static struct channel_memory *map_channel(const char *path)
{
    struct file_status status;
    long fd = kernel_file_status(path, &status) && status.size == sizeof(struct channel_memory)
                  ? open_channel(path)
                  : -1;
    if (fd < 0)
        return NULL;
    void *memory =
        kernel_map(sizeof(struct channel_memory), PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd);
    KERNEL(SYS_close, fd);
    return memory;
}

static void join_channel(const char *path, const char *program, bool is_guest)
{
    struct channel channel;
    channel_init(&channel, map_channel(path));
    channel.is_of_guest = is_guest;
    if (!channel.memory)
        return;
    if (channel.memory->settings.version == CHANNEL_VERSION && channel_is_open(&channel)) {
        struct channel *own =
            &agent.channels[channel.memory->settings.period > 0 ? RECORDER : CATCHER];
        if (!own->memory) {
            *own = channel;
            KERNEL(SYS_madvise, channel.memory, sizeof *channel.memory, MADV_DONTDUMP);
            own_memory_add(channel.memory, sizeof *channel.memory);
            return;
        }
        ring_write_note(&channel.ring, program,
                        " runs inside a nested command of this kind, and only that one watches it");
    }
    kernel_unmap(channel.memory, sizeof *channel.memory);
}

/* Returns whether the program's file may be opened. */
static bool join_channels(const char *list, const char *program, bool is_guest)
{
    bool is_locked = false;
    for (size_t size; *list; list += size + (list[size] != '\0')) {
        char path[MAX_REPLY_TEXT] = "";
        is_locked |= *list == ADDRESS_OF_LOCKED_PROGRAM;
        list += *list == ADDRESS_OF_LOCKED_PROGRAM;
        size = strcspn(list, ":");
        memcpy(path, list, MIN(size, sizeof path - 1));
        join_channel(path, program, is_guest);
    }
    return !is_locked;
}

/* The user has told an emulator to preload us. Its own agent has hidden the channels from it, but
 * the kernel still shows them. */
static void join_emulators_channels(const char *program)
{
    struct proc_file file;
    proc_open(&file, "/proc/self/environ");
    for (struct bytes entry; proc_next(&file, '\0', &entry);) {
        if (bytes_start_with(entry, CHANNELS_PREFIX) && !file.is_cut)
            join_channels((const char *)entry.data + strlen(CHANNELS_PREFIX), program, true);
    }
    proc_close(&file);
}

/* Perf's signals would reach an emulator, and not its guest. */
static void start_recording(struct channel *channel)
{
    const struct channel_settings *settings = &channel->memory->settings;
    uint32_t window = channel->is_of_guest ? 0 : settings->perf_window;
    sample_signal_use_alternate_stacks();
    if (!sampler_open(&channel->ring, (struct clock_settings){settings->period, window, channel}))
        channel->memory = NULL;
    else if (window > 0)
        signals_watch(SIGNAL_BIT(SIGIO));
}

static void follow_fork(void)
{
    if (atomic_load(&agent.has_withdrawn))
        return;
    identify_process();
    if (agent.channels[RECORDER].memory)
        sampler_after_fork(true);
    faults_after_fork();
    threads_after_fork();
}

static void start(char **environment, const char *program)
{
    const char *channels = handover_take(environment);
    bool may_open_program = !channels || join_channels(channels, program, false);
    if (!channels && kernel_is_emulated())
        join_emulators_channels(program);
    Dl_info self;
    if ((!agent_channel(RECORDER) && !agent_channel(CATCHER)) || !dladdr(&agent, &self) ||
        !(own_pid = own_memory_allocate(MIN_PAGE_SIZE))) {
        agent = (struct agent){0};
        return;
    }
    agent.path = self.dli_fname;
    KERNEL(SYS_madvise, own_pid, MIN_PAGE_SIZE, MADV_WIPEONFORK);
    own_memory_add(__ehdr_start, (size_t)(_end - __ehdr_start));
    identify_process();
    if (may_open_program)
        fw_unwind_load_debug_frames(NULL);
    if (agent.channels[RECORDER].memory)
        start_recording(&agent.channels[RECORDER]);
    if (agent.channels[CATCHER].memory && !faults_start())
        agent.channels[CATCHER].memory = NULL;
    pthread_atfork(NULL, NULL, follow_fork);
    threads_begin();
}

/* The library is linked to be initialized first, so that other libraries' constructors are sampled.
 * libc's own has not run either, and so there is no `environ` yet. */
__attribute__((constructor)) static void start_agent(int argc, char **argv, char **environment)
{
    (void)argc;
    (void)argv;
    rebind_to_libc();
    int saved = errno;
    for (enum next_function function = 0; function < NEXT_COUNT; function++)
        agent_next(function);
    start(environment, pointer_at(auxiliary_value(AT_EXECFN)));
    errno = saved;
}

void fw_agent_label_thread(const char *label)
{
    thread_label_set(label);
}

/* It is a fork that runs no handlers. */
INTERPOSER pid_t _Fork(void)
{
    pid_t pid = NEXT(_Fork)();
    if (pid == 0 && agent.path)
        follow_fork();
    return pid;
}

/* Programs unpack a library, load it, and delete it at once. */
static NOINLINE void keep_library(const char *file)
{
    for (enum supervisor each = 0; each < SUPERVISOR_COUNT; each++) {
        if (agent_channel(each))
            channel_ask(agent_channel(each),
                        (struct request_record){REQUEST_LOAD, .text = bytes_of_string(file)},
                        &(struct answer){0});
    }
}

/* It ends in a tail call, because libc searches for the library as its caller says. */
INTERPOSER void *dlopen(const char *file, int mode)
{
    if (file && strchr(file, '/') && !text_starts_with(file, "/usr/") && !(mode & RTLD_NOLOAD))
        keep_library(file);
    return NEXT(dlopen)(file, mode);
}
