#include "preload/agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <framewright/unwind.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/shm.h>

#include "preload/environment.h"
#include "preload/rebind.h"
#include "preload/threads.h"
#include "sample/sampler.h"

static struct ring *shared_ring;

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

bool agent_is_recording(void)
{
    return shared_ring && !atomic_load(&shared_ring->is_closed);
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
    if (ring->token == strtoull(rest + 1, NULL, 16) && ring->period > 0 &&
        !atomic_load(&ring->is_closed) && sampler_open(ring, true) == 0)
        return ring;
    shmdt(ring);
    return NULL;
}

static void follow_fork(void)
{
    int saved = errno;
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
