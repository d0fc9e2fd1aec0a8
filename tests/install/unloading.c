/* A thread uses plugin.c, closes it, says whether it stays loaded, and then ends. */
#include <dlfcn.h>
#include <pthread.h>

#include "expect.h"

static void *use(void *path)
{
    void *library = dlopen(path, RTLD_NOW);
    EXPECT(library);
    ((void (*)(void))dlsym(library, "attach_and_detach"))();
    EXPECT(dlclose(library) == 0);
    puts(dlopen(path, RTLD_NOW | RTLD_NOLOAD) ? "stays" : "gone");
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    EXPECT(count == 2 && pthread_create(&thread, NULL, use, arguments[1]) == 0);
    return pthread_join(thread, NULL);
}
