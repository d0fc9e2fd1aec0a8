#include "cli/profgen_flags.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "cli/cli.h"
#include "profgen/common/need.h"
#include "profgen/common/parallel.h"
#include "profgen/profile/summary.h"

enum flag_type {
    FLAG_SWITCH,
    FLAG_SWITCH_OR_UNSET, /* in a number */
    FLAG_NUMBER,
    FLAG_REAL,
    FLAG_PATH,
    FLAG_INPUT, /* `field` is the kind */
    FLAG_FORMAT,
    FLAG_EVENT,
    FLAG_EVENTS,
};

struct flag {
    const char *name;
    enum flag_type type;
    size_t field;
    int64_t lowest, highest;
};

#define OWN(field) offsetof(struct profgen_request, field)
#define SWITCH(name, field) {name, FLAG_SWITCH, OWN(options.field), 0, 0}
#define NUMBER(name, field, lowest, highest)                                                       \
    {name, FLAG_NUMBER, OWN(options.field), lowest, highest}
#define OTHER(name, type, field) {name, type, field, 0, 0}

static const struct flag flags[] = {
    OTHER("binary", FLAG_PATH, OWN(options.binary)),
    OTHER("debug-binary", FLAG_PATH, OWN(options.debug_binary)),
    OTHER("dwp", FLAG_PATH, OWN(options.dwp)),
    OTHER("output", FLAG_PATH, OWN(output)),
    OTHER("o", FLAG_PATH, OWN(output)),
    OTHER("perfscript", FLAG_INPUT, INPUT_PERF_SCRIPT),
    OTHER("ps", FLAG_INPUT, INPUT_PERF_SCRIPT),
    OTHER("perfdata", FLAG_INPUT, INPUT_PERF_DATA),
    OTHER("pd", FLAG_INPUT, INPUT_PERF_DATA),
    OTHER("unsymbolized-profile", FLAG_INPUT, INPUT_UNSYMBOLIZED),
    OTHER("up", FLAG_INPUT, INPUT_UNSYMBOLIZED),
    OTHER("format", FLAG_FORMAT, 0),
    OTHER("perf-event", FLAG_EVENT, 0),
    OTHER("perf-events", FLAG_EVENTS, 0),
    OTHER("profile-density-threshold", FLAG_REAL, OWN(density_threshold)),
    OTHER("show-density", FLAG_SWITCH, OWN(shows_density)),
    OTHER("help", FLAG_SWITCH, OWN(wants_help)),
    OTHER("h", FLAG_SWITCH, OWN(wants_help)),
    OTHER("csprof-merge-cold-context", FLAG_SWITCH_OR_UNSET, OWN(options.merges_cold)),
    SWITCH("kernel", is_kernel),
    SWITCH("use-dwarf-correlation", ignores_probes),
    SWITCH("ignore-stack-samples", ignores_stacks),
    SWITCH("leading-ip-only", ignores_branches),
    SWITCH("use-offset", uses_offsets),
    SWITCH("use-first-loadable-segment-as-base", offsets_from_first_segment),
    SWITCH("infer-missing-frames", infers_tail_calls),
    SWITCH("cut-at-unknown-callers", cuts_at_unknown_callers),
    SWITCH("fill-zero-for-all-funcs", fills_all_functions),
    SWITCH("update-total-samples", recomputes_totals),
    SWITCH("csspgo-preinliner", preinliner.is_on),
    SWITCH("use-context-cost-for-preinliner", preinliner.uses_code_size),
    SWITCH("csspgo-replay-preinline", preinliner.replays),
    SWITCH("sort-profiled-scc-member", preinliner.sorts_cycles),
    SWITCH("trim-cold-profile", trims_cold),
    SWITCH("gen-cs-nested-profile", nests),
    SWITCH("generate-merged-base-profiles", duplicates_into_base),
    SWITCH("skip-symbolization", skips_symbolization),
    SWITCH("use-md5", uses_md5),
    SWITCH("populate-profile-symbol-list", lists_symbols),
    NUMBER("pid", pid, 0, INT32_MAX),
    NUMBER("threads", threads, 1, MAX_THREADS),
    NUMBER("sample-period", sample_period, 1, INT64_MAX),
    NUMBER("compress-recursion", max_recursion_period, NOT_SET, INT32_MAX),
    NUMBER("csprof-max-context-depth", max_context_depth, NOT_SET, INT32_MAX),
    NUMBER("csprof-max-cold-context-depth", cold_context_depth, 1, UINT32_MAX),
    NUMBER("max-search-depth", max_tail_calls, 0, UINT32_MAX),
    NUMBER("sample-profile-hot-inline-threshold", preinliner.hot_threshold, 0, INT32_MAX),
    NUMBER("sample-profile-cold-inline-threshold", preinliner.cold_threshold, 0, INT32_MAX),
    NUMBER("csspgo-preinliner-multiplier-for-previous-inlining", preinliner.inlined_multiplier, 0,
           INT32_MAX),
    NUMBER("sample-profile-inline-growth-limit", preinliner.growth_limit, 0, INT32_MAX),
    NUMBER("sample-profile-inline-limit-min", preinliner.min_size_limit, 0, INT32_MAX),
    NUMBER("sample-profile-inline-limit-max", preinliner.max_size_limit, 0, INT32_MAX),
    NUMBER("profile-summary-cutoff-hot", hot_cutoff, 0, CUTOFF_SCALE - 1),
    NUMBER("profile-summary-cutoff-cold", cold_cutoff, 0, CUTOFF_SCALE - 1),
    NUMBER("profile-summary-hot-count", hot_count, 0, INT64_MAX),
    NUMBER("profile-summary-cold-count", cold_count, 0, INT64_MAX),
    NUMBER("profile-density-cutoff-hot", density_cutoff, 0, CUTOFF_SCALE),
};

