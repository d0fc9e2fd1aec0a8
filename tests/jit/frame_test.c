/* The frame builder's mistakes. stepping_test.py and exceptions_test.py show what it gets right. */
#include "base/memory.h"
#include "support/with_jit.h"

enum word { END, PUSH, POP, GROW, SAVE, POINTER, DYNAMIC, SET_SP, BEGIN, FINISH, ROUTINE, CLEANUP };

struct step {
    enum word word;
    size_t at;
    ptrdiff_t first, second;
};

static void take(fw_frame *frame, struct step step)
{
    unsigned reg = (unsigned)step.first;
    switch (step.word) {
    case PUSH:
        return fw_frame_push(frame, step.at, reg);
    case POP:
        return fw_frame_pop(frame, step.at, reg);
    case GROW:
        return fw_frame_grow(frame, step.at, step.first);
    case SAVE:
        return fw_frame_save(frame, step.at, reg, (unsigned)step.second, 0);
    case POINTER:
        return fw_frame_set_pointer(frame, step.at, reg, step.second);
    case DYNAMIC:
        return fw_frame_grow_dynamically(frame, step.at);
    case SET_SP:
        return fw_frame_set_sp(frame, step.at, step.first);
    case BEGIN:
        return fw_frame_begin_epilogue(frame);
    case FINISH:
        return fw_frame_end_epilogue(frame, step.at);
    case ROUTINE:
        return fw_frame_set_personality(frame, abort, NULL);
    case CLEANUP:
        return fw_frame_cleanup(frame, step.at, (size_t)step.first, (size_t)step.second);
    case END:
        return;
    }
}

static const struct {
    struct step steps[4];
    size_t offset;
    const char *cause;
} mistakes[] = {
    {{{PUSH, 5, RBX, 0}, {PUSH, 4, RBP, 0}}, 4, "in the order of the code"},
    {{{PUSH, 1, RSP, 0}}, 1, "the stack pointer"},
    {{{PUSH, 1, 99, 0}}, 1, "not a general register"},
    {{{PUSH, 65, RBX, 0}}, 65, "past the end of the code"},
    {{{PUSH, SIZE_MAX - 1, RBX, 0}}, SIZE_MAX - 1, "1 GB at most"},
    {{{GROW, 4, PTRDIFF_MIN, 0}}, 4, "1 GB at most"},
    {{{GROW, 4, 16, 0}, {GROW, 8, -24, 0}}, 8, "shrinks by 8 bytes more"},
    {{{PUSH, 1, RBX, 0}, {PUSH, 2, RBP, 0}, {POP, 3, RBX, 0}}, 3, "rbx is popped from where rbp"},
    {{{SAVE, 4, RBX, RCX}}, 4, "neither sp nor the frame pointer"},
    {{{POINTER, 3, RBP, 0}}, 3, "before it is saved"},
    {{{PUSH, 1, RBP, 0}, {POINTER, 4, RBP, 24}}, 4, "into the caller's frame"},
    {{{DYNAMIC, 4, 0, 0}}, 4, "needs a frame pointer"},
    {{{SET_SP, 4, 0, 0}}, 4, "needs a frame pointer"},
    {{{PUSH, 1, RBP, 0}, {POINTER, 4, RBP, 0}, {DYNAMIC, 8, 0, 0}, {PUSH, 9, RBX, 0}},
     9,
     "unknown amount"},
    {{{PUSH, 1, RBP, 0}, {POINTER, 4, RBP, 0}, {DYNAMIC, 8, 0, 0}, {POP, 9, RBP, 0}},
     9,
     "unknown amount"},
    {{{FINISH, 2, 0, 0}}, 2, "without fw_frame_begin_epilogue"},
    {{{BEGIN, 0, 0, 0}, {BEGIN, 0, 0, 0}}, 0, "inside another"},
    {{{PUSH, 1, RBX, 0}, {BEGIN, 0, 0, 0}, {FINISH, 2, 0, 0}}, 2, "leaves 8 bytes"},
    {{{CLEANUP, 1, 6, 9}}, FW_NO_OFFSET, "need fw_frame_set_personality"},
    {{{ROUTINE, 0, 0, 0}, {CLEANUP, 6, 6, 9}}, 6, "is empty"},
    {{{ROUTINE, 0, 0, 0}, {CLEANUP, 1, 6, 64}}, 1, "past the end of the code"},
    {{{ROUTINE, 0, 0, 0}, {CLEANUP, 1, 6, 9}, {CLEANUP, 5, 8, 9}}, 5, "overlap"},
};

static void a_mistake_is_reported_with_its_place_and_publishes_nothing(void **unused)
{
    (void)unused;
    void *code;
    MUST(fw_jit_allocate(jit, 64, &code, &error));
    fw_function function = function_at(code, 64, "faulty", a.frame);
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        fw_frame_reset(a.frame);
        for (size_t j = 0; j < COUNT_OF(mistakes[i].steps); j++)
            take(a.frame, mistakes[i].steps[j]);
        fw_error error;
        assert_case(fw_jit_publish(jit, &function, 1, NULL, &error) == FW_ERROR_ARGUMENT, i);
        assert_case(strstr(error.message, "function \"faulty\": ") == error.message, i);
        assert_case(strstr(error.message, mistakes[i].cause), i);
        assert_case(error.offset == mistakes[i].offset, i);
        assert_string_equal(name_at(code), "");
    }
    fw_frame_reset(a.frame);
    MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
}

static void a_trace_inherits_the_mistake_of_its_entrant(void **unused)
{
    (void)unused;
    fw_frame *trace;
    MUST(fw_frame_create(&trace, &error));
    fw_frame_pop(a.frame, 1, RBX);
    fw_frame_enter(trace, 0, a.frame, 1);
    fw_function function = function_at(&a, 8, "trace", trace);
    assert_refused(fw_jit_publish(jit, &function, 1, NULL, &error), FW_ERROR_ARGUMENT,
                   "entered from has a mistake: code offset 0x1");
    fw_frame_destroy(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JIT_TEST(a_mistake_is_reported_with_its_place_and_publishes_nothing),
        JIT_TEST(a_trace_inherits_the_mistake_of_its_entrant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
