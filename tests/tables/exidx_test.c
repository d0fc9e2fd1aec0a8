/* The cases are those of section 10.3 of the EHABI. */
#include "tables/exidx.h"

#include "support/test.h"

enum { SP = 0x1000, R7 = 0x2000, LR = 0x777, WORD_MARK = 0x10000000 };

/* Each word holds its own address, marked. */
static bool read_marked(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    uint64_t word = address | WORD_MARK;
    memcpy(buffer, &word, size);
    return address < WORD_MARK;
}

/* As the long form of the compact model, padded with "finish". */
static struct exidx_program program_of(struct bytes opcodes, uint32_t words[4])
{
    uint8_t bytes[16] = {0x81, (uint8_t)((opcodes.size + 1) / 4)};
    memset(bytes + 2, 0xb0, sizeof bytes - 2);
    memcpy(bytes + 2, opcodes.data, opcodes.size);
    for (size_t i = 0; i < 4; i++) {
        memcpy(&words[i], bytes + 4 * i, sizeof words[i]);
        words[i] = __builtin_bswap32(words[i]);
    }
    struct exidx_program program;
    assert_null(exidx_open(&(struct exidx_entry){.data = 1},
                           (struct bytes){(const uint8_t *)words, 16}, &program));
    return program;
}

static void every_opcode_gives_its_caller(void **state)
{
    (void)state;
#define AT(address) ((address) | WORD_MARK)
    const struct {
        struct bytes opcodes;
        uint32_t sp, pc, r4;
    } cases[] = {
        {BYTES(0xb0, 0x01), SP, LR, 4},
        {BYTES(0x00), SP + 4, LR, 4},
        {BYTES(0x3f, 0x41), SP + 0x100 - 8, LR, 4},
        {BYTES(0x84, 0x01), SP + 8, AT(SP + 4), AT(SP)},
        {BYTES(0x8c, 0x00), SP + 8, AT(SP + 4), 4},
        {BYTES(0x82, 0x01), AT(SP + 4), LR, AT(SP)},
        {BYTES(0x97, 0x40, 0xa8), R7 + 4, AT(R7), AT(R7 - 4)},
        {BYTES(0x80, 0x08, 0x97), AT(SP), LR, 4},
        {BYTES(0xa7), SP + 32, LR, AT(SP)},
        {BYTES(0xaf), SP + 36, AT(SP + 32), AT(SP)},
        {BYTES(0xb1, 0x0d, 0xa0), SP + 16, LR, AT(SP + 12)},
        {BYTES(0xb2, 0x00), SP + 0x204, LR, 4},
        {BYTES(0xb2, 0x81, 0x80, 0x01), SP + 0x204 + 4 * 0x4001, LR, 4},
        {BYTES(0xb3, 0x12), SP + 28, LR, 4},
        {BYTES(0xb4, 0xb5), SP + 4, LR, 4},
        {BYTES(0xb9), SP + 20, LR, 4},
        {BYTES(0xc5), SP + 48, LR, 4},
        {BYTES(0xc6, 0x23), SP + 32, LR, 4},
        {BYTES(0xc7, 0x07), SP + 12, LR, 4},
        {BYTES(0xc8, 0x0f), SP + 128, LR, 4},
        {BYTES(0xc9, 0x87), SP + 64, LR, 4},
        {BYTES(0xd7), SP + 64, LR, 4},
    };
    const fw_registers callee = {.known = 0x7fff,
                                 .value = {[4] = 4, [7] = R7, [FW_ARM_SP] = SP, [FW_ARM_LR] = LR}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t words[4];
        struct exidx_program program = program_of(cases[i].opcodes, words);
        const char *cause;
        fw_registers caller;
        assert_case(exidx_judge(program, &cause) == EXIDX_USABLE, i);
        assert_case(exidx_apply(program, &(struct memory){read_marked, NULL}, &callee, &caller) ==
                        FW_END_NONE,
                    i);
        assert_case(caller.value[FW_ARM_SP] == cases[i].sp, i);
        assert_case(caller.pc == cases[i].pc && caller.value[4] == cases[i].r4, i);

        /* No row can load sp. */
        struct row row;
        bool has_row = exidx_row(program, &row);
        assert_case(has_row == (cases[i].sp < WORD_MARK), i);
        uint64_t cfa = has_row ? callee.value[row.cfa_register] + (uint64_t)row.cfa_offset : 0;
        assert_case(!has_row || cfa == cases[i].sp, i);
        if (has_row && cases[i].pc != LR)
            assert_case(AT(cfa + (uint64_t)row.operand[row.return_column]) == cases[i].pc, i);
    }
}

static void spare_opcodes_are_errors_and_a_refusal_is_none(void **state)
{
    (void)state;
    const struct bytes spare[] = {
        BYTES(0x9d),       BYTES(0x9f),       BYTES(0xb1, 0x00), BYTES(0xb1, 0x10),
        BYTES(0xb6),       BYTES(0xb7),       BYTES(0xc7, 0x00), BYTES(0xc7, 0x11),
        BYTES(0xca),       BYTES(0xcf),       BYTES(0xd8),       BYTES(0xff),
        BYTES(0xb3, 0x88), BYTES(0xc8, 0xf1), BYTES(0x00, 0x84), BYTES(0xb2, 0x80),
    };
    uint32_t words[4];
    const char *cause;
    for (size_t i = 0; i < COUNT_OF(spare); i++)
        assert_case(exidx_judge(program_of(spare[i], words), &cause) == EXIDX_CORRUPT, i);
    assert_int_equal(exidx_judge(program_of((struct bytes)BYTES(0x80, 0x00), words), &cause),
                     EXIDX_REFUSES);
}

static void every_model_of_entry_is_opened(void **state)
{
    (void)state;
    const struct {
        uint32_t content, data[3];
        size_t data_size;
        int64_t size; /* of the frame; -1 for an error */
    } cases[] = {
        {0x80000102, {0}, 0, 24},
        {0x81000102, {0}, 0, 20},
        {0x100, {0x80000102}, 4, 24},
        {0x100, {0x81010001, 0x020304b0}, 8, 60},
        {0x100, {0x82010001, 0x020304b0}, 8, 60},
        {0x100, {0x7ffff000, 0x01000102, 0x03b0b0b0}, 12, 40},
        {0x100, {0x83000000}, 4, -1},
        {0x100, {0x81020001, 0x020304b0}, 8, -1},
        {0x100, {0x7ffff000}, 4, -1},
        {0x81010102, {0}, 0, -1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct exidx_program program;
        struct row row;
        struct bytes data = {(const uint8_t *)cases[i].data, cases[i].data_size};
        bool is_open =
            !exidx_open(&(struct exidx_entry){.content = cases[i].content}, data, &program);
        assert_case((is_open && exidx_row(program, &row) ? row.cfa_offset : -1) == cases[i].size,
                    i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_opcode_gives_its_caller),
        cmocka_unit_test(spare_opcodes_are_errors_and_a_refusal_is_none),
        cmocka_unit_test(every_model_of_entry_is_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
