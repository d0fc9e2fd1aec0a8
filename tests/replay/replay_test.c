/* replay.h on its own. tests/wasm/replay_test.py has it in a compiler. */
#include <framewright/crash.h>
#include <framewright/replay.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"

enum { PARTS = 100, STEPS = 1000 };

static void give_up(void *count)
{
    FW_PHASE("compiling", "f");
    FW_PHASE("sorting", NULL);
    fw_replay_fail("%d are too many", *(const int *)count);
}

static void a_failure_and_its_sections_come_back_from_the_file(void **state)
{
    (void)state;
    fw_replay *dump, *loaded;
    fw_error error;
    const char *path;
    size_t size;
    assert_int_equal(fw_replay_protect("test", give_up, &(int){7}, &dump, &error), FW_ERROR_FAULT);
    assert_string_equal(error.message, "compiling f > sorting: 7 are too many");
    assert_int_equal(fw_replay_add(dump, "odd", "a\0b", 3, NULL), FW_OK);
    assert_int_equal(fw_replay_add(dump, "empty", NULL, 0, NULL), FW_OK);
    assert_int_equal(fw_replay_add(dump, "failure", "x", 1, NULL), FW_ERROR_ARGUMENT);
    assert_int_equal(fw_replay_save(dump, P_tmpdir, &path, NULL), FW_OK);

    assert_int_not_equal(fw_replay_load(path, "another", &loaded, NULL), FW_OK);
    assert_int_equal(fw_replay_load(path, "test", &loaded, NULL), FW_OK);
    unlink(path);
    assert_string_equal(fw_replay_find(loaded, "failure", NULL), error.message);
    assert_memory_equal(fw_replay_find(loaded, "odd", &size), "a\0b", 4);
    assert_int_equal(size, 3);
    assert_string_equal(fw_replay_find(loaded, "empty", &size), "");
    assert_null(fw_replay_find(loaded, "absent", NULL));
    assert_true(fw_replay_is_same_build(loaded, give_up));
    fw_replay_destroy(dump);
    fw_replay_destroy(loaded);
}

static bool has_three_parts(void *context)
{
    const bool *parts = context;
    return parts[0] && parts[41] && parts[PARTS - 1];
}

static void reducing_leaves_the_parts_that_matter(void **state)
{
    (void)state;
    bool parts[PARTS];
    memset(parts, true, sizeof parts);
    fw_replay_reduce(parts, PARTS, has_three_parts, parts);
    for (size_t i = 0; i < PARTS; i++)
        assert_int_equal(parts[i], i == 0 || i == 41 || i == PARTS - 1);
}

struct subject {
    fw_steps *steps;
    int culprit;
    bool dies;
};

static bool run_steps(void *context)
{
    const struct subject *subject = context;
    FW_PHASE("counting", NULL);
    bool is_right = subject->culprit != 0;
    for (int i = 1; i <= STEPS; i++)
        is_right &= !(fw_steps_take(subject->steps, "step %d", i) && i == subject->culprit);
    if (!is_right && subject->dies)
        raise(SIGKILL);
    return is_right;
}

static void bisection_finds_any_step(void **state)
{
    (void)state;
    static const int culprits[] = {1, 2, 617, STEPS, STEPS + 1, 0};
    for (size_t i = 0; i < 2 * COUNT_OF(culprits); i++) {
        struct subject subject = {NULL, culprits[i / 2], i % 2};
        fw_culprit culprit;
        char wanted[32];
        assert_int_equal(fw_steps_create(UINT64_MAX, &subject.steps, NULL), FW_OK);
        signal(SIGCHLD, i % 3 ? SIG_DFL : SIG_IGN);
        assert_int_equal(fw_steps_bisect(subject.steps, run_steps, &subject, 60, &culprit, NULL),
                         subject.culprit == 0 ? FW_ERROR_MISMATCH : FW_OK);
        signal(SIGCHLD, SIG_DFL);
        assert_true(fw_steps_take(subject.steps, "one more") &&
                    fw_steps_left(subject.steps) == UINT64_MAX);
        fw_steps_destroy(subject.steps);
        snprintf(wanted, sizeof wanted, "counting: step %d", subject.culprit);
        if (subject.culprit > STEPS)
            assert_int_equal(culprit.step, 0);
        else if (subject.culprit != 0)
            assert_string_equal(culprit.description, wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_and_its_sections_come_back_from_the_file),
        cmocka_unit_test(reducing_leaves_the_parts_that_matter),
        cmocka_unit_test(bisection_finds_any_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
