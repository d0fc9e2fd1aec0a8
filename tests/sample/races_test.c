/* Handlers against starting, stopping, draining, publishing and the end of threads. TSan cannot
 * bear a signal that it has not intercepted, so here the signal is ignored and threads call its
 * handler. */
#include <framewright/profile.h>

#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/kernel.h"
#include "capture/stream.h"
#include "sample/signal.h"
#include "sample/threads.h"
#include "support/assembler.h"
#include "support/test.h"

enum { ROUNDS = 12, THREADS = 4, SAMPLES_EACH = 50 };

static fw_jit *jit;
static signal_handler *handler;
static uint8_t stream[16 << 20];

static void take_handler(void)
{
    struct kernel_action ignore = {(signal_handler *)(uintptr_t)SIG_IGN, .mask = UINT64_MAX};
    struct kernel_action installed;
    assert_int_equal(
        KERNEL(SYS_rt_sigaction, SAMPLE_SIGNAL, &ignore, &installed, KERNEL_SIGSET_SIZE), 0);
    handler = installed.handler;
}

/* False if the profiler does not know the thread. */
static bool take_sample(void)
{
    ucontext_t context;
    getcontext(&context);
    struct sampled_thread *thread = thread_slot_current();
    siginfo_t info = {.si_code = SI_TIMER};
    info.si_value.sival_ptr = thread ? &thread->clocks : NULL;
    handler(SAMPLE_SIGNAL, &info, &context);
    return thread != NULL;
}

/* Ends while the profiler runs, or samples on until `is_stopped`. Each sample is taken through a
 * function that is generated for it. */
__attribute__((no_sanitize("undefined"))) static void *sample_self(void *is_stopped)
{
    struct assembler a = {0};
    assemble_caller(&a, (uintptr_t)take_sample, 0);
    for (int taken = 0;
         is_stopped ? !atomic_load((atomic_bool *)is_stopped) : taken < SAMPLES_EACH;) {
        fw_code *published;
        void *code = publish_code(jit, &a, "brief", ALLOCATED, &published);
        taken += ((bool (*)(void))code)();
        fw_jit_retire(jit, published);
        release_code(jit, code, ALLOCATED);
        usleep(100);
    }
    fw_frame_destroy(a.frame);
    return NULL;
}

static bool collect(void *writer, const void *data, size_t size)
{
    write_bytes(writer, data, size);
    return true;
}

static unsigned count_records(struct bytes bytes, enum record_type type)
{
    struct reader reader;
    struct record record;
    struct fault fault;
    unsigned count = 0;
    assert_int_equal(stream_open("", bytes, &reader, NULL), FW_OK);
    while (reader_left(&reader) > 0) {
        assert_true(record_read(&reader, &record, &fault));
        count += record.type == type;
    }
    return count;
}

static void no_sample_is_lost_or_torn(void **state)
{
    (void)state;
    struct writer writer = writer_of(stream, sizeof stream);
    fw_profiler_options options = {sizeof options, .frequency = 1, .clock = FW_CLOCK_TIMER};
    fw_profiler *profiler;
    assert_int_equal(fw_profiler_create(&options, &profiler, NULL), FW_OK);
    take_handler();
    MUST(fw_jit_create(NULL, &jit, &error));

    for (int round = 0; round < ROUNDS; round++) {
        atomic_bool is_stopped = false;
        pthread_t lasting;
        pthread_t brief[THREADS];
        assert_int_equal(pthread_create(&lasting, NULL, sample_self, &is_stopped), 0);
        assert_int_equal(fw_profiler_start(profiler, NULL), FW_OK);
        for (int i = 0; i < THREADS; i++)
            assert_int_equal(pthread_create(&brief[i], NULL, sample_self, NULL), 0);
        for (int i = 0; i < THREADS; i++) {
            assert_int_equal(fw_profiler_drain(profiler, collect, &writer, NULL), FW_OK);
            pthread_join(brief[i], NULL);
        }
        usleep(round % 2 * 30000); /* long enough for the watcher to see them gone */
        fw_profiler_stop(profiler);
        atomic_store(&is_stopped, true);
        pthread_join(lasting, NULL);
    }
    assert_int_equal(fw_profiler_drain(profiler, collect, &writer, NULL), FW_OK);
    fw_profiler_destroy(profiler);
    fw_jit_destroy(jit);
    unsigned count = count_records(writer_bytes(&writer), RECORD_SAMPLE);
    assert_true(count >= ROUNDS * THREADS * SAMPLES_EACH);
    assert_int_equal(count_records(writer_bytes(&writer), RECORD_GENERATED), count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_sample_is_lost_or_torn)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
