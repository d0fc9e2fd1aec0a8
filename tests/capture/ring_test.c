#include "capture/ring.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"

enum { WRITERS = 4, RECORDS = 20000, MAX_TEXT = 700, LANE_SIZE = MAX_LANE_SIZE };

static struct ring_state shared;
static uint8_t lanes[LANE_COUNT * LANE_SIZE];
static const struct ring ring = {
    .state = &shared, .data = lanes, .lane_size = LANE_SIZE, .has_bell = true};
static struct ring_reader reader;
static unsigned char seen[WRITERS][RECORDS];
static size_t received;

/* A record whose every byte follows from its two numbers. */
static struct record numbered(uint64_t writer, uint64_t number, uint8_t *text)
{
    size_t size = number * 37 % MAX_TEXT;
    memset(text, (int)(writer + number), size);
    return (struct record){RECORD_CODE,
                           .code = {.process = writer, .start = number, .name = {text, size}}};
}

static bool receive(void *context, const void *data, size_t size)
{
    (void)context;
    for (struct reader records = reader_of((struct bytes){data, size});
         reader_left(&records) > 0;) {
        struct record record;
        struct fault fault;
        uint8_t text[MAX_TEXT];
        assert_true(record_read(&records, &record, &fault));
        const struct code_record *code = &record.code;
        assert_true(bytes_equal(code->name, numbered(code->process, code->start, text).code.name));
        assert_int_equal(seen[code->process][code->start]++, 0);
        received++;
    }
    return true;
}

static void drain(void)
{
    assert_true(ring_drain(&reader, (struct sink){receive, NULL}));
}

static bool write_numbered(uint64_t writer, uint64_t number)
{
    uint8_t text[MAX_TEXT];
    struct record record = numbered(writer, number, text);
    return ring_write(&ring, 1, &record);
}

static int empty_all(void **state)
{
    (void)state;
    memset(&shared, 0, sizeof shared);
    memset(&reader, 0, sizeof reader);
    memset(seen, 0, sizeof seen);
    reader.ring = &ring;
    received = 0;
    return 0;
}

static void *write_all(void *writer)
{
    for (uint64_t number = 0; number < RECORDS; number++) {
        while (!write_numbered((uintptr_t)writer, number))
            sched_yield();
    }
    return NULL;
}

static void each_record_of_racing_writers_arrives_once_and_whole(void **state)
{
    (void)state;
    pthread_t threads[WRITERS];
    for (uintptr_t i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_all, (void *)i), 0);
    while (received < (size_t)WRITERS * RECORDS)
        drain();
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    assert_false(reader.met_corruption);
}

static void a_full_ring_refuses_records_and_keeps_what_it_has(void **state)
{
    (void)state;
    size_t written = 0;
    while (write_numbered(written / RECORDS, written % RECORDS))
        written++;
    drain();
    assert_int_equal(received, written);
    assert_true(write_numbered(WRITERS - 1, 0));
}

static void the_lane_of_a_killed_writer_is_freed(void **state)
{
    (void)state;
    for (size_t i = 0; i < LANE_COUNT; i++)
        shared.lanes[i].writer = INT32_MAX; /* no thread has this id */
    assert_false(write_numbered(0, 0));
    drain();
    drain();
    assert_false(write_numbered(0, 0)); /* it may be alive in another namespace */
    usleep(150000);
    drain();
    assert_true(write_numbered(0, 0));
}

static void the_reader_is_woken_once_as_a_lane_gets_half_full(void **state)
{
    (void)state;
    for (uint64_t number = 0; shared.lanes[1].head == 0; number++) {
        assert_int_equal(shared.bell, shared.lanes[0].head >= LANE_SIZE / 2);
        assert_true(write_numbered(0, number));
    }
}

static void scribbled_counters_are_noticed_and_survived(void **state)
{
    (void)state;
    shared.lanes[0].head = 3 * LANE_SIZE;
    shared.lanes[1].head = 5;
    drain();
    assert_true(reader.met_corruption && write_numbered(0, 1));
    drain();
    assert_int_equal(received, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_record_of_racing_writers_arrives_once_and_whole, empty_all),
        cmocka_unit_test_setup(a_full_ring_refuses_records_and_keeps_what_it_has, empty_all),
        cmocka_unit_test_setup(the_lane_of_a_killed_writer_is_freed, empty_all),
        cmocka_unit_test_setup(the_reader_is_woken_once_as_a_lane_gets_half_full, empty_all),
        cmocka_unit_test_setup(scribbled_counters_are_noticed_and_survived, empty_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
