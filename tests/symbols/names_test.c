#include "symbols/names.h"

#include <framewright/symbols.h>
#include <stdio.h>

#include "support/test.h"

static void names_are_shown_as_the_flags_ask(void **state)
{
    (void)state;
    const char *rust = "_ZN4core3fmt5write17h0123456789abcdefE";
    const struct {
        const char *name;
        unsigned flags;
        const char *shown;
    } cases[] = {
        {"_ZN1a1fEi", 0, "a::f(int)"},
        {"_ZN1a1fEi", FW_SYMBOLS_MANGLED, "_ZN1a1fEi"},
        {"_ZN1a1fEi.cold", 0, "a::f(int) (.cold)"},
        {"_ZN1a1fEi.isra.0.cold", FW_SYMBOLS_PLAIN_NAMES, "a::f(int)"},
        {"_ZZ4mainENKUliE0_clEi", 0, "main::'lambda0'(int)::operator()(int) const"},
        {"memcpy@@GLIBC_2.14", FW_SYMBOLS_PLAIN_NAMES, "memcpy"},
        {"f.cold.1", FW_SYMBOLS_PLAIN_NAMES, "f"},
        {"main.coldStart", FW_SYMBOLS_PLAIN_NAMES, "main.coldStart"},
        {"net.part.Read", FW_SYMBOLS_PLAIN_NAMES, "net.part.Read"},
        {rust, 0, "core::fmt::write::h0123456789abcdef"},
        {rust, FW_SYMBOLS_PLAIN_NAMES, "core::fmt::write"},
        {"_RNvCs1234_7mycrate3foo", 0, "mycrate::foo"},
        {"_RNvC03foo", 0, "::foo"},
        {"_Znot mangled", 0, "_Znot mangled"},
        {"i", 0, "i"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(name_to_show(&arena, cases[i].name, cases[i].flags), cases[i].shown);
    arena_deinit(&arena);
}

/* Each parameter is a template of two copies of the one before. */
static void a_name_that_spells_an_enormous_one_stays_mangled(void **state)
{
    (void)state;
    char name[600] = "_Z1f1aIiiE";
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        sprintf(name + strlen(name), "S_IS%c_S%c_E", *digit, *digit);
    struct arena arena = {0};
    assert_string_equal(name_to_show(&arena, name, 0), name);
    name[20] = '\0';
    assert_string_equal(name_to_show(&arena, name, 0),
                        "f(a<int, int>, a<a<int, int>, a<int, int>>)");
    arena_deinit(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_shown_as_the_flags_ask),
        cmocka_unit_test(a_name_that_spells_an_enormous_one_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
