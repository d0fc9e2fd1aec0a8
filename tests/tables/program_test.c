#include "tables/brief.h"
#include "tables/program.h"

#include "row_text.h"
#include "support/test.h"

enum { START = 0x1000, RSP = 7, RBP = 6, RBX = 3 };

/* The row `distance` bytes into a function with this program and the usual CIE, or the fault. */
static const char *row_at(struct bytes program, uint64_t distance)
{
    static char text[200];
    uint8_t bytes[200] = {DW_CFA_def_cfa, RSP, 8, DW_CFA_offset | 16, 1};
    const uint32_t cie_size = 5;
    memcpy(bytes + cie_size, program.data, program.size);
    struct cfi_section section = {.bytes = {bytes, cie_size + program.size}, .address_size = 8};
    struct fde fde = {.start = START,
                      .size = 1 << 20,
                      .program = cie_size,
                      .end = (uint32_t)section.bytes.size,
                      .cie = {.code_alignment = 2,
                              .data_alignment = -8,
                              .end = cie_size,
                              .return_column = 16,
                              .address_size = 8,
                              .address_encoding = DW_EH_PE_udata2}};
    struct row row;
    struct fault fault;
    FILE *out = fmemopen(text, sizeof text, "w");
    if (cfi_row_at(&section, &fde, START + distance, &row, &fault))
        print_row(&row, out);
    else
        fprintf(out, "%" PRIu64 ": %s", fault.offset - cie_size, fault.cause);
    fclose(out);
    return text;
}

