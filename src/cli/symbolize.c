#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/answer.h"
#include "cli/cli.h"
#include "symbols/symbols.h"

enum { MAX_OPEN_MODULES = 64, MAX_LINE_SIZE = 2 * PATH_MAX, WANTS_HELP = -1 };

struct open_module {
    char *path;
    fw_symbols *symbols; /* NULL if it cannot be read */
    fw_error error;
};

struct symbolizer {
    const char *module; /* that of --obj */
    struct answer_style style;
    bool with_inlines;
    uint64_t adjustment;
    fw_symbols_options options;
    VECTOR(const char *) debug_dirs;
    struct open_module modules[MAX_OPEN_MODULES]; /* the oldest gives way */
    size_t opened;
};

static void print_warning(void *context, const char *message)
{
    (void)context;
    cli_message("warning: %s", message);
}

static void close_module(struct open_module *module)
{
    free(module->path);
    fw_symbols_destroy(module->symbols);
}

/* NULL if memory ran out. */
static const struct open_module *find_module(struct symbolizer *symbolizer, const char *path)
{
    for (size_t i = 0; i < MIN(symbolizer->opened, MAX_OPEN_MODULES); i++) {
        if (strcmp(symbolizer->modules[i].path, path) == 0)
            return &symbolizer->modules[i];
    }
    struct open_module *module = &symbolizer->modules[symbolizer->opened++ % MAX_OPEN_MODULES];
    close_module(module);
    *module = (struct open_module){.path = strdup(path)};
    if (fw_symbols_create(path, &symbolizer->options, &module->symbols, &module->error) != FW_OK)
        cli_fail(&module->error);
    return module->path ? module : NULL;
}

/* `single` is room for an answer that is not the library's own chain. */
static fw_status look_up(const struct symbolizer *symbolizer, fw_symbols *symbols,
                         struct answer *answer, fw_source_frame *single)
{
    uint64_t address = answer->query->address - symbolizer->adjustment;
    if (!answer->query->is_data && symbolizer->with_inlines)
        return fw_symbols_lookup(symbols, address, &answer->frames, NULL);

    const fw_source_frame *innermost = single;
    const struct symbol *symbol;
    if (symbols_find(symbols, address, &symbol) != FW_OK ||
        (!answer->query->is_data && fw_symbols_lookup(symbols, address, &innermost, NULL) != FW_OK))
        return FW_ERROR_MEMORY;
    *single = *innermost;
    single->inlined_into = NULL;
    /* As in addr2line, the GNU style names the innermost function. */
    if (symbol && !(symbolizer->style.layout == STYLE_GNU && innermost->inlined_into)) {
        single->function = symbol->shown_name;
        single->function_address = symbol->start;
        single->file = single->file ?: symbol->file;
        answer->data_size = symbol->size;
    }
    return FW_OK;
}

/* Every line gets an answer, since the asker may be waiting for it. False if memory ran out. */
static bool answer_line(struct symbolizer *symbolizer, char *line, const char *place, size_t number)
{
    struct query query;
    fw_source_frame single = {0};
    struct answer answer = {.query = &query, .frames = &single};
    const char *fault = query_parse(line, symbolizer->module, &query);
    if (fault)
        cli_message("%s %zu: %s", place, number, fault);
    if (query.has_address) {
        const struct open_module *module = find_module(symbolizer, query.module);
        if (!module || (module->symbols && look_up(symbolizer, module->symbols, &answer, &single)))
            return false;
        answer.failure = module->symbols ? NULL : module->error.message;
    }
    return answer_print(&answer, &symbolizer->style);
}

static int answer_arguments(struct symbolizer *symbolizer, char **words, size_t count)
{
    bool is_json = symbolizer->style.layout == STYLE_JSON;
    for (size_t i = 0; i < count; i++) {
        fputs(!is_json ? "" : i == 0 ? "[" : ",", stdout);
        if (!answer_line(symbolizer, words[i], "address", i + 1))
            return cli_out_of_memory();
    }
    fputs(is_json ? "]\n" : "", stdout);
    return EXIT_SUCCESS;
}

/* Answers go out just before this waits for more questions, and not line by line. */
static ssize_t flush_and_read(void *cookie, char *buffer, size_t size)
{
    (void)cookie;
    return fflush(stdout) == 0 ? read(STDIN_FILENO, buffer, size) : 0;
}

static int answer_stream(struct symbolizer *symbolizer, FILE *input)
{
    char line[MAX_LINE_SIZE];
    for (size_t number = 1;; number++) {
        line[sizeof line - 2] = '\n';
        if (!fgets(line, sizeof line, input))
            break;
        if (line[sizeof line - 2] != '\n' && line[sizeof line - 2] != '\0') {
            cli_message("standard input: line %zu is longer than %d bytes", number, MAX_LINE_SIZE);
            return EXIT_BAD_INPUT;
        }
        if (!answer_line(symbolizer, line, "standard input: line", number))
            return cli_out_of_memory();
        fputs(symbolizer->style.layout == STYLE_JSON ? "\n" : "", stdout);
    }
    if (ferror(input))
        cli_message("standard input: %s", strerror(errno));
    return ferror(input) ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}

