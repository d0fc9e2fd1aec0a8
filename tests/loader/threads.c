/* Threads load, run and unload one object each, over and over: threads FILE ROUNDS */
#include <framewright/loader.h>
#include <pthread.h>

#include "assembler.h"

static fw_jit *jit;
static char bytes[1 << 16];
static size_t size;
static long rounds;

void host_print_stack(void)
{
    void *pcs[2];
    fw_jit_frame frame;
    EXPECT(fw_backtrace(pcs, 2) == 2 && fw_jit_lookup(pcs[1], &frame, 1) == 1);
    EXPECT(strcmp(frame.function, "work") == 0);
}

__attribute__((no_sanitize("undefined"))) static void *keep_loading(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        fw_object *object;
        MUST(fw_object_create(jit, bytes, size, NULL, &object, &error));
        EXPECT(((long (*)(long))fw_object_symbol(object, "work"))(10) == 10);
        fw_object_destroy(object);
    }
    return unused;
}

int main(int count, char **arguments)
{
    size = read_file(arguments[1], bytes, sizeof bytes);
    rounds = strtol(arguments[count - 1], NULL, 10);
    MUST(fw_jit_create(NULL, &jit, &error));
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, keep_loading, NULL) == 0);
    keep_loading(NULL);
    EXPECT(pthread_join(thread, NULL) == 0);
    fw_jit_destroy(jit);
    puts("done");
    return 0;
}
