#include "check/check.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/input.h"

enum { LISTED_GAPS = 20 };

struct listing {
    bool is_full;
    size_t gaps;
    bool has_skipped;
};

static void print_fault(void *context, const char *message)
{
    (void)context;
    text_print(stdout, message);
    putchar('\n');
}

static void print_gap(void *context, const char *name, const struct check_gap *gap)
{
    struct listing *listing = context;
    if (listing->gaps++ >= LISTED_GAPS && !listing->is_full)
        return;
    text_print(stdout, name);
    printf(": note: no unwind table for %" PRIu64 " byte%s at 0x%" PRIx64 " in ", gap->size,
           gap->size == 1 ? "" : "s", gap->address);
    text_print(stdout, gap->section);
    if (gap->symbol) {
        fputs(": ", stdout);
        text_print(stdout, gap->symbol);
    }
    putchar('\n');
}

static void print_skipped(void *context, const char *name, const char *reason)
{
    ((struct listing *)context)->has_skipped = true;
    text_print(stdout, name);
    printf(": note: skipped: %s\n", reason);
}

static void print_totals(const char *name, const struct check_totals *totals,
                         const struct listing *listing)
{
    if (totals->objects == 0 && totals->faults == 0 && listing->has_skipped)
        return;
    text_print(stdout, name);
    if (totals->faults > 0)
        printf(": %zu fault%s", totals->faults, totals->faults == 1 ? "" : "s");
    else
        fputs(": ok", stdout);
    printf(", %zu entr%s", totals->entries, totals->entries == 1 ? "y" : "ies");
    if (totals->gaps > 0)
        printf(", %" PRIu64 " of %" PRIu64 " bytes of code have none", totals->gap_size,
               totals->code_size);
    if (totals->gaps > LISTED_GAPS && !listing->is_full)
        printf(" (--all lists all %zu places)", totals->gaps);
    putchar('\n');
}

static bool check_bytes(const char *name, bool is_path, struct bytes contents, bool lists_all)
{
    struct listing listing = {.is_full = lists_all};
    struct check_listener listener = {print_fault, print_gap, print_skipped, &listing};
    struct check_totals totals = {0};
    fw_error error;
    if (check_contents(name, is_path, contents, &listener, &totals, &error) != FW_OK) {
        fflush(stdout);
        cli_fail(&error);
        return false;
    }
    print_totals(name, &totals, &listing);
    return totals.faults == 0;
}

static bool check_file(const char *path, bool lists_all)
{
    const char *name;
    struct bytes contents;
    if (input_map(path, &name, &contents) != EXIT_SUCCESS)
        return false;
    bool passes = check_bytes(name, name == path, contents, lists_all);
    file_unmap(contents);
    return passes;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"all", no_argument, NULL, 'a'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool lists_all = false;
    for (int option; (option = getopt_long(argc, argv, ":ah", options, NULL)) != -1;) {
        if (option != 'a')
            return option == 'h' ? cli_help(&check_command)
                                 : cli_bad_option(&check_command, option, argv);
        lists_all = true;
    }
    if (optind == argc)
        return cli_bad_usage(&check_command, "no file to check");
    bool all_pass = true;
    for (int i = optind; i < argc; i++) {
        all_pass &= check_file(argv[i], lists_all);
        fflush(stdout);
    }
    return all_pass ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct command check_command = {
    "check", "validate the unwind tables of programs, libraries and object files",
    "Usage: framewright check [--all] FILE...\n"
    "\n"
    "Validates .eh_frame, .eh_frame_hdr, .debug_frame, .ARM.exidx and .ARM.extab in executables,\n"
    "libraries, object files and archives, and __eh_frame in Mach-O objects. Names each fault "
    "with\n"
    "its offset, and exits with 1 if there is one. Code without a table is listed, but is no "
    "fault.\n"
    "\n"
    "  -a, --all  list all code without a table, not only the first 20 places in a file\n"
    "\n"
    "Example:\n"
    "  framewright check /lib/x86_64-linux-gnu/libc.so.6 build/*.o\n",
    run};
