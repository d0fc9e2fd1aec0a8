/* The host's side of save areas, without OpenCL: areas [NAME] */
#include <pthread.h>
#include <unistd.h>

#include "work_in_c.h"

static void launches_cover_a_small_multiple_of_the_items(void)
{
    static const size_t periods[] = {0, 1, 2, 7, 1000};
    start_runtime((fw_deopt_options){.resume = finish_item});
    fw_unit *kernel = publish_work();
    for (size_t i = 0; i < COUNT(periods); i++) {
        for (size_t records = 1; records < 30000; records *= 13) {
            fw_area *area = begin_job(20000, records, periods[i]);
            run_job(area, kernel, launch_in_c);
            EXPECT(job.launched <= 5 * job.items);
            end_job(area);
        }
    }
    for (size_t period = 256; period <= 1024; period *= 2) {
        fw_area *column = begin_job(1 << 18, 1024, period);
        run_job(column, kernel, launch_in_c);
        EXPECT(job.launched <= 3 * job.items);
        end_job(column);
    }
    fw_area *empty = begin_job(0, 1, 0);
    run_job(empty, kernel, launch_in_c);
    end_job(empty);
    stop_runtime();
}

static fw_area *launch_once(fw_unit *kernel, size_t period)
{
    size_t first, count;
    fw_area *area = begin_job(100, 10, period);
    MUST(fw_area_next(area, kernel, &first, &count, &error));
    list_cells();
    launch_in_c(first, count);
    return area;
}

static void a_corrupt_area_is_an_error_with_its_offset_and_nothing_is_lost(void)
{
    enum { RECORD = 64, STRIDE = 8 * (1 + WORK_WORDS), MARKS = RECORD + 10 * STRIDE };
    static const struct {
        size_t at;
        uint32_t value;
        size_t blamed;
        const char *cause;
    } cases[] = {{4, 2, 4, "header"},
                 {12, 1000, 12, "header"},
                 {RECORD, 101, RECORD, "has not started"},
                 {RECORD, 50, RECORD, "has not started"},
                 {RECORD, 0, RECORD, "an exit has no item"},
                 {RECORD + 4, 0, RECORD + 4, "neither ended nor exited"},
                 {RECORD + 4, 12, RECORD + 4, "has no state"},
                 {RECORD + 4, FW_AREA_OVERFLOW, RECORD + 4, "more words"},
                 {RECORD + STRIDE, 1, RECORD + STRIDE, "has been finished"},
                 {MARKS + 12, 2, MARKS + 12, "mark"}};
    start_runtime((fw_deopt_options){.resume = finish_item});
    fw_unit *kernel = publish_work();
    collect();
    for (size_t i = 0; i < COUNT(cases); i++) {
        size_t first, count;
        fw_error found;
        fw_area *area = launch_once(kernel, 1);
        uint32_t *word = (uint32_t *)job.area + cases[i].at / 4, before = *word;
        *word = cases[i].value;
        EXPECT((fw_area_finish(area, &found)
                    ?: fw_area_next(area, kernel, &first, &count, &found)) == FW_ERROR_FORMAT);
        EXPECT(found.offset == cases[i].blamed && strstr(found.message, cases[i].cause));
        *word = before;
        MUST(fw_area_finish(area, &error));
        run_job(area, kernel, launch_in_c);
        end_job(area);
    }
    stop_runtime();
}

static void an_item_stays_saved_while_there_is_no_room(void)
{
    size_t first, count;
    start_runtime((fw_deopt_options){.resume = finish_item, .storage_limit = 100});
    fw_unit *kernel = publish_work();
    fw_area *area = launch_once(kernel, 1);
    EXPECT_REFUSAL(fw_area_finish(area, &error), FW_ERROR_MEMORY, "no room");
    EXPECT_REFUSAL(fw_area_next(area, kernel, &first, &count, &error), FW_ERROR_ARGUMENT,
                   "not been finished");
    EXPECT(((fw_area_record *)((fw_area_header *)job.area + 1))->owner == 1 && job.sums[0] == 0);
    EXPECT(fw_deopt_exit_count(deopt, GUARD) == 0);
    fw_area_destroy(area);
    free(job.effects), free(job.sums), free(job.failing), free(job.area);
    stop_runtime();
}

