#include <framewright/profile.h>
#include <framewright/unwind.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/stream.h"
#include "support/spin.h"
#include "support/test.h"

enum { MILLISECOND = 1000000 };

static struct {
    uint8_t bytes[1 << 20];
    struct writer writer;
} stream;

static bool collect(void *context, const void *data, size_t size)
{
    (void)context;
    write_bytes(&stream.writer, data, size);
    return !stream.writer.failed;
}

static fw_profiler *create(fw_clock clock)
{
    fw_profiler *profiler;
    stream.writer = writer_of(stream.bytes, sizeof stream.bytes);
    fw_profiler_options options = {.size = sizeof options, .clock = clock};
    assert_int_equal(fw_profiler_create(&options, &profiler, NULL), FW_OK);
    return profiler;
}

static void drain(fw_profiler *profiler)
{
    assert_int_equal(fw_profiler_drain(profiler, collect, NULL, NULL), FW_OK);
}

/* The CPU time in the whole stacks of threads with this name, in milliseconds. */
static uint64_t time_of(const char *name)
{
    bool is_named[1000] = {false};
    uint64_t weight = 0;
    for (int pass = 0; pass < 2; pass++) {
        struct reader reader;
        struct record record;
        struct fault fault;
        assert_int_equal(stream_open("", writer_bytes(&stream.writer), &reader, NULL), FW_OK);
        while (reader_left(&reader) > 0) {
            assert_true(record_read(&reader, &record, &fault));
            if (record.type == RECORD_THREAD &&
                bytes_equal(record.thread.name, bytes_of_string(name)))
                is_named[record.thread.id] = true;
            if (pass == 1 && record.type == RECORD_SAMPLE && is_named[record.sample.thread] &&
                record.sample.end == FW_END_OUTERMOST)
                weight += record.sample.weight;
        }
    }
    return weight / MILLISECOND;
}

static void *labelled_work(void *label)
{
    fw_profiler_label_thread(label);
    spin(200);
    return NULL;
}

static void only_the_time_between_start_and_stop_is_sampled(void **state)
{
    (void)state;
    for (fw_clock clock = FW_CLOCK_BEST; clock <= FW_CLOCK_TIMER; clock += FW_CLOCK_TIMER) {
        fw_profiler *profiler = create(clock);
        for (int round = 0; round < 2; round++) {
            labelled_work("outside");
            fw_profiler_label_thread("inside");
            assert_int_equal(fw_profiler_start(profiler, NULL), FW_OK);
            spin(100);
            fw_profiler_stop(profiler);
        }
        drain(profiler);
        fw_profiler_destroy(profiler);
        assert_in_range(time_of("inside"), 120, 260);
        assert_int_equal(time_of("outside"), 0);
    }
}

static void older_and_newer_threads_are_sampled_and_drained_while_they_run(void **state)
{
    (void)state;
    char *long_label = "a label that is longer than the kernel's fifteen bytes";
    pthread_t older;
    pthread_t newer;
    fw_profiler *profiler = create(FW_CLOCK_BEST);
    assert_int_equal(pthread_create(&older, NULL, labelled_work, "older"), 0);
    assert_int_equal(fw_profiler_start(profiler, NULL), FW_OK);
    assert_int_equal(pthread_create(&newer, NULL, labelled_work, long_label), 0);
    for (int tries = 0; tries < 1000 && (drain(profiler), time_of("older") == 0); tries++)
        usleep(5000);
    assert_in_range(time_of("older"), 1, 260);
    pthread_join(older, NULL);
    pthread_join(newer, NULL);
    drain(profiler);
    fw_profiler_destroy(profiler);
    assert_in_range(time_of("older"), 80, 260);
    assert_in_range(time_of(long_label), 80, 260);
}

static void a_child_can_replace_its_parents_profiler(void **state)
{
    (void)state;
    fw_profiler *profiler = create(FW_CLOCK_BEST);
    assert_int_equal(fw_profiler_start(profiler, NULL), FW_OK);
    pid_t child = fork();
    if (child == 0) {
        bool is_refused = fw_profiler_start(profiler, NULL) == FW_ERROR_ARGUMENT;
        fw_profiler_destroy(profiler);
        _exit(is_refused && fw_profiler_create(NULL, &profiler, NULL) == FW_OK ? 0 : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    fw_profiler_destroy(profiler);
}

static void misuse_is_refused_with_a_message(void **state)
{
    (void)state;
    fw_profiler *second;
    fw_error error;
    fw_profiler_options too_fast = {.size = sizeof too_fast,
                                    .frequency = FW_PROFILER_MAX_FREQUENCY + 1};
    assert_int_equal(fw_profiler_create(&too_fast, &second, &error), FW_ERROR_ARGUMENT);
    assert_non_null(strstr(error.message, "10001 Hz"));
    fw_profiler *profiler = create(FW_CLOCK_BEST);
    assert_int_equal(fw_profiler_create(NULL, &second, &error), FW_ERROR_BUSY);

    stream.writer.capacity = 0;
    assert_int_equal(fw_profiler_drain(profiler, collect, NULL, &error), FW_ERROR_SYSTEM);
    stream.writer = writer_of(stream.bytes, sizeof stream.bytes);
    assert_int_equal(fw_profiler_drain(profiler, collect, NULL, &error), FW_ERROR_SYSTEM);
    fw_profiler_destroy(profiler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_time_between_start_and_stop_is_sampled),
        cmocka_unit_test(older_and_newer_threads_are_sampled_and_drained_while_they_run),
        cmocka_unit_test(a_child_can_replace_its_parents_profiler),
        cmocka_unit_test(misuse_is_refused_with_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
