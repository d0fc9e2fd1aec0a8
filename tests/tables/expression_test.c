#include "tables/expression.h"

#include "base/writer.h"
#include "support/test.h"

enum { WORD_ADDRESS = 20, RSP_VALUE = 0x7000, PC = 0x400b, BIAS = 0x100000 };

#define LIT(number) (DW_OP_lit0 + (number))
#define MINUS(number) DW_OP_const1s, (uint8_t)-(number)

static bool read_the_word(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    memcpy(buffer, &(uint64_t){0x8877665544332211}, size);
    return address == WORD_ADDRESS;
}

static fw_walk_end evaluate(struct bytes operations, const uint64_t *cfa, uint64_t *value)
{
    uint8_t bytes[1024] = {0};
    struct writer out = writer_of(bytes, sizeof bytes);
    write_uleb(&out, operations.size);
    write_bytes(&out, operations.data, operations.size);
    struct cfi_section section = {.bytes = {bytes, sizeof bytes}, .bias = BIAS, .address_size = 8};
    fw_registers registers = {.pc = PC};
    registers_set(&registers, FW_X86_64_RSP, RSP_VALUE);
    struct memory memory = {read_the_word, NULL};
    struct expression_frame frame = {&arch_x86_64, &registers, &memory};
    return expression_evaluate(&section, 0, &frame, cfa, value);
}

