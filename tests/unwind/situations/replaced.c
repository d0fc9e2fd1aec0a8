/* Walks through libraries that take turns at one address, and differ only in a frame's size. */
#include <dlfcn.h>

#include "situation.h"

static void *anchor;

static void walk(void)
{
    void *pcs[MAX_FRAMES];
    for (int i = 0; i < 3; i++)
        CHECK(fw_backtrace(pcs, MAX_FRAMES) > 3 && pcs[3] == anchor);
    CHECK_WHOLE_THROUGH(anchor);
}

static NOINLINE void *walk_through_library(const char *path)
{
    anchor = RETURN_ADDRESS();
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    void (*call_back)(void (*)(void)) = dlsym(library, "call_back");
    call_back(walk);
    CHECK(dlclose(library) == 0);
    return call_back;
}

int main(int count, char **arguments)
{
    int replacements = 0;
    void *last = NULL;
    for (int i = 0; i < 600; i++) {
        void *address = walk_through_library(arguments[1 + i % (count - 1)]);
        replacements += address == last;
        last = address;
    }
#if defined(__GLIBC__) && defined(__x86_64__) /* musl never unloads, and qemu moves on */
    CHECK(replacements > 500);
#endif
    return 0;
}
