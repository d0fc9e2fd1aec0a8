#include <execinfo.h>

#include "base/memory.h"
#include "jit/batch.h"
#include "support/random.h"
#include "support/with_jit.h"

static uint8_t *allocate(size_t size)
{
    void *code;
    MUST(fw_jit_allocate(jit, size, &code, &error));
    return code;
}

static const char *frames_at(const void *address)
{
    static char text[256];
    fw_jit_frame frames[8];
    int count = fw_jit_lookup(address, frames, COUNT_OF(frames));
    text[0] = 0;
    for (int i = 0, at = 0; i < count; i++)
        at += snprintf(text + at, sizeof text - (size_t)at, "%s %s:%u:%u; ", frames[i].function,
                       frames[i].file ?: "?", frames[i].line, frames[i].column);
    return text;
}

static void an_address_gives_its_inlined_frames_from_copies(void **unused)
{
    (void)unused;
    char name[] = "outer";
    fw_inline_site sites[] = {{"middle", "b.js", 20, 0, 11, 5, NULL},
                              {"inner", NULL, 30, 1, 21, 6, "macro.js"}};
    fw_position positions[] = {
        {4, 9, 9, 0, NULL}, {4, 12, 1, 0, NULL}, {8, 31, 2, 2, NULL}, {16, 22, 3, 1, "other.js"}};
    uint8_t *code = allocate(32);
    fw_function function = {
        sizeof function,     name,  code,           24, .file = "a.js", 10, 0, positions,
        COUNT_OF(positions), sites, COUNT_OF(sites)};
    MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
    memset(name, 0, sizeof name);
    memset(sites, 0, sizeof sites);
    memset(positions, 0, sizeof positions);
    assert_string_equal(frames_at(code + 3), "outer a.js:10:0; ");
    assert_string_equal(frames_at(code + 4), "outer a.js:12:1; ");
    assert_string_equal(frames_at(code + 15),
                        "inner b.js:31:2; middle macro.js:21:6; outer a.js:11:5; ");
    assert_string_equal(frames_at(code + 23), "middle other.js:22:3; outer a.js:11:5; ");
    assert_string_equal(frames_at(code + 24), "");
    assert_string_equal(name_at(code + 15), "inner");
}

static void a_function_of_size_zero_shadows_nothing(void **unused)
{
    (void)unused;
    uint8_t *code = allocate(32);
    fw_code *empty;
    fw_function functions[] = {function_at(code, 0, "before", a.frame),
                               function_at(code, 8, "real", a.frame),
                               function_at(code, 0, "after", a.frame)};
    MUST(fw_jit_publish(jit, functions, COUNT_OF(functions), NULL, &error));
    MUST(fw_jit_publish(jit, functions, 1, &empty, &error));
    assert_string_equal(name_at(code), "real");
    fw_jit_retire(jit, empty);
    assert_string_equal(name_at(code), "real");
}

static void a_batch_is_published_whole_or_not_at_all(void **unused)
{
    (void)unused;
    uint8_t *code = allocate(3 * 4096);
    fw_function batch[] = {function_at(code, 5000, "first", a.frame),
                           function_at(code + 8000, 64, "second", a.frame)};
    fw_function obstacle = function_at(code + 8063, 1, "obstacle", NULL);
    fw_code *published;
    MUST(fw_jit_publish(jit, &obstacle, 1, &published, &error));
    assert_refused(fw_jit_publish(jit, batch, 2, NULL, &error), FW_ERROR_ARGUMENT,
                   "function \"second\": it overlaps \"obstacle\"");
    assert_string_equal(name_at(code), "");
    assert_string_equal(name_at(code + 4999), "");
    fw_jit_retire(jit, published);
    batch[0].code_size = 8001;
    assert_refused(fw_jit_publish(jit, batch, 2, NULL, &error), FW_ERROR_ARGUMENT,
                   "function \"first\": it overlaps \"second\"");
    obstacle.code = code + 7999;
    batch[0].code_size = 7999;
    MUST(fw_jit_publish(jit, &obstacle, 1, NULL, &error));
    MUST(fw_jit_publish(jit, batch, 2, NULL, &error));
    assert_string_equal(name_at(code + 7998), "first");
    assert_string_equal(name_at(code + 8063), "second");
}

