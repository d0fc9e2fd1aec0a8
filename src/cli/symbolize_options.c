#include "cli/symbolize_options.h"

#include <framewright/symbols.h>
#include <getopt.h>

enum {
    OPTION_NO_INLINES = 256,
    OPTION_NO_DEMANGLE,
    OPTION_STYLE,
    OPTION_DEBUG_DIR,
    OPTION_ADJUST,
    OPTION_IGNORED,
};

static int parse_layout(const char *word, struct answer_style *style)
{
    static const char *const names[] = {
        [STYLE_LLVM] = "LLVM", [STYLE_GNU] = "GNU", [STYLE_JSON] = "JSON"};
    for (style->layout = 0; style->layout < COUNT_OF(names); style->layout++) {
        if (strcasecmp(word, names[style->layout]) == 0)
            return EXIT_SUCCESS;
    }
    return cli_bad_usage(&symbolize_command, "--output-style takes LLVM, GNU or JSON, not '%s'",
                         word);
}

/* For a switch that may be written as --inlining=false or --functions=none. */
static int parse_switch(const char *value, bool *is_on)
{
    *is_on = !value || strcasecmp(value, "true") == 0 || strcasecmp(value, "linkage") == 0;
    return *is_on || strcasecmp(value, "false") == 0 || strcasecmp(value, "none") == 0
               ? EXIT_SUCCESS
               : cli_bad_usage(&symbolize_command, "the value '%s' is not supported", value);
}

static int take_option(struct symbolize_options *chosen, int option, char **argv)
{
    bool demangles = false;
    int status = EXIT_SUCCESS;
    switch (option) {
    case 'e':
        chosen->module = optarg + (optarg[0] == '=' && optarg[-1] == 'e'); /* -e=FILE */
        break;
    case 'i':
        return parse_switch(optarg, &chosen->with_inlines);
    case OPTION_NO_INLINES:
        chosen->with_inlines = false;
        break;
    case 'C':
        status = parse_switch(optarg, &demangles);
        __attribute__((fallthrough));
    case OPTION_NO_DEMANGLE:
        chosen->flags = demangles ? 0 : FW_SYMBOLS_MANGLED;
        break;
    case 'f':
        return parse_switch(optarg, &chosen->style.with_functions);
    case 'a':
        chosen->style.with_address = true;
        break;
    case 'p':
        chosen->style.is_pretty = true;
        break;
    case 's':
        chosen->style.with_base_names = true;
        break;
    case OPTION_STYLE:
        return parse_layout(optarg, &chosen->style);
    case OPTION_DEBUG_DIR:
        return cli_add_folder(&chosen->debug_dirs, optarg);
    case OPTION_ADJUST:
        if (!parse_address(optarg, &chosen->adjustment))
            return cli_bad_usage(&symbolize_command, "--adjust-vma takes a number, not '%s'",
                                 optarg);
        break;
    case OPTION_IGNORED:
        break;
    default:
        return option == 'h' ? WANTS_HELP : cli_bad_option(&symbolize_command, option, argv);
    }
    return status;
}

int symbolize_parse(struct symbolize_options *chosen, int argc, char **argv)
{
    static const struct option options[] = {
        {"obj", required_argument, NULL, 'e'},
        {"exe", required_argument, NULL, 'e'},
        {"inlines", optional_argument, NULL, 'i'},
        {"inlining", optional_argument, NULL, 'i'},
        {"no-inlines", no_argument, NULL, OPTION_NO_INLINES},
        {"demangle", optional_argument, NULL, 'C'},
        {"no-demangle", no_argument, NULL, OPTION_NO_DEMANGLE},
        {"functions", optional_argument, NULL, 'f'},
        {"addresses", no_argument, NULL, 'a'},
        {"print-address", no_argument, NULL, 'a'},
        {"pretty-print", no_argument, NULL, 'p'},
        {"basenames", no_argument, NULL, 's'},
        {"output-style", required_argument, NULL, OPTION_STYLE},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"debug-file-directory", required_argument, NULL, OPTION_DEBUG_DIR},
        {"adjust-vma", required_argument, NULL, OPTION_ADJUST},
        {"default-arch", required_argument, NULL, OPTION_IGNORED}, /* sanitizers pass it */
        {"help", no_argument, NULL, 'h'},
        {0}};
    /* pprof passes -demangle=false, with one dash. */
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "-demangle=false") == 0 || strcmp(argv[i], "-demangle=true") == 0)
            argv[i] = strstr(argv[i], "true") ? "--demangle" : "--no-demangle";
    }
    int status = EXIT_SUCCESS;
    for (int option;
         !status && (option = getopt_long(argc, argv, ":e:iCfapsh", options, NULL)) != -1;)
        status = take_option(chosen, option, argv);
    return status;
}
