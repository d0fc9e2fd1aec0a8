/* The interface that a host uses. */
#include <framewright/crash.h>
#include <framewright/jit.h>
#include <framewright/wasm.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "support/test.h"

#if __has_feature(thread_sanitizer)
enum { HAS_TSAN = true };
#else
enum { HAS_TSAN = false };
#endif

enum { THREADS = 3, SMALL_STACK = 1 << 20 };

static struct bytes bytes;

struct host {
    fw_wasm *engine;
    fw_wasm_module *module;
    fw_wasm_instance *instance;
    fw_error error;
};

static fw_status call_in(fw_wasm_instance *instance, const char *name, fw_wasm_value *value,
                         fw_error *error)
{
    const fw_wasm_export *export = fw_wasm_find(instance, name);
    return fw_wasm_call(export->function, export->type, value, error);
}

/* Counts down through the guest. It fails at 1000, and never ends at -1. */
static fw_status call_back(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                           fw_error *error)
{
    (void)context;
    if (values->i32 == 0)
        return values->bits = 0xdead00000000, FW_OK;
    if (values->i32 == 1000)
        return strcpy(error->message, "the host refuses"), FW_ERROR_ARGUMENT;
    values->i32 -= values->i32 > 0;
    return call_in(caller, "through", values, error);
}

static void start(struct host *host, fw_wasm_tier tier)
{
    fw_wasm_options options = {sizeof options, tier, .jit = "threshold=10"};
    /* cmocka has put its own handlers in front. */
    assert_int_equal(fw_crash_install(NULL, NULL), FW_OK);
    assert_int_equal(fw_wasm_create(&options, &host->engine, NULL), FW_OK);
    assert_int_equal(fw_wasm_define(host->engine, "host", "call", "i:i", call_back, NULL, NULL),
                     FW_OK);
    assert_int_equal(
        fw_wasm_load(host->engine, "embedded", bytes.data, bytes.size, &host->module, NULL), FW_OK);
    assert_int_equal(fw_wasm_instantiate(host->module, NULL, &host->instance, NULL), FW_OK);
}

static uint64_t result_of(struct host *host, const char *name, int32_t argument)
{
    fw_wasm_value value = {.bits = 0xbeef00000000 | (uint32_t)argument};
    assert_int_equal(call_in(host->instance, name, &value, &host->error), FW_OK);
    return value.bits;
}

static const fw_wasm_trap *trap_of(struct host *host, const char *name, int32_t argument)
{
    assert_int_equal(call_in(host->instance, name, &(fw_wasm_value){.i32 = argument}, &host->error),
                     FW_ERROR_TRAP);
    return fw_wasm_last_trap(host->engine);
}

#define FOR_EACH(tier, host)                                                                       \
    for (fw_wasm_tier tier = 0; (tier) <= FW_WASM_TIER_JIT && (start(host, tier), true);           \
         fw_wasm_destroy((host)->engine), (tier)++)

static void calls_nest_and_a_host_can_trap(void **state)
{
    (void)state;
    struct host host;
    FOR_EACH (tier, &host) {
        assert_int_equal(result_of(&host, "through", 40), 41);
        assert_int_equal(fw_wasm_find(host.instance, "calls")->global->i32, 41);
        const fw_wasm_trap *trap = trap_of(&host, "through", 1000);
        assert_int_equal(trap->cause, FW_WASM_TRAP_HOST_FAILED);
        assert_string_equal(host.error.message, "the host refuses");
        assert_string_equal(trap->innermost->function, "through");
        assert_null(trap->innermost->caller->function);
        assert_string_equal(trap_of(&host, "through", -1)->message, "call stack exhausted");
        assert_int_equal(result_of(&host, "through", 3), 4);
    }
}

