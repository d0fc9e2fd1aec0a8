#include "tables/cfi.h"

#include "support/test.h"
#include "tables/search.h"

enum { SECTION = 0x10004, DATA = 0x20000, FUNCTION = 0x30000 };

#define U32(value) (value) & 0xff, ((value) >> 8) & 0xff, ((value) >> 16) & 0xff, (value) >> 24
#define U64(value) U32(value), U32(0)
#define ALL_ONES U32(0xffffffff)

static void every_pointer_encoding_is_read(void **state)
{
    (void)state;
    const struct {
        uint8_t encoding;
        struct bytes bytes;
        int64_t value;
    } cases[] = {
        {DW_EH_PE_absptr, BYTES(U32(1), U32(2)), 0x200000001},
        {DW_EH_PE_uleb128, BYTES(0x80, 0x7f), 0x3f80},
        {DW_EH_PE_sleb128, BYTES(0x80, 0x7f), -128},
        {DW_EH_PE_udata2, BYTES(0xff, 0xff), 0xffff},
        {DW_EH_PE_sdata2, BYTES(0xff, 0xff), -1},
        {DW_EH_PE_udata4, BYTES(ALL_ONES), 0xffffffff},
        {DW_EH_PE_sdata4, BYTES(ALL_ONES), -1},
        {DW_EH_PE_udata8, BYTES(U64(7)), 7},
        {DW_EH_PE_sdata8, BYTES(ALL_ONES, ALL_ONES), -1},
        {DW_EH_PE_pcrel | DW_EH_PE_sdata4, BYTES(ALL_ONES), SECTION - 1},
        {DW_EH_PE_textrel | DW_EH_PE_udata2, BYTES(5, 0), 5},
        {DW_EH_PE_datarel | DW_EH_PE_sleb128, BYTES(0x7e), DATA - 2},
        {DW_EH_PE_funcrel | DW_EH_PE_uleb128, BYTES(3), FUNCTION + 3},
        {DW_EH_PE_aligned, BYTES(ALL_ONES, U64(9)), 9},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cfi_section section = {cases[i].bytes, .address = SECTION, .data_base = DATA};
        struct reader reader = reader_of(section.bytes);
        uint64_t value = cfi_read_pointer(&section, &reader, cases[i].encoding, 8, FUNCTION);
        assert_case((int64_t)value == cases[i].value, i);
        assert_case(!reader.failed && reader_left(&reader) == 0, i);
    }
}

static void every_form_of_record_is_read(void **state)
{
    (void)state;
#define FACTORS 1, 0x78, 16
#define RANGE U64(0x500), U64(0x20)
    const struct {
        struct bytes bytes;
        bool is_debug_frame, is_signal_frame;
    } cases[] = {
        {BYTES(U32(9), U32(0), 1, 0, FACTORS, U32(20), U32(17), RANGE), false, false},
        {BYTES(U32(19), U32(0), 1, 'e', 'h', 0, U64(0), FACTORS, U32(20), U32(27), RANGE), false,
         false},
        {BYTES(U32(21), U32(0), 3, 'z', 'P', 'L', 'R', 'S', 0, FACTORS, 6, 0x82, 0, 0, 2, 2, 0,
               U32(11), U32(29), 0, 5, 0x20, 0, 2, 0, 0),
         false, true},
        {BYTES(U32(14), U32(0), 1, 'z', '?', 0, FACTORS, 2, 9, 9, U32(21), U32(22), RANGE, 0),
         false, false},
        {BYTES(ALL_ONES, U64(9), U32(0), 1, 0, FACTORS, ALL_ONES, U64(20), U32(33), RANGE), false,
         false},
        {BYTES(U32(10), ALL_ONES, 1, 'S', 0, FACTORS, U32(0), U32(20), U32(0), RANGE), true, true},
        {BYTES(U32(11), ALL_ONES, 4, 0, 8, 0, FACTORS, U32(20), U32(0), RANGE), true, false},
        {BYTES(ALL_ONES, U64(13), ALL_ONES, ALL_ONES, 3, 0, FACTORS, ALL_ONES, U64(24), U64(0),
               RANGE),
         true, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct unwind_table table = {.section = {cases[i].bytes, .address_size = 8,
                                                 .is_debug_frame = cases[i].is_debug_frame}};
        struct fde fde = {0};
        assert_case(unwind_table_find(&table, 0x520, &fde) == FDE_ABSENT, i);
        assert_case(unwind_table_find(&table, 0x51f, &fde) == FDE_FOUND, i);
        assert_case(fde.start == 0x500 && fde.program == cases[i].bytes.size, i);
        assert_case(fde.cie.data_alignment == -8 && fde.cie.return_column == 16, i);
        assert_case(fde.cie.is_signal_frame == cases[i].is_signal_frame, i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pointer_encoding_is_read),
        cmocka_unit_test(every_form_of_record_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
