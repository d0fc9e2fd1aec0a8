/* The input as the command line of profgen, a word in each line, and as FRAMEWRIGHT_JIT. Other
 * commands leave their words to getopt_long, but for --jit, which compilation.c has. */
#include <framewright/jit.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/profgen_flags.h"
#include "fuzz.h"
#include "profgen/common/need.h"

const struct command profgen_command = {.name = "profgen"};

static void read_as_flags(char *text)
{
    VECTOR(char *) words = {0};
    while (text)
        PUSH(&words, strsep(&text, "\n"));
    PUSH(&words, NULL);
    struct profgen_request request;
    if (profgen_request_parse(&request, words.items) == EXIT_SUCCESS && !request.wants_help &&
        !(request.output && request.options.binary && request.options.inputs.count > 0))
        abort();
    profgen_request_deinit(&request);
    vector_deinit(&words);
}

/* The last word is wrong, so that no tool writes its files. setenv would keep each value. */
static void read_as_tools(const char *text)
{
    char *value;
    fw_jit *jit;
    if (asprintf(&value, "FRAMEWRIGHT_JIT=%s,none", text) < 0 || putenv(value) != 0 ||
        fw_jit_create(NULL, &jit, NULL) != FW_ERROR_ARGUMENT)
        abort();
    unsetenv("FRAMEWRIGHT_JIT");
    free(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    if (!text)
        abort();
    read_as_tools(text);
    read_as_flags(text);
    free(text);
    return 0;
}