static void memory_is_shared_bounded_and_each_instances_own(void **state)
{
    (void)state;
    struct host host;
    FOR_EACH (tier, &host) {
        size_t size;
        uint8_t *memory = fw_wasm_memory(host.instance, &size);
        memory[size - 1] = 7;
        assert_string_equal(memory + 16, "hello");
        assert_int_equal(result_of(&host, "peek", 65535), 7);
        assert_int_equal(trap_of(&host, "peek", 65536)->cause, FW_WASM_TRAP_MEMORY_BOUNDS);
        assert_int_equal(trap_of(&host, "peek", -1)->cause, FW_WASM_TRAP_MEMORY_BOUNDS);
        assert_int_equal(result_of(&host, "grow", 0), 1);
        assert_int_equal(result_of(&host, "grow", 0), UINT32_MAX);
        assert_ptr_equal(fw_wasm_memory(host.instance, &size), memory);
        assert_int_equal(size, 131072);
        /* These would take more addresses than there are, if they were kept. */
        for (int i = 0; tier == FW_WASM_TIER_JIT && i < 17000; i++) {
            fw_wasm_instance_destroy(host.instance);
            assert_int_equal(fw_wasm_instantiate(host.module, NULL, &host.instance, NULL), FW_OK);
        }
        assert_int_equal(result_of(&host, "peek", 65535), tier == FW_WASM_TIER_JIT ? 0 : 7);
    }
}

static void mistakes_are_errors(void **state)
{
    (void)state;
    struct host host;
    fw_wasm_instance *second;
    start(&host, FW_WASM_TIER_AUTO);
    assert_null(fw_wasm_find(host.instance, "absent"));
    assert_int_equal(
        fw_wasm_call(fw_wasm_find(host.instance, "fib")->function, "I:i", NULL, &host.error),
        FW_ERROR_ARGUMENT);
    assert_string_equal(host.error.message, "the function's signature is 'i:i', not 'I:i'");
    assert_int_equal(fw_wasm_define(host.engine, "host", "call", "(i32)", call_back, NULL, NULL),
                     FW_ERROR_ARGUMENT);
    assert_int_equal(fw_wasm_define(host.engine, "host", "call", "f:i", call_back, NULL, NULL),
                     FW_OK);
    assert_int_equal(fw_wasm_instantiate(host.module, NULL, &second, &host.error),
                     FW_ERROR_MISMATCH);
    assert_non_null(strstr(host.error.message, "embedded: host.call: incompatible import type"));
    fw_wasm_destroy(host.engine);
}

static void *work(void *argument)
{
    struct host *host = argument;
    for (int i = 0; i < 20; i++)
        assert_int_equal(result_of(host, "fib", 20), 6765);
    assert_int_equal(trap_of(host, "peek", -1)->cause, FW_WASM_TRAP_MEMORY_BOUNDS);
    assert_int_equal(trap_of(host, "deeper", 0)->cause, FW_WASM_TRAP_STACK_EXHAUSTED);
    return NULL;
}

