/* How a cursor leaves unusual frames, and why it stops at broken ones. */
#include <framewright/unwind.h>

#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "support/test.h"
#include "unwind/progress.h"

typedef void caller(void (*callee)(void));

caller with_unmatched_restore, with_looping_expression, with_lost_register, with_unreadable_frame,
    with_no_progress, with_itself_as_caller, with_endless_callers, with_no_caller,
    with_smashed_return, with_cfa_in_rbx, without_table, with_frame_record, without_anything;

static struct {
    fw_walk_end end;
    fw_found_by found_by[3]; /* this function, the unusual one, and its caller */
    int frames, fast_frames;
    uint64_t function_start;
} seen;

static unsigned walk_flags;

static void observe(void)
{
    void *pcs[100];
    fw_cursor cursor;
    uint64_t end;
    seen.fast_frames = fw_backtrace(pcs, 100);
    fw_cursor_init(&cursor, walk_flags);
    fw_cursor_function(&cursor, &seen.function_start, &end);
    seen.frames = 0;
    do {
        if (seen.frames < 3)
            seen.found_by[seen.frames] = fw_cursor_found_by(&cursor);
        seen.frames++;
    } while (fw_cursor_step(&cursor));
    seen.end = fw_cursor_end(&cursor);
}

static void a_broken_frame_is_the_last_and_gives_the_reason(void **state)
{
    (void)state;
    const struct {
        caller *function;
        fw_walk_end end;
    } cases[] = {
        {with_unmatched_restore, FW_END_BAD_TABLE},    {with_looping_expression, FW_END_BAD_TABLE},
        {with_lost_register, FW_END_UNKNOWN_REGISTER}, {with_unreadable_frame, FW_END_UNREADABLE},
        {with_no_progress, FW_END_NO_PROGRESS},        {with_no_caller, FW_END_OUTERMOST},
        {with_smashed_return, FW_END_BAD_RETURN},      {without_anything, FW_END_NO_TABLE},
        {with_itself_as_caller, FW_END_NO_PROGRESS},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        cases[i / 2].function(observe);
        assert_case(seen.end == cases[i / 2].end, i / 2);
        assert_case(seen.frames == 2 && seen.fast_frames == 2, i / 2);
    }
}

static void a_table_that_never_reads_the_stack_cannot_go_on_for_ever(void **state)
{
    (void)state;
    with_endless_callers(observe);
    assert_int_equal(seen.end, FW_END_NO_PROGRESS);
    assert_int_equal(seen.frames, 18);
    assert_int_equal(seen.fast_frames, 18);
}

static void a_walk_changes_stacks_16_times(void **state)
{
    (void)state;
    const uint64_t distance = 1 << 20;
    struct progress progress = progress_start(20 * distance);
    for (uint64_t i = 20; i > 3; i--)
        assert_int_equal(
            progress_allows(&progress, i * distance, (i - 1) * distance, STEP_MAY_SWITCH, false),
            i > 4);
}

static void each_frame_says_how_it_was_found(void **state)
{
    (void)state;
    const struct {
        caller *function;
        fw_found_by found_by;
    } cases[] = {{with_cfa_in_rbx, FW_FOUND_BY_TABLE},
                 {without_table, FW_FOUND_BY_CODE},
                 {with_frame_record, FW_FOUND_BY_FRAME_POINTER}};
    observe();
    int frames = seen.frames + 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        caller *volatile function = cases[i].function;
        function(observe);
        assert_case(seen.found_by[0] == FW_FOUND_BY_CONTEXT, i);
        assert_case(seen.found_by[1] == FW_FOUND_BY_TABLE, i);
        assert_case(seen.found_by[2] == cases[i].found_by, i);
        assert_case(seen.end == FW_END_OUTERMOST, i);
        assert_case(seen.frames == frames && seen.fast_frames == frames, i);
        assert_case(seen.function_start == (uintptr_t)observe, i);
    }
}

static void pushed_return_addresses_count_only_if_their_records_lead_to_a_call(void **state)
{
    (void)state;
    extern const char interpreter[], interpreter_end[];
    const size_t size = 4096, margin = 16; /* UBSan reads the bytes before a function */
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(copy, MAP_FAILED);
    memcpy(copy + margin, interpreter, (uintptr_t)interpreter_end - (uintptr_t)interpreter);
    assert_int_equal(mprotect(copy, size, PROT_READ | PROT_EXEC), 0);
    void (*interpret)(void (*callee)(void), uintptr_t smashed_return) = (void *)(copy + margin);
    without_table(observe);
    int frames = seen.frames + 2;

    walk_flags = FW_WALK_FOREIGN_CODE;
    interpret(observe, 0);
    assert_int_equal(seen.end, FW_END_OUTERMOST);
    assert_int_equal(seen.frames, frames);
    interpret(observe, 1);
    assert_int_not_equal(seen.end, FW_END_OUTERMOST);
    assert_int_equal(seen.frames, 2);
    walk_flags = 0;
    munmap(copy, size);
}

static sigjmp_buf recovery;
static fw_cursor at_fault;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    fw_cursor_init_context(&at_fault, context, 0);
    seen.frames = 1;
    for (fw_cursor copy = at_fault;
         fw_cursor_step(&copy) || (seen.end = fw_cursor_end(&copy), false);)
        seen.frames++;
    siglongjmp(recovery, 1);
}

static void a_call_through_a_null_pointer_has_its_whole_stack(void **state)
{
    (void)state;
    with_cfa_in_rbx(observe);
    int frames = seen.frames;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    assert_int_equal(sigaction(SIGSEGV, &action, NULL), 0);
    if (sigsetjmp(recovery, true) == 0)
        with_cfa_in_rbx(NULL);
    assert_int_equal(fw_cursor_lookup_address(&at_fault), 0);
    assert_int_equal(seen.end, FW_END_OUTERMOST);
    assert_int_equal(seen.frames, frames);
}

static void lost_start_up_code_is_not_taken_for_the_outermost_frame(void **state)
{
    (void)state;
    for (int offset = 48; offset < 128; offset++) { /* past `_start`, which has a table */
        ucontext_t context = {0};
        context.uc_mcontext.gregs[REG_RIP] = (greg_t)getauxval(AT_ENTRY) + offset;
        context.uc_mcontext.gregs[REG_RSP] = 4096;
        fw_cursor cursor;
        fw_cursor_init_context(&cursor, &context, 0);
        assert_false(fw_cursor_step(&cursor));
        assert_int_not_equal(fw_cursor_end(&cursor), FW_END_OUTERMOST);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broken_frame_is_the_last_and_gives_the_reason),
        cmocka_unit_test(a_table_that_never_reads_the_stack_cannot_go_on_for_ever),
        cmocka_unit_test(a_walk_changes_stacks_16_times),
        cmocka_unit_test(each_frame_says_how_it_was_found),
        cmocka_unit_test(pushed_return_addresses_count_only_if_their_records_lead_to_a_call),
        cmocka_unit_test(a_call_through_a_null_pointer_has_its_whole_stack),
        cmocka_unit_test(lost_start_up_code_is_not_taken_for_the_outermost_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
