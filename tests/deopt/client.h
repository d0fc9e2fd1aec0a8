/* What each of the tests' runtimes begins with. A test sets the callbacks that it needs. */
#ifndef DEOPT_CLIENT_H
#define DEOPT_CLIENT_H

#include "emitter.h"

/* UBSan would look for a signature before a generated function. */
#ifdef __clang__
#define CALLS_CODE static __attribute__((noinline, no_sanitize("function")))
#else
#define CALLS_CODE static __attribute__((noipa))
#endif

static fw_jit *jit;
static fw_deopt *deopt;
static __thread fw_deopt_thread *self;
static __thread uint32_t poll_word;
static struct emitter emitter, *const e = &emitter;
static unsigned released;

static inline void fail_for_good(void *context, fw_exit *exit, fw_status status,
                                 const fw_error *error)
{
    (void)context, (void)exit, (void)status;
    fprintf(stderr, "an exit failed: %s\n", error->message);
    _Exit(1);
}

static inline void release_code(void *code)
{
    if (code)
        MUST(fw_jit_release(jit, code, &error));
    __atomic_fetch_add(&released, 1, __ATOMIC_SEQ_CST);
}

static inline unsigned released_count(void)
{
    return __atomic_load_n(&released, __ATOMIC_SEQ_CST);
}

static inline void attach(void)
{
    fw_deopt_thread_options options = {sizeof options, NULL, &poll_word, NULL};
    MUST(fw_deopt_attach(deopt, &options, &self, &error));
}

static inline void start_runtime(fw_deopt_options options)
{
    options.size = sizeof options;
    options.fail = options.fail ? options.fail : fail_for_good;
    options.release = release_code;
    released = 0;
    MUST(fw_jit_create(NULL, &jit, &error));
    MUST(fw_deopt_create(jit, &options, &deopt, &error));
    attach();
}

static inline void stop_runtime(void)
{
    fw_deopt_detach(self);
    fw_deopt_destroy(deopt);
    fw_jit_destroy(jit);
}

/* `unit` may be NULL. */
static inline void *publish(fw_unit **unit)
{
    void *code;
    fw_unit *unused;
    MUST(try_publishing(jit, deopt, e, &code, unit ? unit : &unused, &error));
    return code;
}

static inline void land_here(size_t jump)
{
    land_at(e, jump, e->size);
}

CALLS_CODE uint64_t call_code(const void *code, uint64_t argument)
{
    uint64_t result = ((uint64_t (*)(uint64_t))code)(argument);
    __asm__ volatile("" : : : "memory");
    return result;
}

struct named_test {
    const char *name;
    void (*run)(void);
};

#define TEST(name) {#name, name}

/* All of them, or those that the arguments name. */
static inline int run_tests(const struct named_test *tests, size_t count, char **arguments)
{
    size_t run = 0;
    for (size_t i = 0; i < count; i++) {
        if (arguments[1] && strcmp(arguments[1], tests[i].name) != 0)
            continue;
        printf("%s\n", tests[i].name);
        fflush(stdout);
        tests[i].run();
        run++;
    }
    return run == 0;
}

#endif
