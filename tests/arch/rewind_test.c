/* The search backwards for the start of an ARM function. */
#include "arch/arm/rewind.h"
#include "support/test.h"

enum { BASE = 0x10000, PAGE = 4096 };

static uint32_t pages[2 * PAGE / 4];

static bool read_pages(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    bool is_inside = address - BASE <= sizeof pages - size;
    if (is_inside)
        memcpy(buffer, (const uint8_t *)pages + (address - BASE), size);
    return is_inside;
}

static void it_stops_at_the_start_of_the_file(void **state)
{
    (void)state;
    const struct memory memory = {read_pages, NULL};
    const uint32_t nop = 0xe1a00000, push = 0xe92d4010, elf_magic = 0x464c457f;
    for (size_t i = 0; i < sizeof pages / 4; i++)
        pages[i] = nop;
    pages[(PAGE - 64) / 4] = push;
    assert_int_equal(arm_previous_push(&memory, BASE + PAGE + 512), BASE + PAGE - 64);
    pages[PAGE / 4] = elf_magic;
    assert_int_equal(arm_previous_push(&memory, BASE + PAGE + 512), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_stops_at_the_start_of_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
