#include "wasm/tier/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/writer.h"

enum { DEFAULT_THRESHOLD = 500 };

#define SPACES " \t\r\n"
#define AT(field) offsetof(struct tier_options, field)

static const struct option {
    const char *name;
    enum { IS_FLAG, IS_NUMBER, IS_TEXT, IS_LIST, IS_PASSES } kind;
    size_t field;
    uint64_t least, most;
} known[] = {
    {"disable", IS_PASSES, .field = AT(compiler.disabled)},
    {"trace", IS_PASSES, .field = AT(compiler.traced)},
    {"print", IS_FLAG, .field = AT(compiler.prints)},
    {"verify", IS_FLAG, .field = AT(compiler.verifies)},
    {"inline", IS_LIST, .field = AT(compiler.inlined)},
    {"no-inline", IS_LIST, .field = AT(compiler.not_inlined)},
    {"sites", IS_TEXT, .field = AT(compiler.sites)},
    {"only", IS_LIST, .field = AT(only)},
    {"stop-after", IS_NUMBER, AT(stop_after), 0, INT64_MAX},
    {"deopt-every", IS_NUMBER, AT(deopt_every), 1, INT32_MAX},
    {"eager", IS_FLAG, .field = AT(compiler.is_eager)},
    {"threshold", IS_NUMBER, AT(threshold), 0, INT32_MAX},
    {"sync", IS_FLAG, .field = AT(is_synchronous)},
    {"all", IS_FLAG, .field = AT(compiles_all)},
    {"no-osr", IS_FLAG, .field = AT(is_without_osr)},
    {"check-bounds", IS_FLAG, .field = AT(compiler.checks_bounds)},
    {"budget", IS_NUMBER, AT(compiler.budget), 1, INT64_MAX},
    {"dump", IS_LIST, .field = AT(dumped)},
    {"dump-dir", IS_TEXT, .field = AT(dump_folder)},
    {"stats", IS_FLAG, .field = AT(has_statistics)},
};

void tier_options_init(struct tier_options *options)
{
    *options = (struct tier_options){.threshold = DEFAULT_THRESHOLD, .stop_after = UINT64_MAX};
}

void tier_options_deinit(struct tier_options *options)
{
    arena_deinit(&options->arena);
}

/* NULL if memory ran out. */
static char *joined(struct tier_options *options, const char *first, char between,
                    const char *second)
{
    char *text =
        arena_allocate(&options->arena, (first ? strlen(first) + 1 : 0) + strlen(second) + 1);
    char *end = text;
    if (text && first) {
        end = stpcpy(text, first);
        *end++ = between;
    }
    if (text)
        stpcpy(end, second);
    return text;
}

static char *trimmed(char *text)
{
    text += strspn(text, SPACES);
    for (char *end = text + strlen(text); end > text && strchr(SPACES, end[-1]);)
        *--end = 0;
    return text;
}

static fw_status parse_passes(const char *option, char *list, uint32_t *set, fw_error *error)
{
#define BIT_IF_OPTIONAL(name, text, is_optional) | (is_optional) << IR_PASS_##name
    uint32_t allowed = strcmp(option, "disable") == 0 ? 0 IR_PASSES(BIT_IF_OPTIONAL) : UINT32_MAX;
    for (char *name; (name = strsep(&list, "+"));) {
        char names[128] = "";
        struct writer out = writer_of(names, sizeof names - 1);
        name = trimmed(name);
        uint32_t found = strcasecmp(name, "all") == 0 ? allowed : 0;
        for (unsigned pass = 0; pass < IR_PASS_COUNT; pass++) {
            if (!(allowed >> pass & 1))
                continue;
            found |= (uint32_t)(strcasecmp(name, ir_pass_names[pass]) == 0) << pass;
            write_text(&out, ir_pass_names[pass]);
            write_text(&out, ", ");
        }
        if (!found)
            return FAIL(error, FW_ERROR_ARGUMENT, "%s takes %sor all, not '%.100s'", option, names,
                        name);
        *set |= found;
    }
    return FW_OK;
}

static fw_status parse_number(const struct option *option, const char *text, uint64_t *number,
                              fw_error *error)
{
    char *end;
    *number = strtoull(text, &end, 10);
    if (*text >= '0' && *text <= '9' && !*end && *number >= option->least &&
        *number <= option->most)
        return FW_OK;
    return FAIL(error, FW_ERROR_ARGUMENT,
                "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%.100s'", option->name,
                option->least, option->most, text);
}

static fw_status refuse(const char *name, fw_error *error)
{
    static const char *const values[] = {"", "=N", "=TEXT", "=NAME", "=PASS"};
    char names[380] = "";
    struct writer out = writer_of(names, sizeof names - 1);
    for (const struct option *option = known; option < known + COUNT_OF(known); option++) {
        write_text(&out, option == known ? "" : ", ");
        write_text(&out, option->name);
        write_text(&out, values[option->kind]);
    }
    return FAIL(error, FW_ERROR_ARGUMENT, "unknown JIT option '%.100s'; the options are %s", name,
                names);
}

static fw_status parse_one(struct tier_options *options, char *value, fw_error *error)
{
    const char *name = trimmed(strsep(&value, "="));
    if (!*name && !value)
        return FW_OK;
    const struct option *option = known;
    while (strcasecmp(option->name, name) != 0) {
        if (++option == known + COUNT_OF(known))
            return refuse(name, error);
    }
    value = value ? trimmed(value) : NULL;
    if (option->kind == IS_FLAG ? value != NULL : !value || !*value)
        return FAIL(error, FW_ERROR_ARGUMENT, "the JIT option %s takes %s value", option->name,
                    option->kind == IS_FLAG ? "no" : "a");
    void *field = (char *)options + option->field;
    switch (option->kind) {
    case IS_FLAG:
        *(bool *)field = true;
        return FW_OK;
    case IS_NUMBER:
        return parse_number(option, value, field, error);
    case IS_PASSES:
        return parse_passes(option->name, value, field, error);
    default:
        value = joined(options, option->kind == IS_LIST ? *(const char **)field : NULL, '+', value);
        return (*(const char **)field = value) ? FW_OK : FAIL_MEMORY(error);
    }
}

fw_status tier_options_parse(struct tier_options *options, const char *text, fw_error *error)
{
    char *rest = joined(options, NULL, 0, text ?: "");
    options->text = joined(options, options->text, ',', text ?: "");
    if (!rest || !options->text)
        return FAIL_MEMORY(error);
    for (char *one; (one = strsep(&rest, ","));)
        TRY(parse_one(options, one, error));
    options->compiler.forces_exits = options->deopt_every > 0;
    return FW_OK;
}
