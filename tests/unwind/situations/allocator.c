/* An allocator that walks at every call: the first one, those of the dynamic linker, and those of a
 * thread that is exiting. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "situation.h"

static _Alignas(16) char heap[1 << 22];
static atomic_size_t used;
static atomic_int walks;
static __thread bool is_walking;

static NOINLINE void walk(void)
{
    CHECK(!is_walking);
    is_walking = true;
    CHECK_WHOLE_THROUGH(RETURN_ADDRESS());
    is_walking = false;
    walks++;
}

void *malloc(size_t size)
{
    walk();
    size_t start = atomic_fetch_add(&used, (size + 15) / 16 * 16);
    CHECK(start + size < sizeof heap / 2);
    return heap + start;
}

void *calloc(size_t nmemb, size_t size)
{
    void *(*volatile allocate)(size_t) = malloc; /* or the compiler makes this call itself */
    return allocate(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    void *moved = malloc(size);
    return ptr ? memmove(moved, ptr, size) : moved;
}

void free(void *ptr)
{
    (void)ptr;
    walk();
}

static void allocate_first(void)
{
    void *volatile block = malloc(1);
    free(block);
}

/* This runs before any constructor, libc's and the unwinder's included. musl ignores it. */
static void (*const first)(void) __attribute__((section(".preinit_array"), used)) = allocate_first;

static void *set_key(void *key)
{
    CHECK(pthread_setspecific(*(pthread_key_t *)key, heap) == 0);
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_key_t key;
    pthread_t thread;
    CHECK(pthread_key_create(&key, free) == 0);
    CHECK(pthread_create(&thread, NULL, set_key, &key) == 0 && pthread_join(thread, NULL) == 0);
    int before = walks;
    CHECK(before > 0);
    if (count > 1) {
        void *library = dlopen(arguments[1], RTLD_NOW);
        CHECK(library && dlclose(library) == 0);
#ifdef __GLIBC__ /* musl's linker has an allocator of its own */
        CHECK(walks > before);
#endif
    }
    return 0;
}