static int answer_all(struct symbolizer *symbolizer, char **words, size_t count)
{
    if (!vector_push(&symbolizer->debug_dirs, NULL))
        return cli_out_of_memory();
    symbolizer->options.debug_dirs = symbolizer->debug_dirs.items;
    if (symbolizer->module) {
        const struct open_module *module = find_module(symbolizer, symbolizer->module);
        if (!module || !module->symbols)
            return module ? EXIT_BAD_INPUT : cli_out_of_memory();
    }
    if (count > 0 && !(count == 1 && strcmp(words[0], "-") == 0))
        return answer_arguments(symbolizer, words, count);
    FILE *input = fopencookie(NULL, "r", (cookie_io_functions_t){.read = flush_and_read});
    if (!input)
        return cli_out_of_memory();
    int status = answer_stream(symbolizer, input);
    fclose(input);
    return status;
}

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

static int take_option(struct symbolizer *symbolizer, int option, char **argv)
{
    bool demangles = false;
    int status = EXIT_SUCCESS;
    switch (option) {
    case 'e':
        symbolizer->module = optarg + (optarg[0] == '=' && optarg[-1] == 'e'); /* -e=FILE */
        break;
    case 'i':
        return parse_switch(optarg, &symbolizer->with_inlines);
    case OPTION_NO_INLINES:
        symbolizer->with_inlines = false;
        break;
    case 'C':
        status = parse_switch(optarg, &demangles);
        __attribute__((fallthrough));
    case OPTION_NO_DEMANGLE:
        symbolizer->options.flags = demangles ? 0 : FW_SYMBOLS_MANGLED;
        break;
    case 'f':
        return parse_switch(optarg, &symbolizer->style.with_functions);
    case 'a':
        symbolizer->style.with_address = true;
        break;
    case 'p':
        symbolizer->style.is_pretty = true;
        break;
    case 's':
        symbolizer->style.with_base_names = true;
        break;
    case OPTION_STYLE:
        return parse_layout(optarg, &symbolizer->style);
    case OPTION_DEBUG_DIR:
        return vector_push(&symbolizer->debug_dirs, optarg) ? cli_check_folder(optarg)
                                                            : cli_out_of_memory();
    case OPTION_ADJUST:
        if (!parse_address(optarg, &symbolizer->adjustment))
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

static int parse(struct symbolizer *symbolizer, int argc, char **argv)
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
        status = take_option(symbolizer, option, argv);
    return status;
}

static int run(int argc, char **argv)
{
    struct symbolizer symbolizer = {
        .style.with_functions = true,
        .with_inlines = true,
        .options = {.size = sizeof symbolizer.options, .warn = print_warning}};
    int status = parse(&symbolizer, argc, argv);
    if (status == WANTS_HELP)
        status = cli_help(&symbolize_command);
    else if (status == EXIT_SUCCESS)
        status = answer_all(&symbolizer, argv + optind, (size_t)(argc - optind));
    for (size_t i = 0; i < MAX_OPEN_MODULES; i++)
        close_module(&symbolizer.modules[i]);
    vector_deinit(&symbolizer.debug_dirs);
    return status;
}

const struct command symbolize_command = {
    "symbolize", "turn addresses into functions, files and lines",
    "Usage: framewright symbolize [OPTION...] --obj FILE [ADDRESS...]\n"
    "\n"
    "Prints the function, file, line and column of each address, with its inlined calls, as\n"
    "llvm-symbolizer does. Without addresses it answers each line of standard input; without\n"
    "--obj such a line is FILE ADDRESS.\n"
    "\n"
    "  -e, --obj FILE            an executable, library or object file\n"
    "  -i, --inlines             show inlined calls (the default), or else --no-inlines\n"
    "  -C, --demangle            demangle C++ and Rust names (the default), or else --no-demangle\n"
    "      --output-style STYLE  LLVM (the default), GNU or JSON\n"
    "      --debug-dir DIR       look in DIR too for debug files; may be repeated\n"
    "  -a, --addresses           print each address before its answer\n"
    "  -p, --pretty-print        print one line for each frame\n"
    "  -s, --basenames           leave out the folders of source files\n"
    "      --functions=none      leave out the functions\n"
    "      --adjust-vma OFFSET   subtract OFFSET from each address\n"
    "\n"
    "Example:\n"
    "  framewright symbolize -p --obj /lib/x86_64-linux-gnu/libc.so.6 0x98930\n",
    run};
