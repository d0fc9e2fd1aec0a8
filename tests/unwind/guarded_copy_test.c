#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/guarded_copy.h"
#include "base/signals.h"
#include "support/test.h"

typedef enum copy_result copier(uint64_t address, void *buffer, size_t size);

enum { LONGEST = 17 };

static uint8_t *page; /* between two that cannot be read */

static int map_page(void **state)
{
    (void)state;
    page = (uint8_t *)kernel_map(3 * MIN_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1) +
           MIN_PAGE_SIZE;
    if (mprotect(page, MIN_PAGE_SIZE, PROT_READ | PROT_WRITE) != 0)
        return -1;
    for (size_t i = 0; i < MIN_PAGE_SIZE; i++)
        page[i] = (uint8_t)(i * 37 + i / 256);
    return 0;
}

static void expect_exact_copies(copier *copy)
{
    uint8_t bytes[LONGEST];
    for (long offset = -LONGEST; offset < MIN_PAGE_SIZE + LONGEST; offset++) {
        for (long size = 1; size <= LONGEST; size += 8) {
            bool is_inside = offset >= 0 && offset + size <= MIN_PAGE_SIZE;
            assert_int_equal(copy((uintptr_t)(page + offset), bytes, (size_t)size),
                             is_inside ? COPY_DONE : COPY_UNREADABLE);
            if (is_inside)
                assert_memory_equal(bytes, page + offset, (size_t)size);
        }
    }
    assert_int_equal(copy(0, bytes, 8), COPY_UNREADABLE);
}

static void the_signal_mask_copies_every_byte_up_to_the_edges_of_a_page(void **state)
{
    (void)state;
    uint64_t before = signals_mask(SIG_SETMASK, 0);
    expect_exact_copies(copy_by_signal_mask);
    assert_int_equal(signals_mask(SIG_SETMASK, before), 0);
}

/* Either of these would end the test if it were delivered. */
static void a_blocked_signal_stays_blocked_and_pending(void **state)
{
    (void)state;
    uint64_t blocked = SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGRTMIN + 10);
    uint64_t before = signals_mask(SIG_SETMASK, blocked);
    raise(SIGUSR1);
    raise(SIGRTMIN + 10);
    expect_exact_copies(copy_by_signal_mask);
    assert_true(signals_discard(blocked) && signals_discard(blocked));
    assert_int_equal(signals_mask(SIG_SETMASK, before), blocked);
}

static void a_thread_that_blocks_all_signals_needs_the_process_read(void **state)
{
    (void)state;
    uint8_t byte;
    uint64_t before = signals_mask(SIG_SETMASK, UINT64_MAX);
    assert_int_equal(copy_by_signal_mask((uintptr_t)page, &byte, 1), COPY_UNAVAILABLE);
    if (prctl(PR_GET_SECCOMP) == 0)
        expect_exact_copies(copy_by_process_read);
    else
        assert_int_equal(copy_by_process_read((uintptr_t)page, &byte, 1), COPY_UNAVAILABLE);
    signals_mask(SIG_SETMASK, before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_signal_mask_copies_every_byte_up_to_the_edges_of_a_page),
        cmocka_unit_test(a_blocked_signal_stays_blocked_and_pending),
        cmocka_unit_test(a_thread_that_blocks_all_signals_needs_the_process_read),
    };
    return cmocka_run_group_tests(tests, map_page, NULL);
}