static void each_operation_gives_the_value_that_dwarf_defines(void **state)
{
    (void)state;
    const struct {
        struct bytes operations;
        int64_t value;
    } cases[] = {
        {BYTES(DW_OP_lit31), 31},
        {BYTES(DW_OP_const1u, 0xff), 255},
        {BYTES(DW_OP_const1s, 0xff), -1},
        {BYTES(DW_OP_const2u, 0xfe, 0xff), 65534},
        {BYTES(DW_OP_const2s, 0xfe, 0xff), -2},
        {BYTES(DW_OP_const4u, 0, 0, 0, 0x80), 0x80000000},
        {BYTES(DW_OP_const4s, 0, 0, 0, 0x80), INT32_MIN},
        {BYTES(DW_OP_const8u, 1, 0, 0, 0, 0, 0, 0, 1), 0x100000000000001},
        {BYTES(DW_OP_const8s, 0, 0, 0, 0, 0, 0, 0, 0x80), INT64_MIN},
        {BYTES(DW_OP_constu, 0xb9, 0x64), 12857},
        {BYTES(DW_OP_consts, 0xff, 0x7e), -129},
        {BYTES(DW_OP_addr, 5, 0, 0, 0, 0, 0, 0, 0), BIAS + 5},
        {BYTES(DW_OP_GNU_encoded_addr, DW_EH_PE_pcrel | DW_EH_PE_uleb128, 10), 13},
        {BYTES(DW_OP_breg0 + 7, 0x78), RSP_VALUE - 8},
        {BYTES(DW_OP_bregx, 16, 1), PC + 1},
        {BYTES(DW_OP_reg0 + 7), RSP_VALUE},
        {BYTES(DW_OP_regx, 7, DW_OP_nop), RSP_VALUE},
        {BYTES(LIT(WORD_ADDRESS), DW_OP_deref), (int64_t)0x8877665544332211},
        {BYTES(LIT(WORD_ADDRESS), DW_OP_deref_size, 3), 0x332211},
        {BYTES(LIT(3), DW_OP_dup, DW_OP_mul), 9},
        {BYTES(LIT(1), LIT(2), DW_OP_drop), 1},
        {BYTES(LIT(1), LIT(2), DW_OP_over), 1},
        {BYTES(LIT(1), LIT(2), LIT(3), DW_OP_pick, 2), 1},
        {BYTES(LIT(1), LIT(5), DW_OP_swap, DW_OP_minus), 4},
        {BYTES(LIT(1), LIT(2), LIT(3), DW_OP_rot), 2},
        {BYTES(LIT(1), LIT(2), LIT(3), DW_OP_rot, DW_OP_drop), 1},
        {BYTES(LIT(1), LIT(2), LIT(3), DW_OP_rot, DW_OP_drop, DW_OP_drop), 3},
        {BYTES(MINUS(4), DW_OP_abs), 4},
        {BYTES(LIT(4), DW_OP_neg), -4},
        {BYTES(LIT(4), DW_OP_not), -5},
        {BYTES(LIT(6), LIT(3), DW_OP_and), 2},
        {BYTES(LIT(6), LIT(3), DW_OP_or), 7},
        {BYTES(LIT(6), LIT(3), DW_OP_xor), 5},
        {BYTES(LIT(6), LIT(3), DW_OP_plus, DW_OP_plus_uconst, 100), 109},
        {BYTES(MINUS(7), LIT(2), DW_OP_div), -3},
        {BYTES(LIT(1), DW_OP_const1u, 63, DW_OP_shl, MINUS(1), DW_OP_div), INT64_MIN},
        {BYTES(LIT(7), LIT(4), DW_OP_mod), 3},
        {BYTES(MINUS(16), LIT(2), DW_OP_shra), -4},
        {BYTES(MINUS(16), DW_OP_const1u, 60, DW_OP_shr), 15},
        {BYTES(LIT(1), DW_OP_const1u, 64, DW_OP_shl), 0},
        {BYTES(MINUS(1), LIT(0), DW_OP_lt), 1},
        {BYTES(MINUS(1), LIT(0), DW_OP_gt), 0},
        {BYTES(LIT(1), LIT(1), DW_OP_le), 1},
        {BYTES(LIT(1), LIT(1), DW_OP_ge), 1},
        {BYTES(LIT(1), LIT(2), DW_OP_eq), 0},
        {BYTES(LIT(1), LIT(2), DW_OP_ne), 1},
        {BYTES(LIT(1), DW_OP_skip, 1, 0, LIT(2)), 1},
        {BYTES(LIT(1), LIT(0), DW_OP_bra, 1, 0, LIT(2)), 2},
        {BYTES(LIT(9), LIT(1), DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff), 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value;
        assert_case(evaluate(cases[i].operations, NULL, &value) == FW_END_NONE, i);
        assert_case((int64_t)value == cases[i].value, i);
    }
}

static void a_registers_expression_starts_with_the_cfa(void **state)
{
    (void)state;
    uint64_t value;
    struct bytes operations = BYTES(LIT(8), DW_OP_minus);
    assert_int_equal(evaluate(operations, &(uint64_t){100}, &value), FW_END_NONE);
    assert_int_equal(value, 92);
}

static void an_expression_without_a_value_says_why(void **state)
{
    (void)state;
    const struct {
        struct bytes operations;
        fw_walk_end end;
    } cases[] = {
        {BYTES(DW_OP_nop), FW_END_BAD_TABLE},
        {BYTES(LIT(1), DW_OP_plus), FW_END_BAD_TABLE},
        {BYTES(LIT(1), DW_OP_pick, 1), FW_END_BAD_TABLE},
        {BYTES(LIT(1), LIT(0), DW_OP_div), FW_END_BAD_TABLE},
        {BYTES(LIT(1), LIT(0), DW_OP_mod), FW_END_BAD_TABLE},
        {BYTES(DW_OP_const2u, 1), FW_END_BAD_TABLE},
        {BYTES(LIT(1), 0xe0), FW_END_BAD_TABLE},
        {BYTES(LIT(1), DW_OP_skip, 1, 0), FW_END_BAD_TABLE},
        {BYTES(LIT(1), DW_OP_skip, 0xfd, 0xff), FW_END_BAD_TABLE}, /* loops */
        {BYTES(LIT(1), DW_OP_skip, 0xfc, 0xff), FW_END_BAD_TABLE}, /* fills the stack */
        {BYTES(LIT(WORD_ADDRESS), DW_OP_deref_size, 9), FW_END_BAD_TABLE},
        {BYTES(LIT(1), DW_OP_deref), FW_END_UNREADABLE},
        {BYTES(DW_OP_breg0, 0), FW_END_UNKNOWN_REGISTER},
        {BYTES(DW_OP_bregx, 100, 0), FW_END_UNKNOWN_REGISTER},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value;
        assert_case(evaluate(cases[i].operations, NULL, &value) == cases[i].end, i);
    }
}

static void an_expression_may_be_as_long_and_as_deep_as_the_limits(void **state)
{
    (void)state;
    uint8_t operations[1001];
    uint64_t value;
    memset(operations, LIT(1), sizeof operations);
    assert_int_equal(evaluate((struct bytes){operations, 32}, NULL, &value), FW_END_NONE);
    assert_int_equal(evaluate((struct bytes){operations, 33}, NULL, &value), FW_END_BAD_TABLE);
    memset(operations + 1, DW_OP_nop, sizeof operations - 1);
    assert_int_equal(evaluate((struct bytes){operations, 1000}, NULL, &value), FW_END_NONE);
    assert_int_equal(evaluate((struct bytes){operations, 1001}, NULL, &value), FW_END_BAD_TABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_gives_the_value_that_dwarf_defines),
        cmocka_unit_test(a_registers_expression_starts_with_the_cfa),
        cmocka_unit_test(an_expression_without_a_value_says_why),
        cmocka_unit_test(an_expression_may_be_as_long_and_as_deep_as_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
