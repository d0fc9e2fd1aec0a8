/* The search backwards for the start of an ARM function. */
#include <elf.h>

#include "arch/arm/rewind.h"
#include "support/test.h"

enum { BASE = 0x10000, PAGE = 4096 };

static uint8_t pages[2 * PAGE];

static bool read_pages(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    bool is_inside = address - BASE <= sizeof pages - size;
    if (is_inside)
        memcpy(buffer, pages + (address - BASE), size);
    return is_inside;
}

static void it_stops_at_the_start_of_the_file(void **state)
{
    (void)state;
    const struct memory memory = {read_pages, NULL};
    const uint32_t push = 0xe92d4010;
    memcpy(pages + PAGE - 64, &push, sizeof push);
    assert_int_equal(arm_previous_push(&memory, BASE + PAGE + 512), BASE + PAGE - 64);
    memcpy(pages + PAGE, ELFMAG, SELFMAG);
    assert_int_equal(arm_previous_push(&memory, BASE + PAGE + 512), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_stops_at_the_start_of_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