static int bad_value(const struct flag *flag, const char *wanted, const char *value)
{
    return cli_bad_usage(&profgen_command, "--%s takes %s, not '%s'", flag->name, wanted, value);
}

static int set_switch(const struct flag *flag, void *field, const char *value)
{
    bool is_on = !*value || strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0;
    if (!is_on && strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0)
        return bad_value(flag, "1, 0, true or false", value);
    if (flag->type == FLAG_SWITCH)
        *(bool *)field = is_on;
    else
        *(int64_t *)field = is_on;
    return EXIT_SUCCESS;
}

static int set_number(const struct flag *flag, int64_t *field, const char *value)
{
    char *end;
    errno = 0;
    *field = strtoll(value, &end, 0);
    if (end != value && !*end && errno == 0 && *field >= flag->lowest && *field <= flag->highest)
        return EXIT_SUCCESS;
    return cli_bad_usage(&profgen_command,
                         "--%s takes a number from %" PRId64 " to %" PRId64 ", not '%s'",
                         flag->name, flag->lowest, flag->highest, value);
}

static int set_real(const struct flag *flag, double *field, const char *value)
{
    char *end;
    *field = strtod(value, &end);
    return end != value && !*end ? EXIT_SUCCESS : bad_value(flag, "a number", value);
}

static int set_format(const struct flag *flag, enum profile_format *format, const char *value)
{
    static const char *const names[] = {
        [FORMAT_EXTENDED_BINARY] = "extbinary", [FORMAT_BINARY] = "binary", [FORMAT_TEXT] = "text"};
    for (*format = 0; *format < COUNT_OF(names); ++*format) {
        if (strcasecmp(value, names[*format]) == 0)
            return EXIT_SUCCESS;
    }
    return bad_value(flag, "extbinary, binary or text", value);
}

static int set(struct profgen_request *request, const struct flag *flag, char *value)
{
    struct profgen_options *options = &request->options;
    void *field = (char *)request + flag->field;
    switch (flag->type) {
    case FLAG_SWITCH:
    case FLAG_SWITCH_OR_UNSET:
        return set_switch(flag, field, value);
    case FLAG_NUMBER:
        return set_number(flag, field, value);
    case FLAG_REAL:
        return set_real(flag, field, value);
    case FLAG_FORMAT:
        return set_format(flag, &options->format, value);
    case FLAG_PATH:
        *(const char **)field = *value ? value : NULL;
        break;
    case FLAG_INPUT:
        PUSH(&options->inputs, (struct input){(enum input_kind)flag->field, value});
        break;
    case FLAG_EVENT:
        PUSH(&options->events, value);
        break;
    case FLAG_EVENTS:
        while (value)
            PUSH(&options->events, strsep(&value, ","));
    }
    return EXIT_SUCCESS;
}

static const struct flag *find_flag(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (strlen(flags[i].name) == length && strncmp(flags[i].name, name, length) == 0)
            return &flags[i];
    }
    return NULL;
}

/* A word that is no flag is one more input, if it follows one. So a shell's pattern can name many.
 */
static int parse_words(struct profgen_request *request, char **word)
{
    int status = EXIT_SUCCESS;
    for (const struct flag *flag = NULL; *word && status == EXIT_SUCCESS; word++) {
        if ((*word)[0] != '-' || (*word)[1] == '\0') {
            if (!flag || flag->type != FLAG_INPUT)
                return cli_bad_usage(&profgen_command, "'%s' follows no flag that takes it", *word);
            status = set(request, flag, *word);
            continue;
        }
        char *name = *word + ((*word)[1] == '-' ? 2 : 1);
        char *end = strchrnul(name, '=');
        flag = find_flag(name, (size_t)(end - name));
        if (!flag)
            return cli_bad_usage(&profgen_command, "the flag %.*s is not supported",
                                 (int)(end - *word), *word);
        char *value = *end ? end + 1 : flag->type <= FLAG_SWITCH_OR_UNSET ? end : *++word;
        if (!value)
            return cli_bad_usage(&profgen_command, "--%s needs a value", flag->name);
        status = set(request, flag, value);
    }
    return status;
}

static const char *what_is_wrong(const struct profgen_request *request)
{
    const struct profgen_options *options = &request->options;
    if (!options->binary)
        return "--binary must name the profiled program or library";
    if (options->inputs.count == 0)
        return "--perfscript, --perfdata or --unsymbolized-profile must name the samples";
    if (!request->output)
        return "--output must name the profile to write";
    FOR_EACH (input, &options->inputs) {
        if (input->kind == INPUT_PERF_DATA && strcmp(input->path, "-") == 0)
            return "--perfdata needs a file; pipe the text of 'perf script' into --perfscript -";
    }
    return NULL;
}

int profgen_request_parse(struct profgen_request *request, char **words)
{
    *request =
        (struct profgen_request){.options = profgen_default_options(), .density_threshold = 50};
    int status = parse_words(request, words);
    if (status != EXIT_SUCCESS || request->wants_help || !what_is_wrong(request))
        return status;
    return cli_bad_usage(&profgen_command, "%s", what_is_wrong(request));
}

void profgen_request_deinit(struct profgen_request *request)
{
    vector_deinit(&request->options.inputs);
    vector_deinit(&request->options.events);
}