static void an_invalid_kernel_lasts_until_another_takes_its_place(void)
{
    start_runtime((fw_deopt_options){.resume = finish_item});
    fw_unit *kernel = publish_work();
    fw_area *area = launch_once(kernel, 2);
    MUST(fw_unit_invalidate(kernel, &error));
    EXPECT(((fw_area_header *)job.area)->is_interrupted);
    collect();
    MUST(fw_area_finish(area, &error));
    size_t first, count;
    EXPECT_REFUSAL(fw_area_next(area, kernel, &first, &count, &error), FW_ERROR_INVALIDATED,
                   "work");
    EXPECT(released_count() == 0);
    run_job(area, publish_work(), launch_in_c);
    EXPECT(released_count() == 1);
    end_job(area);
    stop_runtime();
}

static void a_launch_that_starts_nothing_is_an_error(void)
{
    size_t first, count;
    start_runtime((fw_deopt_options){.resume = finish_item});
    fw_unit *kernel = publish_work();
    fw_area *area = begin_job(100, 10, 2);
    MUST(fw_area_next(area, kernel, &first, &count, &error));
    MUST(fw_area_finish(area, &error));
    EXPECT_REFUSAL(fw_area_next(area, kernel, &first, &count, &error), FW_ERROR_FORMAT,
                   "not read back");
    run_job(area, kernel, launch_in_c);
    fw_deopt_detach(self); /* the area outlasts its thread */
    self = NULL;
    end_job(area);
    stop_runtime();
}

static pthread_t destroyer;
static bool is_destroyed;

static void *destroy(void *area)
{
    fw_area_destroy(area);
    __atomic_store_n(&is_destroyed, true, __ATOMIC_SEQ_CST);
    return NULL;
}

static void collect_while_destroying(void *area, void **const *references, size_t count)
{
    (void)references;
    EXPECT(count > 0 && pthread_create(&destroyer, NULL, destroy, area) == 0);
    usleep(100000);
    EXPECT(!__atomic_load_n(&is_destroyed, __ATOMIC_SEQ_CST));
}

static void an_area_lasts_while_a_collector_has_its_references(void)
{
    start_runtime((fw_deopt_options){.resume = finish_item});
    MUST(fw_deopt_collect(self, collect_while_destroying, launch_once(publish_work(), 1), &error));
    EXPECT(pthread_join(destroyer, NULL) == 0 && is_destroyed);
    free(job.effects), free(job.sums), free(job.failing), free(job.area);
    stop_runtime();
}

static void states_and_areas_that_do_not_fit_are_refused(void)
{
    size_t first, count;
    uint64_t memory[32];
    fw_unit *unit;
    fw_area *area;
    start_runtime((fw_deopt_options){.resume = finish_item});
    EXPECT(fw_area_size(1, 0, 1) == 0 && fw_area_size(SIZE_MAX, 1, 1) == 0 &&
           fw_area_size(1, 1, 1 << 17) == 0);
    MUST(fw_area_create(self, memory, 1, 1, WORK_WORDS - 1, &area, &error));
    EXPECT_REFUSAL(fw_area_next(area, publish_work(), &first, &count, &error), FW_ERROR_ARGUMENT,
                   "more words");
    fw_area_destroy(area);
    emitter_begin(e, 0, 0, FROM_SP);
    fw_states_begin(e->states, 0, 1);
    fw_states_frame(e->states, 1, 0);
    fw_states_register(e->states, FW_TYPE_I32, RESULT);
    EXPECT_REFUSAL(fw_deopt_publish_kernel(deopt, "k", e->states, NULL, &unit, &error),
                   FW_ERROR_ARGUMENT,
                   "kernel \"k\": the state at 0x0: value 0 of frame 0 is not in a word");
    stop_runtime();
}

int main(int count, char **arguments)
{
    static const struct named_test tests[] = {
        TEST(launches_cover_a_small_multiple_of_the_items),
        TEST(a_corrupt_area_is_an_error_with_its_offset_and_nothing_is_lost),
        TEST(an_item_stays_saved_while_there_is_no_room),
        TEST(an_invalid_kernel_lasts_until_another_takes_its_place),
        TEST(a_launch_that_starts_nothing_is_an_error),
        TEST(an_area_lasts_while_a_collector_has_its_references),
        TEST(states_and_areas_that_do_not_fit_are_refused),
    };
    (void)count;
    return run_tests(tests, COUNT(tests), arguments);
}
