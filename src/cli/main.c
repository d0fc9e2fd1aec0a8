#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "symbols/debuginfod.h"

static const struct command *const commands[] = {
    &record_command,
    &catch_command,
    &report_command,
    &stack_command,
    &symbolize_command,
    &check_command,
    &profgen_command,
#ifdef __x86_64__
    &run_command,
    &replay_command,
    &bisect_command,
#endif
    NULL,
};

static void print_overview(FILE *out)
{
    fputs("Usage: framewright COMMAND [ARGUMENT...]\n\n", out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\nEach command has a --help, and --version prints the version. For example:\n"
          "  framewright record -- gcc -O2 -c big.c\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("framewright " FRAMEWRIGHT_VERSION);
        return EXIT_SUCCESS;
    }
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(argv[1], (*command)->name) == 0)
            return (*command)->run(argc - 1, argv + 1);
    }
    cli_message("unknown command '%s'; 'framewright --help' lists them", argv[1]);
    return EXIT_BAD_USAGE;
}

static void print_at_once(const char *message)
{
    cli_message("%s", message);
}

int main(int argc, char **argv)
{
    opterr = 0;
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    __fsetlocking(stdout, FSETLOCKING_BYCALLER); /* one thread writes to it */
    debuginfod_set_listener(print_at_once);
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_message("standard output: %s", strerror(errno));
        return status ? status : EXIT_BAD_INPUT;
    }
    return status;
}
