/* Ready-made .eh_frame bytes. The loader's tests have those of real compilers. */
#include <unwind.h>

#include "base/memory.h"
#include "support/with_jit.h"

enum { FDE = 24, SECOND_FDE = 56, TERMINATOR = 88, CODE_SIZE = 7, SECOND_CODE = 16 };

/* For two of assemble_caller's functions, which lie 0x1000 bytes after the table. */
static const uint8_t good[] = {
    /* clang-format off */
    20, 0, 0, 0,  0, 0, 0, 0,  1, 'z', 'R', 0,  1, 0x78, 16, 1,  0x1b, 0x0c, 7, 8,  0x90, 1, 0, 0,
    28, 0, 0, 0,  28, 0, 0, 0,  0xe0, 0x0f, 0, 0,  CODE_SIZE, 0, 0, 0,
    0, 0x41, 0x0e, 16,  0x83, 2, 0x45, 0x0e,  8, 0xc3, 0, 0,  0, 0, 0, 0,
    28, 0, 0, 0,  60, 0, 0, 0,  0xd0, 0x0f, 0, 0,  CODE_SIZE, 0, 0, 0,
    0, 0x41, 0x0e, 16,  0x83, 2, 0x45, 0x0e,  8, 0xc3, 0, 0,  0, 0, 0, 0,
    0, 0, 0, 0,
    /* clang-format on */
};

static uint8_t *place_two(enum placement placement)
{
    assemble_caller(&a, 0, 0);
    memcpy(a.bytes + SECOND_CODE, a.bytes, CODE_SIZE);
    a.size += SECOND_CODE;
    return place_code(jit, &a, placement);
}

/* The bytes lie in a block of their exact size, which is gone afterwards. */
static fw_status publish(uint8_t *code, const uint8_t *bytes, size_t size, fw_error *error)
{
    uint8_t *copy = malloc(size);
    EXPECT(copy);
    fw_function both[2];
    for (size_t i = 0; i < COUNT_OF(both); i++)
        both[i] = (fw_function){sizeof(fw_function),
                                "ready",
                                code + i * SECOND_CODE,
                                CODE_SIZE,
                                .eh_frame = memcpy(copy, bytes, size),
                                size,
                                code - 0x1000};
    fw_status status = fw_jit_publish(jit, both, COUNT_OF(both), NULL, error);
    explicit_bzero(copy, size);
    free(copy);
    return status;
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count)
{
    *(int *)count += _Unwind_GetIP(context) != 0;
    return _URC_NO_REASON;
}

static int our_depth, libgccs_depth;

static NOINLINE void measure_depths(void)
{
    void *pcs[64];
    libgccs_depth = 0;
    _Unwind_Backtrace(count_frame, &libgccs_depth);
    our_depth = fw_backtrace(pcs, COUNT_OF(pcs));
}

static UNSANITIZED void a_table_is_copied_and_terminated(void **unused)
{
    (void)unused;
    measure_depths();
    int depth = our_depth;
    for (int i = 0; i < 6; i++) {
        uint8_t *code = place_two(i % 3);
        MUST(publish(code, good, i < 3 ? sizeof good : TERMINATOR, &error));
        for (size_t offset = 0; offset <= SECOND_CODE; offset += SECOND_CODE) {
            ((void (*)(void (*)(void)))(code + offset))(measure_depths);
            assert_int_equal(our_depth, depth + 1);
            assert_int_equal(libgccs_depth, depth + 1);
        }
    }
}

static void a_corrupt_table_is_refused_with_its_offset_and_cause(void **unused)
{
    (void)unused;
    static const struct {
        size_t at;
        uint32_t value;
        size_t size, offset;
        const char *cause;
    } cases[] = {
        {FDE, 1, sizeof good, FDE, "too short"},
        {FDE, 0x1000000, sizeof good, FDE, "past the end"},
        {0, 0xffffffff, sizeof good, 0, "past the end"},
        {TERMINATOR, 0, sizeof good - 2, TERMINATOR, "the terminator is missing"},
        {TERMINATOR, 0xcccccccc, sizeof good, TERMINATOR, "past the end"},
        {TERMINATOR, 0, TERMINATOR - 5, SECOND_FDE, "past the end"},
        {SECOND_FDE, 0, sizeof good, SECOND_FDE, "more follows the terminator"},
        {FDE + 4, 0x5000, sizeof good, FDE, "CIE pointer"},
        {SECOND_FDE + 4, SECOND_FDE + 4 - FDE, sizeof good, SECOND_FDE, "CIE pointer"},
        {FDE + 12, SECOND_CODE + 1, sizeof good, SECOND_FDE, "overlaps that of the FDE at +0x18"},
        {FDE + 12, CODE_SIZE + 1, sizeof good, FDE, "past the end of the code"},
        {FDE + 8, 0x100, sizeof good, FDE, "see `eh_frame_address`"},
        {FDE + 28, 0x0b, sizeof good, FDE + 28, "remember"},
    };
    uint8_t *code = place_two(ALLOCATED);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t bytes[sizeof good];
        memcpy(bytes, good, sizeof good);
        memcpy(bytes + cases[i].at, &cases[i].value, sizeof cases[i].value);
        fw_error error;
        assert_case(publish(code, bytes, cases[i].size, &error) == FW_ERROR_FORMAT, i);
        if (error.offset != cases[i].offset || !strstr(error.message, cases[i].cause))
            fail_msg("case %zu: %s", i, error.message);
        assert_case(!*name_at(code) && !*name_at(code + SECOND_CODE), i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JIT_TEST(a_table_is_copied_and_terminated),
        JIT_TEST(a_corrupt_table_is_refused_with_its_offset_and_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
