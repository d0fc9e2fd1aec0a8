/* fw_backtrace beside glibc's, and the rule cache under racing threads. */
#include <framewright/unwind.h>

#include <execinfo.h>
#include <pthread.h>
#include <stdlib.h>

#include "support/test.h"
#include "unwind/near.h"

enum { MAX_FRAMES = 100, THREADS = 4 };

static atomic_int disagreements;

static NOINLINE void compare_with_glibc(void)
{
    void *ours[MAX_FRAMES];
    void *theirs[MAX_FRAMES];
    int count = fw_backtrace(ours, MAX_FRAMES);
    int expected = backtrace(theirs, MAX_FRAMES);
    /* The first frames are the two calls, and a sanitizer adds its interceptor to glibc's. */
    int extra = expected - count;
    if (count < 3 || extra < 0 || extra > 1 ||
        memcmp(ours + 1, theirs + 1 + extra, (size_t)(count - 1) * sizeof *ours) != 0)
        disagreements++;
}

static NOINLINE void descend(unsigned path);

#define LEVEL(name, frame)                                                                         \
    static NOINLINE void name(unsigned path)                                                       \
    {                                                                                              \
        frame;                                                                                     \
        descend(path);                                                                             \
        __asm__ volatile("" : : "r"(room) : "memory");                                             \
    }
LEVEL(small_frame, char room[8])
LEVEL(large_frame, char room[40000])
LEVEL(dynamic_frame, char *room = __builtin_alloca(path % 64 + 1))
LEVEL(realigned_frame, _Alignas(64) char aligned[64]; char *room = __builtin_alloca(path % 8 + 1);
      __asm__ volatile("" : : "r"(aligned) : "memory"))

static void descend(unsigned path)
{
    static void (*const levels[])(unsigned) = {small_frame, large_frame, dynamic_frame,
                                               realigned_frame};
    if (path == 0)
        compare_with_glibc();
    else
        levels[path % 4](path / 4);
}

static void *walk_many(void *first)
{
    for (unsigned i = 0; i < 3000; i++) {
        descend(((unsigned)(uintptr_t)first + i) * 2654435761U);
        if (!first && i % 64 == 0)
            cache_clear();
    }
    return NULL;
}

static void walks_agree_with_glibc_while_threads_fill_and_clear_the_cache(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    walk_many(NULL);
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, walk_many, (void *)(i << 16)), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(disagreements, 0);
}

static void no_more_than_max_frames_are_stored(void **state)
{
    (void)state;
    for (int max = -1; max < 4; max++) {
        void *pcs[5] = {0};
        assert_int_equal(fw_backtrace(pcs, max), MAX(max, 0));
        assert_null(pcs[MAX(max, 0)]);
    }
}

static packed_rule rule_for(uint64_t key)
{
    return rule_pack(RULE_SHORT, (uint32_t)(key % 1000 + 1) * 8, (uint32_t)(key % 7));
}

static void *use_cache(void *first)
{
    for (uint64_t i = 0; i < 200000; i++) {
        uint64_t key = ((uintptr_t)first + i * 5) % 300000 * 13 + ((uint64_t)1 << 40);
        packed_rule found = cache_find(key, KEYS_OF_UNLOADABLE_CODE);
        if (rule_kind(found) == RULE_NONE)
            cache_insert(key, KEYS_OF_UNLOADABLE_CODE, rule_for(key));
        else if (found != rule_for(key))
            disagreements++;
        disagreements += rule_kind(cache_find(key, KEYS_OF_ADDRESSES)) != RULE_NONE;
    }
    return NULL;
}

static void a_growing_and_overflowing_cache_never_gives_another_keys_rule(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_cache, (void *)(i / 2)), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(disagreements, 0);
}

static void walks_agree_with_glibc_once_the_near_rules_are_in_use(void **state)
{
    (void)state;
    use_cache(NULL);
    assert_true(near_is_used());
    walk_many((void *)1);
    assert_int_equal(disagreements, 0);
}

static atomic_int near_hits;

/* The keys agree in their low bits, in both spaces, and differ in one or two of the others. */
static void *use_near_rules(void *first)
{
    for (uint64_t i = (uintptr_t)first; i < 400000; i += 3) {
        enum key_space space = i % 2;
        uint64_t key = (0x123450 + i / 2 % 5) ^ 1ULL << (i / 10 % CODE_KEY_BITS) ^
                       1ULL << (i / 500 % CODE_KEY_BITS);
        uint64_t rule;
        if (near_find(key, space, &rule)) {
            near_hits++;
            disagreements += rule != rule_for(key + space);
        } else {
            near_offer(key, space, rule_for(key + space), i);
        }
        disagreements += near_find(key | 1ULL << (CODE_KEY_BITS + i % 17), space, &rule);
    }
    return NULL;
}

static void the_near_rules_never_give_another_keys_rule(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_near_rules, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(disagreements, 0);
    assert_true(near_hits > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_agree_with_glibc_while_threads_fill_and_clear_the_cache),
        cmocka_unit_test(no_more_than_max_frames_are_stored),
        cmocka_unit_test(a_growing_and_overflowing_cache_never_gives_another_keys_rule),
        cmocka_unit_test(walks_agree_with_glibc_once_the_near_rules_are_in_use),
        cmocka_unit_test(the_near_rules_never_give_another_keys_rule), /* last: its rules stay */
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