static void engines_run_side_by_side_and_move_between_threads(void **state)
{
    (void)state;
    struct host hosts[THREADS];
    pthread_t threads[THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SMALL_STACK);
    for (size_t i = 0; i < THREADS; i++) {
        start(&hosts[i], i == 0 ? FW_WASM_TIER_JIT : FW_WASM_TIER_AUTO);
        assert_int_equal(pthread_create(&threads[i], &small, work, &hosts[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        work(&hosts[i]);
        fw_wasm_destroy(hosts[i].engine);
    }
    pthread_attr_destroy(&small);
}

static void *call_fib(void *argument)
{
    struct host *host = argument;
    return (void *)call_in(host->instance, "fib", &(fw_wasm_value){.i32 = 3}, &host->error);
}

static fw_status call_on_thread(struct host *host, size_t stack_size)
{
    pthread_t thread;
    pthread_attr_t attributes;
    void *status;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    assert_int_equal(pthread_create(&thread, &attributes, call_fib, host), 0);
    pthread_join(thread, &status);
    pthread_attr_destroy(&attributes);
    return (fw_status)(uintptr_t)status;
}

static fw_status call_elsewhere(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                                fw_error *error)
{
    (void)caller, (void)error;
    values->i32 = call_on_thread(context, SMALL_STACK);
    return FW_OK;
}

static void a_call_on_a_stack_that_is_not_checked_is_refused(void **state)
{
    (void)state;
    struct host host;
    start(&host, FW_WASM_TIER_JIT);
    fw_wasm_define(host.engine, "host", "call", "i:i", call_elsewhere, &host, NULL);
    assert_int_equal(fw_wasm_instantiate(host.module, NULL, &host.instance, NULL), FW_OK);
    assert_int_equal(result_of(&host, "through", 0), FW_ERROR_BUSY + 1);
    if (!HAS_TSAN) { /* which makes stacks larger */
        assert_int_equal(call_on_thread(&host, 64 << 10), FW_ERROR_UNSUPPORTED);
        assert_non_null(strstr(host.error.message, "a guest needs 384"));
    }
    fw_wasm_destroy(host.engine);
}

/* Calls the next engine, and returns what that does. */
static fw_status call_next(void *next, fw_wasm_instance *caller, fw_wasm_value *values,
                           fw_error *error)
{
    (void)caller;
    const char *name = values->i32 > 0 ? "through" : "fib";
    values->i32 -= values->i32 > 0;
    return call_in(((struct host *)next)->instance, name, values, error);
}

static void eight_engines_call_each_other_and_a_trap_keeps_its_innermost_frames(void **state)
{
    (void)state;
    struct host hosts[9];
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        start(&hosts[i], FW_WASM_TIER_JIT);
        if (i + 1 == COUNT_OF(hosts))
            break;
        fw_wasm_define(hosts[i].engine, "host", "call", "i:i", call_next, &hosts[i + 1], NULL);
        fw_wasm_instantiate(hosts[i].module, NULL, &hosts[i].instance, NULL);
    }
    result_of(hosts, "through", 6);
    trap_of(hosts, "through", 7);
    assert_non_null(strstr(hosts->error.message, "8 interpreters"));

    const fw_wasm_trap *trap = trap_of(&hosts[8], "deeper", 0);
    size_t count = 0;
    for (const fw_wasm_frame *frame = trap->innermost; frame; frame = frame->caller)
        count += !frame->is_inlined;
    assert_true(trap->is_cut && count > 245 && count <= 256);
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        fw_wasm_destroy(hosts[i].engine);
}

static void read_outside(struct host *host)
{
    trap_of(host, "peek", -1);
}

/* The host has a JIT of its own, whose code calls the guest from `depth` inlined calls. */
static const fw_wasm_trap *trap_under_inlined_calls(struct host *host, fw_jit *jit, uint32_t depth)
{
    static const uint8_t calls_rsi[] = {0x53, 0xff, 0xd6, 0x5b, 0xc3};
    enum { RBX = 3 };
    fw_inline_site sites[64];
    for (uint32_t i = 0; i < depth; i++)
        sites[i] = (fw_inline_site){"inlined", .parent = i};
    void *code;
    fw_frame *frame;
    assert_int_equal(fw_frame_create(&frame, NULL), FW_OK);
    fw_frame_push(frame, 1, RBX);
    fw_frame_pop(frame, 4, RBX);
    assert_int_equal(fw_jit_allocate(jit, sizeof calls_rsi, &code, NULL), FW_OK);
    assert_int_equal(fw_jit_write(jit, code, calls_rsi, sizeof calls_rsi, NULL), FW_OK);
    fw_function function = {sizeof function,
                            "outer",
                            code,
                            sizeof calls_rsi,
                            frame,
                            .positions = &(fw_position){.site = depth},
                            1,
                            sites,
                            depth};
    assert_int_equal(fw_jit_publish(jit, &function, 1, NULL, NULL), FW_OK);
    fw_frame_destroy(frame);
    ((void (*)(struct host *, void (*)(struct host *)))code)(host, read_outside);
    return fw_wasm_last_trap(host->engine);
}

static void a_trap_says_if_it_leaves_out_inlined_calls(void **state)
{
    (void)state;
    struct host host;
    fw_jit *jit;
    start(&host, FW_WASM_TIER_JIT);
    assert_int_equal(fw_jit_create(NULL, &jit, NULL), FW_OK);
    for (uint32_t depth = 62; depth <= 64; depth += 2) {
        const fw_wasm_trap *trap = trap_under_inlined_calls(&host, jit, depth);
        size_t inlined = 0;
        bool has_outer = false;
        for (const fw_wasm_frame *frame = trap->innermost; frame; frame = frame->caller) {
            inlined += frame->is_inlined;
            has_outer |= frame->function && strcmp(frame->function, "outer") == 0;
        }
        assert_int_equal(inlined, depth);
        assert_int_equal(trap->is_cut, depth == 64);
        assert_int_equal(has_outer, depth < 64);
    }
    fw_jit_destroy(jit);
    fw_wasm_destroy(host.engine);
}

static void a_failed_compilation_leaves_no_dump_that_nobody_hears_of(void **state)
{
    (void)state;
    char folder[] = "/tmp/framewright-test-XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    struct host host;
    fw_wasm_options options = {sizeof options, FW_WASM_TIER_JIT, .jit = "budget=1"};
    assert_int_equal(fw_wasm_create(&options, &host.engine, NULL), FW_OK);
    fw_wasm_define(host.engine, "host", "call", "i:i", call_back, NULL, NULL);
    fw_wasm_load(host.engine, "embedded", bytes.data, bytes.size, &host.module, NULL);
    fw_wasm_instantiate(host.module, NULL, &host.instance, NULL);
    assert_int_equal(result_of(&host, "fib", 10), 55);
    fw_wasm_destroy(host.engine);
    assert_true(chdir("/") == 0 && rmdir(folder) == 0);
}

static void note_warning(void *has_warned, const char *message)
{
    *(atomic_bool *)has_warned = true;
    usleep(strstr(message, "dump of fib") ? 100000 : 0);
}

/* A new module has its first function compiled in the background, which leads to a warning. */
static void run_until_compiled(struct host *host, atomic_bool *has_warned)
{
    *has_warned = false;
    fw_wasm_load(host->engine, "embedded", bytes.data, bytes.size, &host->module, NULL);
    fw_wasm_instantiate(host->module, NULL, &host->instance, NULL);
    while (!*has_warned)
        call_fib(host);
}

static void a_child_that_is_forked_during_a_compilation_compiles_too(void **state)
{
    (void)state;
    if (HAS_TSAN) /* which allows such a child no thread */
        return;
    struct host host;
    atomic_bool has_warned;
    fw_wasm_options options = {sizeof options, .jit = "dump=fib,dump-dir=/absent", note_warning,
                               &has_warned};
    assert_int_equal(fw_wasm_create(&options, &host.engine, NULL), FW_OK);
    fw_wasm_define(host.engine, "host", "call", "i:i", call_back, NULL, NULL);
    run_until_compiled(&host, &has_warned);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        run_until_compiled(&host, &has_warned);
        fw_wasm_destroy(host.engine);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    fw_wasm_destroy(host.engine);
}

int main(void)
{
    if (file_map(EMBEDDED_MODULE, &bytes, NULL) != FW_OK)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_nest_and_a_host_can_trap),
        cmocka_unit_test(memory_is_shared_bounded_and_each_instances_own),
        cmocka_unit_test(mistakes_are_errors),
        cmocka_unit_test(engines_run_side_by_side_and_move_between_threads),
        cmocka_unit_test(a_call_on_a_stack_that_is_not_checked_is_refused),
        cmocka_unit_test(eight_engines_call_each_other_and_a_trap_keeps_its_innermost_frames),
        cmocka_unit_test(a_trap_says_if_it_leaves_out_inlined_calls),
        cmocka_unit_test(a_failed_compilation_leaves_no_dump_that_nobody_hears_of),
        cmocka_unit_test(a_child_that_is_forked_during_a_compilation_compiles_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
