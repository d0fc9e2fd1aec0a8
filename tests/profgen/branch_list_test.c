/* The reader of branches, against printf and strtoull. */
#include "profgen/input/branch_list.h"

#include <inttypes.h>
#include <stdio.h>

#include "profgen/input/script_line.h"
#include "support/random.h"
#include "support/test.h"

enum { ROUNDS = 20000, MAX_BRANCHES = 40, LINE_SIZE = MAX_BRANCHES * 100 + LINE_OVERHANG };

static uint64_t seed = 1;

static size_t below(size_t limit)
{
    return random_below(&seed, (uint32_t)limit);
}

static uint64_t any_address(void)
{
    return (below(UINT32_MAX) << 32 | below(UINT32_MAX)) >> below(64);
}

static void reads_what_was_printed(void **state)
{
    (void)state;
    static const char *const flags[] = {"/P/-/-/0 ", "/M/X/A/1234/COND/SPEC_WRONG_PATH ", "/", ""};
    branch_addresses read = {0};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t printed[2 * MAX_BRANCHES];
        char line[LINE_SIZE];
        memset(line, "0 x/"[below(4)], sizeof line);
        size_t count = 1 + below(MAX_BRANCHES);
        const char *own_flags = flags[below(COUNT_OF(flags))];
        char *end = line;
        for (size_t i = 0; i < 2 * count; i += 2) {
            printed[i] = any_address();
            printed[i + 1] = any_address();
            end += sprintf(end, "0x%" PRIx64 "/0x%" PRIx64 "%s ", printed[i], printed[i + 1],
                           own_flags);
        }
        *end = '\n';
        assert_true(branch_list_read(&read, line, end, false));
        assert_int_equal(read.count, 2 * count);
        assert_memory_equal(read.items, printed, 2 * count * sizeof *printed);
    }
    vector_deinit(&read);
}

static void stops_at_what_is_no_branch(void **state)
{
    (void)state;
    static const char *const words[] = {"0x/0x2/P",
                                        "0x1/0x/P",
                                        "0x1g/0x2/P",
                                        "0x1/0x2g/P",
                                        "1/2/P",
                                        "word",
                                        "0x1",
                                        "0x10000000000000000/0x2/P",
                                        "0x1/0x10000000000000000/P",
                                        "\xb0x1/0x2/P"};
    branch_addresses read = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        char line[LINE_SIZE] = "";
        int size = sprintf(line, "0xa/0xb/P %s 0xc/0xd/P\n", words[i]);
        assert_false(branch_list_read(&read, line, line + size - 1, false));
        assert_int_equal(read.count, 2);
    }
    vector_deinit(&read);
}

static void takes_a_usual_frame_only_if_it_is_one(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        char line[32];
        sprintf(line, "\t%16" PRIx64 "\n", any_address());
        if (round % 2)
            line[1 + below(16)] = (char)below(256);
        const char *digits = line + 1 + strspn(line + 1, " ");
        bool is_frame =
            digits < line + 17 && digits + strspn(digits, "0123456789abcdef") == line + 17;
        uint64_t address = 0;
        assert_ptr_equal(script_line_usual_frame(line, &address), is_frame ? line + 17 : NULL);
        assert_true(!is_frame || address == strtoull(digits, NULL, 16));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_was_printed),
        cmocka_unit_test(stops_at_what_is_no_branch),
        cmocka_unit_test(takes_a_usual_frame_only_if_it_is_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