static void each_instruction_has_the_effect_that_dwarf_gives_it(void **state)
{
    (void)state;
    const struct {
        struct bytes program;
        const char *row;
    } cases[] = {
        {BYTES(DW_CFA_nop, DW_CFA_GNU_args_size, 0x90, 1), "r7+8 16=c-8"},
        {BYTES(DW_CFA_def_cfa, RBP, 0x90, 1), "r6+144 16=c-8"},
        {BYTES(DW_CFA_def_cfa_sf, RBP, 0x7e), "r6+16 16=c-8"},
        {BYTES(DW_CFA_def_cfa_register, RBX), "r3+8 16=c-8"},
        {BYTES(DW_CFA_def_cfa_offset, 24), "r7+24 16=c-8"},
        {BYTES(DW_CFA_def_cfa_offset_sf, 1), "r7-8 16=c-8"},
        {BYTES(DW_CFA_def_cfa_expression, 1, DW_OP_lit0), "exp 16=c-8"},
        {BYTES(DW_CFA_def_cfa_expression, 1, DW_OP_lit0, DW_CFA_def_cfa_register, RSP),
         "r7+8 16=c-8"},
        {BYTES(DW_CFA_offset | RBX, 2), "r7+8 3=c-16 16=c-8"},
        {BYTES(DW_CFA_offset_extended, RBX, 3), "r7+8 3=c-24 16=c-8"},
        {BYTES(DW_CFA_offset_extended_sf, RBX, 0x7f), "r7+8 3=c+8 16=c-8"},
        {BYTES(DW_CFA_GNU_negative_offset_extended, RBX, 2), "r7+8 3=c+16 16=c-8"},
        {BYTES(DW_CFA_offset_extended, 100, 3), "r7+8 16=c-8"},
        {BYTES(DW_CFA_val_offset, RBX, 2), "r7+8 3=v-16 16=c-8"},
        {BYTES(DW_CFA_val_offset_sf, RBX, 0x7e), "r7+8 3=v+16 16=c-8"},
        {BYTES(DW_CFA_register, 16, 5), "r7+8 16=r5"},
        {BYTES(DW_CFA_undefined, 16, DW_CFA_same_value, RBX), "r7+8 3=s 16=u"},
        {BYTES(DW_CFA_expression, RBX, 1, DW_OP_nop, DW_CFA_val_expression, RBP, 0),
         "r7+8 3=exp 6=vexp 16=c-8"},
        {BYTES(DW_CFA_undefined, 16, DW_CFA_restore | 16), "r7+8 16=c-8"},
        {BYTES(DW_CFA_offset | RBX, 2, DW_CFA_restore_extended, RBX), "r7+8 16=c-8"},
        {BYTES(DW_CFA_nop, 0x3f), "1: unknown call frame instruction"},
        {BYTES(DW_CFA_def_cfa, RBP), "0: the record ends inside a call frame instruction"},
        {BYTES(DW_CFA_expression, RBX, 9), "0: the record ends inside a call frame instruction"},
        {BYTES(DW_CFA_restore_state), "0: DW_CFA_restore_state without a remembered state"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(row_at(cases[i].program, 0), cases[i].row);
}

static void a_change_takes_effect_exactly_at_its_location(void **state)
{
    (void)state;
#define CHANGE DW_CFA_def_cfa_offset, 16
    const struct {
        struct bytes program;
        uint64_t distance;
    } cases[] = {
        {BYTES(DW_CFA_advance_loc | 63, CHANGE), 126},
        {BYTES(DW_CFA_advance_loc1, 0xff, CHANGE), 510},
        {BYTES(DW_CFA_advance_loc2, 0, 0x80, CHANGE), 0x10000},
        {BYTES(DW_CFA_advance_loc4, 1, 0, 1, 0, CHANGE), 0x20002},
        {BYTES(DW_CFA_MIPS_advance_loc8, 2, 0, 0, 0, 0, 0, 0, 0, CHANGE), 4},
        {BYTES(DW_CFA_set_loc, 0x21, START >> 8, CHANGE), 0x21},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(row_at(cases[i].program, cases[i].distance - 1), "r7+8 16=c-8");
        assert_string_equal(row_at(cases[i].program, cases[i].distance), "r7+16 16=c-8");
    }
}

static void remembered_states_nest_and_include_the_cfa(void **state)
{
    (void)state;
#define NEXT (DW_CFA_advance_loc | 1)
    const struct bytes program =
        BYTES(DW_CFA_def_cfa_offset, 32, DW_CFA_remember_state, NEXT, DW_CFA_offset | RBX, 2,
              DW_CFA_remember_state, NEXT, DW_CFA_def_cfa, RBP, 16, NEXT, DW_CFA_restore_state,
              NEXT, DW_CFA_restore_state);
    const char *rows[] = {"r7+32 16=c-8", "r7+32 3=c-16 16=c-8", "r6+16 3=c-16 16=c-8",
                          "r7+32 3=c-16 16=c-8", "r7+32 16=c-8"};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(row_at(program, 2 * i), rows[i]);
}

static void too_many_open_states_are_refused(void **state)
{
    (void)state;
    uint8_t program[MAX_REMEMBERED_STATES + 1];
    memset(program, DW_CFA_remember_state, sizeof program);
    assert_string_equal(row_at((struct bytes){program, sizeof program - 1}, 0), "r7+8 16=c-8");
    assert_string_equal(row_at((struct bytes){program, sizeof program}, 0),
                        "64: more than 64 states are remembered at once");
}

static void a_cie_that_advances_past_the_address_hides_the_fdes_program(void **state)
{
    (void)state;
    const uint8_t bytes[] = {DW_CFA_def_cfa,
                             RSP,
                             8,
                             DW_CFA_offset | 16,
                             1,
                             DW_CFA_advance_loc | 9,
                             0,
                             DW_CFA_advance_loc | 1,
                             DW_CFA_def_cfa_offset,
                             16,
                             DW_CFA_offset | RBP,
                             2,
                             0,
                             0,
                             0};
    struct cfi_section section = {.bytes = {bytes, sizeof bytes}, .address_size = 8};
    struct fde fde = {.start = START,
                      .size = 16,
                      .program = 7,
                      .end = sizeof bytes,
                      .cie = {.code_alignment = 1,
                              .data_alignment = -8,
                              .end = 7,
                              .return_column = 16,
                              .address_size = 8}};
    assert_int_equal(rule_kind(cfi_brief_rule_at(&arch_x86_64, &section, &fde, START + 4)),
                     RULE_NONE);
    assert_int_equal(cfi_brief_rule_at(&arch_x86_64, &section, &fde, START + 12),
                     rule_pack(RULE_SHORT, 16, 1));
}

static void a_range_does_not_wrap_around_to_low_addresses(void **state)
{
    (void)state;
    struct fde fde = {.start = UINT64_MAX - 1, .size = 64};
    assert_true(fde_covers(&fde, UINT64_MAX));
    assert_false(fde_covers(&fde, 8));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_has_the_effect_that_dwarf_gives_it),
        cmocka_unit_test(a_change_takes_effect_exactly_at_its_location),
        cmocka_unit_test(remembered_states_nest_and_include_the_cfa),
        cmocka_unit_test(too_many_open_states_are_refused),
        cmocka_unit_test(a_cie_that_advances_past_the_address_hides_the_fdes_program),
        cmocka_unit_test(a_range_does_not_wrap_around_to_low_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
