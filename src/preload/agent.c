#include "preload/agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <framewright/unwind.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/shm.h>

#include "crash/actions.h"
#include "crash/install.h"
#include "preload/environment.h"
#include "preload/rebind.h"
#include "preload/signals.h"
#include "preload/threads.h"
#include "sample/label.h"
#include "sample/sampler.h"

static struct ring *shared_ring;
static struct catch_settings catching;
static bool is_catching;

void *agent_next(enum next_function function)
{
#define AS_TEXT(name) #name,
    static const char *const names[] = { FOR_EACH_NEXT(AS_TEXT) };
#undef AS_TEXT
    static _Atomic(void *) functions[NEXT_COUNT];
    if (!atomic_load(&functions[function]))
        atomic_store(&functions[function], dlsym(RTLD_NEXT, names[function]));
    return atomic_load(&functions[function]);
}

bool agent_is_wanted(void)
{
    return shared_ring && !atomic_load(&shared_ring->is_closed);
}

bool agent_is_catching(void)
{
    return is_catching;
}

bool agent_is_recording(void)
{
    return agent_is_wanted() && !is_catching;
}

void agent_note(const char *subject, const char *remark)
{
    ring_write_note(shared_ring, subject, remark);
}

const char *fw_agent_report_path(void)
{
    return is_catching ? catching.path : NULL;
}

void fw_agent_report_written(const char *path)
{
    ring_write(shared_ring, kernel_tid(),
               &(struct record){RECORD_CRASH, .note = {bytes_of_string(path)}});
}

static bool start_catching(struct ring *ring)
{
    catching = ring->catching;
    catching.path[sizeof catching.path - 1] = '\0';
    catching.temporary[sizeof catching.temporary - 1] = '\0';
    fw_crash_options options = {sizeof options, catching.path, catching.flags, catching.signal, 0};
    /* The next sigaction may be that of a sanitizer, which has not started yet. */
    actions_become_virtual(dlsym(RTLD_NEXT, "__sigaction"));
    fw_error error;
    is_catching =
        install_reports(&options, catching.temporary, fw_agent_report_written, &error) == FW_OK;
    if (!is_catching)
        ring_write_note(ring, "a process runs without the crash handler: ", error.message);
    signals_adopt_process();
    return is_catching;
}

static struct ring *attach_ring(const char *address)
{
    char *rest;
    int id = (int)strtol(address, &rest, 10);
    struct shmid_ds segment;
    if (*rest != ':' || shmctl(id, IPC_STAT, &segment) != 0 ||
        segment.shm_segsz != sizeof(struct ring))
        return NULL;
    struct ring *ring = shmat(id, NULL, 0);
    if ((intptr_t)ring == -1)
        return NULL;
    if (ring->token == strtoull(rest + 1, NULL, 16) && !atomic_load(&ring->is_closed) &&
        (ring->period > 0 ? sampler_open(ring, true) == 0 : start_catching(ring)))
        return ring;
    shmdt(ring);
    return NULL;
}

static void follow_fork(void)
{
    int saved = errno;
    if (is_catching)
        signals_adopt_process();
    else
        sampler_after_fork(true);
    threads_after_fork();
    errno = saved;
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
    const char *address = environment_adopt(environment);
    shared_ring = address ? attach_ring(address) : NULL;
    if (shared_ring) {
        fw_unwind_load_debug_frames(NULL);
        pthread_atfork(NULL, NULL, follow_fork);
        threads_begin();
    }
    errno = saved;
}

void fw_agent_label_thread(const char *label)
{
    thread_label_set(label);
}

/* AddressSanitizer refuses to start unless it is the first library. */
INTERPOSER const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
