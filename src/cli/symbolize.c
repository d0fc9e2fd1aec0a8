#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/symbolize_options.h"
#include "symbols/symbols.h"

enum { MAX_OPEN_MODULES = 64, MAX_LINE_SIZE = 2 * PATH_MAX };

struct open_module {
    char *path;
    fw_symbols *symbols; /* NULL if it cannot be read */
    fw_error error;
};

struct symbolizer {
    struct symbolize_options chosen;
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
    fw_symbols_options options = {.size = sizeof options,
                                  .flags = symbolizer->chosen.flags,
                                  .debug_dirs = symbolizer->chosen.debug_dirs.items,
                                  .warn = print_warning};
    if (fw_symbols_create(path, &options, &module->symbols, &module->error) != FW_OK)
        cli_fail(&module->error);
    return module->path ? module : NULL;
}

/* `single` is room for an answer that is not the library's own chain. */
static fw_status look_up(const struct symbolizer *symbolizer, fw_symbols *symbols,
                         struct answer *answer, fw_source_frame *single)
{
    uint64_t address = answer->query->address - symbolizer->chosen.adjustment;
    if (!answer->query->is_data && symbolizer->chosen.with_inlines)
        return fw_symbols_lookup(symbols, address, &answer->frames, NULL);

    const fw_source_frame *innermost = single;
    const struct symbol *symbol;
    uint64_t start;
    if (symbols_find(symbols, address, &symbol, &start) != FW_OK ||
        (!answer->query->is_data && fw_symbols_lookup(symbols, address, &innermost, NULL) != FW_OK))
        return FW_ERROR_MEMORY;
    *single = *innermost;
    single->inlined_into = NULL;
    /* As in addr2line, the GNU style names the innermost function. */
    if (symbol && !(symbolizer->chosen.style.layout == STYLE_GNU && innermost->inlined_into)) {
        single->function = symbol->shown_name;
        single->function_address = start;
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
    const char *fault = query_parse(line, symbolizer->chosen.module, &query);
    if (fault)
        cli_message("%s %zu: %s", place, number, fault);
    if (query.has_address) {
        const struct open_module *module = find_module(symbolizer, query.module);
        if (!module || (module->symbols && look_up(symbolizer, module->symbols, &answer, &single)))
            return false;
        answer.failure = module->symbols ? NULL : module->error.message;
    }
    return answer_print(&answer, &symbolizer->chosen.style);
}

static int answer_arguments(struct symbolizer *symbolizer, char **words, size_t count)
{
    bool is_json = symbolizer->chosen.style.layout == STYLE_JSON;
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
        fputs(symbolizer->chosen.style.layout == STYLE_JSON ? "\n" : "", stdout);
    }
    if (ferror(input))
        cli_message("standard input: %s", strerror(errno));
    return ferror(input) ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}

static int answer_all(struct symbolizer *symbolizer, char **words, size_t count)
{
    if (symbolizer->chosen.module) {
        const struct open_module *module = find_module(symbolizer, symbolizer->chosen.module);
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

static int run(int argc, char **argv)
{
    struct symbolizer symbolizer = {.chosen = {.style.with_functions = true, .with_inlines = true}};
    int status = symbolize_parse(&symbolizer.chosen, argc, argv);
    if (status == WANTS_HELP)
        status = cli_help(&symbolize_command);
    else if (status == EXIT_SUCCESS)
        status = answer_all(&symbolizer, argv + optind, (size_t)(argc - optind));
    for (size_t i = 0; i < MAX_OPEN_MODULES; i++)
        close_module(&symbolizer.modules[i]);
    vector_deinit(&symbolizer.chosen.debug_dirs);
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
