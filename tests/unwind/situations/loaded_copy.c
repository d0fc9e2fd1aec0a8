/* The first walk of a dlopened copy, in a handler on an older thread, calls no allocator. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>

#include "situation.h"

static int (*walk)(void **, int);
static pthread_barrier_t loaded;
static void *anchor;
static bool found;

static void on_signal(int number)
{
    (void)number;
    void *pcs[MAX_FRAMES];
    found = has_frame(pcs, walk(pcs, MAX_FRAMES), anchor);
}

static void *older_thread(void *unused)
{
    anchor = RETURN_ADDRESS();
    pthread_barrier_wait(&loaded);
    size_t before = mallinfo2().uordblks;
    raise(SIGUSR1);
    CHECK(found && mallinfo2().uordblks == before);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    signal(SIGUSR1, on_signal);
    CHECK(count == 2 && pthread_barrier_init(&loaded, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, older_thread, NULL) == 0);
    walk = dlsym(dlopen(arguments[1], RTLD_LAZY), "fw_backtrace");
    CHECK(walk);
    pthread_barrier_wait(&loaded);
    return pthread_join(thread, NULL);
}
