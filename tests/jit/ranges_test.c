/* The allocator of granules against a map of who owns each. */
#include "jit/ranges.h"

#include <string.h>
#include <sys/mman.h>

#include "support/random.h"
#include "support/test.h"

enum { SIZE = 1 << 20, GRANULE = 16, SLOTS = 250 };

struct block {
    uint8_t *start;
    size_t size;
};

static void take(struct ranges *ranges, uint64_t *state, struct block *block, uint8_t owner)
{
    size_t alignment = (size_t)GRANULE << (random_below(state, 4) ? 0 : random_below(state, 9));
    block->size = GRANULE * (size_t)(1 + random_below(state, 1u << random_below(state, 11)));
    block->start = ranges_take(ranges, block->size, alignment);
    assert_non_null(block->start);
    assert_int_equal((uintptr_t)block->start % alignment, 0);
    assert_in_range(block->start - ranges->memory, 0, SIZE - block->size);
    memset(block->start, owner, block->size);
}

static void give_back(struct ranges *ranges, struct block *block, uint8_t owner)
{
    assert_int_equal(ranges_size(ranges, block->start), block->size);
    assert_ptr_equal(ranges_around(ranges, block->start + block->size - 1), block->start);
    for (size_t i = 0; i < block->size; i += GRANULE / 2)
        assert_int_equal(block->start[i], owner);
    ranges_give_back(ranges, block->start);
    assert_int_equal(ranges_size(ranges, block->start), 0);
    assert_null(ranges_around(ranges, block->start));
    block->start = NULL;
}

static void blocks_never_overlap_and_merge_into_one_again(void **unused)
{
    (void)unused;
    for (int is_writable = 0; is_writable < 2; is_writable++) {
        void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        struct ranges ranges;
        struct block blocks[SLOTS] = {0};
        uint64_t state = 1;
        assert_true(ranges_init(&ranges, memory, SIZE, GRANULE, is_writable));
        for (int round = 0; round < 100000; round++) {
            uint8_t slot = (uint8_t)random_below(&state, SLOTS);
            if (blocks[slot].start)
                give_back(&ranges, &blocks[slot], slot + 1);
            else
                take(&ranges, &state, &blocks[slot], slot + 1);
        }
        for (unsigned slot = 0; slot < SLOTS; slot++) {
            if (blocks[slot].start)
                give_back(&ranges, &blocks[slot], (uint8_t)(slot + 1));
        }
        assert_ptr_equal(ranges_take(&ranges, SIZE, GRANULE), memory);
        assert_null(ranges_take(&ranges, 1, GRANULE));
        ranges_deinit(&ranges);
        munmap(memory, SIZE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_never_overlap_and_merge_into_one_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