static void a_wrong_description_is_refused_with_its_cause(void **unused)
{
    (void)unused;
    uint8_t *code = allocate(32);
    const size_t size = sizeof(fw_function);
    const fw_position unordered[] = {{.offset = 2}, {.offset = 1}};
    const struct {
        fw_function function;
        const char *cause;
    } cases[] = {
        {{.name = "f"}, "`size` is not set"},
        {{size, .code = code}, "no name"},
        {{size, "f", .code_size = 8}, "no address"},
        {{size, "f", code, .code_size = 1 << 20}, "past the memory that has been allocated"},
        {{size, "f", code, .code_size = SIZE_MAX}, "over 1 GB"},
        {{size, "f", code - 4, .code_size = 8}, "partly outside"},
        {{size, "f", code, 8, a.frame, .eh_frame = code}, "both"},
        {{size, "f", code, 8, a.frame, .flags = FW_FUNCTION_INTERPRETED}, "bytecode"},
        {{size, "f", code, 8, .flags = 1 << 20}, "a later version"},
        {{size, "f", code, 8, .site_count = 1}, "no array"},
        {{size, "f", code, 8, .positions = unordered, 2}, "position 1 lies before"},
        {{size, "f", code, 8, .positions = &(fw_position){.offset = 9}, 1}, "past the end"},
        {{size, "f", code, 8, .positions = &(fw_position){.site = 1}, 1}, "does not exist"},
        {{size, "f", code, 8, .sites = &(fw_inline_site){"g", .parent = 1}, 1}, "its parent"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(fw_jit_publish(jit, &cases[i].function, 1, NULL, &error), FW_ERROR_ARGUMENT,
                       cases[i].cause);
        assert_case(!*name_at(code), i);
    }
}

static void inlining_past_the_limit_is_refused(void **unused)
{
    (void)unused;
    static fw_inline_site sites[1001];
    for (uint32_t i = 0; i < COUNT_OF(sites); i++)
        sites[i] = (fw_inline_site){"deep", .parent = i};
    fw_function function = {sizeof function, "f", allocate(8), 8, .sites = sites, COUNT_OF(sites)};
    assert_refused(fw_jit_publish(jit, &function, 1, NULL, &error), FW_ERROR_UNSUPPORTED,
                   "more than 1000 deep");
    function.site_count--;
    MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
}

enum { AREA = 5 * 4096, SLOTS = 200 };

struct model {
    uint8_t *area;
    uint8_t owners[AREA]; /* a slot + 1 */
    struct slot {
        fw_code *code;
        size_t start, size;
    } slots[SLOTS];
};

static void change_at_random(struct model *model, uint64_t *state)
{
    uint8_t index = (uint8_t)random_below(state, SLOTS);
    struct slot *slot = &model->slots[index];
    if (slot->code) {
        fw_jit_retire(jit, slot->code);
        memset(model->owners + slot->start, 0, slot->size);
        slot->code = NULL;
        return;
    }
    slot->size = 1 + random_below(state, 1u << random_below(state, 14));
    slot->start = random_below(state, (uint32_t)(AREA - slot->size));
    bool is_free = true;
    for (size_t i = 0; i < slot->size; i++)
        is_free &= model->owners[slot->start + i] == 0;
    char name[] = {(char)(index + 1), 0};
    fw_function function = function_at(model->area + slot->start, slot->size, name, a.frame);
    assert_int_equal(fw_jit_publish(jit, &function, 1, &slot->code, NULL) == FW_OK, is_free);
    if (is_free)
        memset(model->owners + slot->start, index + 1, slot->size);
}

const void *find_fde(const void *pc, void *bases[3]) __asm__("_Unwind_Find_FDE");

static void lookups_and_libgcc_follow_random_changes(void **unused)
{
    (void)unused;
    static uint8_t elsewhere[AREA];
    static struct model model;
    uint8_t *areas[] = {allocate(AREA), elsewhere};
    for (uint64_t i = 0, state = 1; i < COUNT_OF(areas); i++) {
        model = (struct model){.area = areas[i]};
        for (int round = 0; round < 20000; round++) {
            change_at_random(&model, &state);
            for (int probe = 0; probe < 8; probe++) {
                size_t at = random_below(&state, AREA);
                uint8_t owner = model.owners[at];
                void *bases[3];
                assert_int_equal((uint8_t)name_at(model.area + at)[0], owner);
                assert_ptr_equal(find_fde(model.area + at, bases) ? bases[2] : NULL,
                                 owner ? model.area + model.slots[owner - 1].start : NULL);
            }
        }
    }
}

static void a_function_is_registered_only_if_another_starts_beside_it(void **unused)
{
    (void)unused;
    uint8_t *code = allocate(128);
    static const struct {
        size_t start, size;
        bool is_registered;
    } cases[] = {{16, 5, false}, {40, 30, false}, {72, 2, false}, {80, 2, true}, {90, 9, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fw_function function = function_at(code + cases[i].start, cases[i].size, "f", a.frame);
        fw_code *published;
        MUST(fw_jit_publish(jit, &function, 1, &published, &error));
        assert_case(!(published->functions[0].flags & GENERATED_IS_REGISTERED) !=
                        cases[i].is_registered,
                    i);
    }
}

static int walk_count;

static UNSANITIZED void compare_with_libgcc(void)
{
    void *ours[64];
    void *theirs[64];
    int count = fw_backtrace(ours, COUNT_OF(ours));
    int their_count = backtrace(theirs, COUNT_OF(theirs));
    assert_true(count > 3 && their_count >= count); /* a sanitizer's own frame may come first */
    assert_memory_equal(ours + 1, theirs + their_count - count + 1,
                        (size_t)(count - 1) * sizeof *ours);
    assert_string_equal(name_at(ours[1]), "caller");
    walk_count++;
}

static UNSANITIZED void cached_rules_end_with_their_function(void **unused)
{
    (void)unused;
    for (int placement = ALLOCATED; placement <= ELSEWHERE; placement++) {
        void *last = NULL;
        int reuses = 0;
        for (ptrdiff_t words = 1; words <= 20; words++) {
            fw_code *published;
            assemble_caller(&a, 0, words);
            void *code = publish_code(jit, &a, "caller", placement, &published);
            for (int i = 0; i < 3; i++)
                ((void (*)(void (*)(void)))code)(compare_with_libgcc);
            fw_jit_retire(jit, published);
            release_code(jit, code, placement);
            reuses += code == last;
            last = code;
        }
        assert_true(reuses > 10);
    }
    assert_int_equal(walk_count, 3 * 20 * 3);
}

static void destroying_retires_all_and_the_next_jit_takes_its_place(void **unused)
{
    (void)unused;
    for (int i = 0; i < 300; i++) {
        fw_jit *other;
        void *bases[3];
        fw_jit_options options = {sizeof options, .capacity = (size_t)(i + 1) << 20};
        MUST(fw_jit_create(&options, &other, &error));
        assemble_caller(&a, 0, 0);
        void *code = publish_code(other, &a, "brief", i % 3, NULL);
        assert_non_null(find_fde(code, bases));
        fw_jit_destroy(other);
        assert_string_equal(name_at(code), "");
        assert_null(find_fde(code, bases));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JIT_TEST(an_address_gives_its_inlined_frames_from_copies),
        JIT_TEST(a_function_of_size_zero_shadows_nothing),
        JIT_TEST(a_batch_is_published_whole_or_not_at_all),
        JIT_TEST(a_wrong_description_is_refused_with_its_cause),
        JIT_TEST(inlining_past_the_limit_is_refused),
        JIT_TEST(lookups_and_libgcc_follow_random_changes),
        JIT_TEST(a_function_is_registered_only_if_another_starts_beside_it),
        JIT_TEST(cached_rules_end_with_their_function),
        JIT_TEST(destroying_retires_all_and_the_next_jit_takes_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
