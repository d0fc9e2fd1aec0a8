#include "wasm/tier/replay.h"

#include <getopt.h>

#include "base/text.h"
#include "base/writer.h"
#include "cli/cli.h"
#include "cli/crash_output.h"
#include "wasm/tier/dumps.h"

enum { OPTION_JIT = 256, OPTION_REDUCE, OPTION_REPORT };

struct request {
    const char *path;
    struct writer jit;
    bool reduces, shows_report;
};

static void print_line(const char *before, const char *text)
{
    fputs(before, stdout);
    text_print(stdout, text);
    putchar('\n');
}

/* False if they differ. */
static bool compare(const struct replayer *replayer, const char *section, struct bytes made,
                    const char *what)
{
    struct bytes stored;
    stored.data = fw_replay_find(replayer->dump, section, &stored.size);
    if (!stored.data || !made.data)
        return true;
    bool is_same = bytes_equal(stored, made);
    printf("The %s is %s the dump's.\n", what, is_same ? "the same as" : "not");
    return is_same;
}

/* False if it has made other code. */
static bool print_outcome(const struct replayer *replayer, const char *sites, const char *failure)
{
    const struct compiler *compiler = &replayer->compiler;
    const char *stored = fw_replay_find(replayer->dump, "failure", NULL);
    char buffer[WASM_UNNAMED_SIZE];
    print_line("Function: ",
               wasm_function_name(&replayer->module, replayer->request.function, buffer));
    fputs(sites, stdout);
    if (failure)
        print_line("It fails: ", failure);
    else
        printf("It compiles to %u bytes.\n", compiler->code.code_size);
    if (stored && (!failure || strcmp(stored, failure) != 0))
        print_line(failure ? "The dump's failure is another: "
                           : "The dump's failure did not recur: ",
                   stored);
    else if (stored)
        puts("The failure is the same as the dump's.");
    compare(replayer, "sites", bytes_of_string(sites), "inlining");
    return compare(replayer, "code", (struct bytes){compiler->code.bytes, compiler->code.code_size},
                   "code");
}

static int reduce(struct replayer *replayer)
{
    char *options;
    fw_error error;
    if (replayer_reduce(replayer, &options, &error) != FW_OK)
        return cli_fail(&error);
    printf("Reduced, it needs the passes");
    for (unsigned pass = 0; pass <= replayer->compiler.work.pass; pass++) {
        if (pass != IR_PASS_INLINE && ir_is_enabled(&replayer->compiler.work, pass))
            printf(" %s", ir_pass_names[pass]);
    }
    printf(", and %u inline sites:\n", MAX(replayer->compiler.record.sites.count, 1) - 1);
    build_print_sites(&replayer->module, &replayer->compiler.record, stdout);
    printf("To repeat that: --jit %s\n", options);
    free(options);
    return EXIT_BAD_INPUT;
}

static int show_report(const struct replayer *replayer, const char *path)
{
    struct bytes raw;
    raw.data = fw_replay_find(replayer->dump, "report", &raw.size);
    if (!raw.data) {
        cli_message("%s has no crash report", path);
        return EXIT_BAD_INPUT;
    }
    struct crash crash = {0};
    int status = crash_read_and_name(&crash, path, raw, &(struct module_files){0})
                     ?: crash_show(&crash, false, stdout);
    crash_deinit(&crash);
    return status;
}

static int repeat(struct replayer *replayer, const struct request *request)
{
    fw_error error;
    fw_status status =
        replayer_init(replayer, request->path, (const char *)request->jit.data, &error);
    if (status != FW_OK)
        return status == FW_ERROR_ARGUMENT ? cli_bad_usage(&replay_command, "%s", error.message)
                                           : cli_fail(&error);
    if (request->shows_report)
        return show_report(replayer, request->path);
    if (!fw_replay_is_same_build(replayer->dump, compiler_pipeline))
        puts("This build differs from the one that wrote the dump, so the compilation may too.");
    status = replayer_run(replayer, stdout, &error);
    if (status != FW_OK && status != FW_ERROR_FAULT)
        return cli_fail(&error);
    char *sites = dumps_sites_of(&replayer->compiler);
    if (!sites)
        return cli_out_of_memory();
    bool is_same = print_outcome(replayer, sites, status == FW_OK ? NULL : error.message);
    free(sites);
    if (status == FW_OK && request->reduces)
        puts("There is no failure to reduce.");
    if (status != FW_OK && request->reduces)
        return reduce(replayer);
    return status == FW_OK && is_same ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static int parse_and_run(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"jit", required_argument, NULL, OPTION_JIT},
                                            {"reduce", no_argument, NULL, OPTION_REDUCE},
                                            {"report", no_argument, NULL, OPTION_REPORT},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option < OPTION_JIT)
            return option == 'h' ? cli_help(&replay_command)
                                 : cli_bad_option(&replay_command, option, argv);
        request->reduces |= option == OPTION_REDUCE;
        request->shows_report |= option == OPTION_REPORT;
        write_text(&request->jit, option == OPTION_JIT ? optarg : "");
        write_text(&request->jit, ",");
    }
    if (argc - optind != 1)
        return cli_bad_usage(&replay_command, "give one dump");
    request->path = argv[optind];
    write_u8(&request->jit, 0);
    if (request->jit.failed)
        return cli_out_of_memory();
    struct replayer replayer;
    int status = repeat(&replayer, request);
    replayer_deinit(&replayer);
    return status;
}

static int run(int argc, char **argv)
{
    struct request request = {.jit = writer_growing()};
    int status = parse_and_run(argc, argv, &request);
    writer_deinit(&request.jit);
    return status;
}

const struct command replay_command = {
    "replay", "repeat the compilation in a compile dump",
    "Usage: framewright replay DUMP [OPTION...]\n"
    "\n"
    "Repeats a compilation that 'framewright run' has dumped, and compares it with the dump. "
    "Exits\n"
    "with 1 if it fails, or makes other code.\n"
    "\n"
    "      --reduce          find the fewest inline sites and passes that still fail\n"
    "      --report          print the dump's crash report instead\n"
    "      --jit OPTION,...  add to the options that it had\n"
    "\n"
    "The options of --jit. A PASS is inline, speculate, fold, gvn, pre, dse, dce or all; to "
    "trace,\n"
    "also build, select, allocate or emit. A NAME is a function's, or its index. + joins several.\n"
    "  disable=PASS, trace=PASS     leave a pass out; print its steps and its result\n"
    "  print, verify                print the IR after each pass; check it\n"
    "  inline=NAME, no-inline=NAME  force or forbid inlining a function\n"
    "  sites=PATH+...               inline exactly these calls, as --reduce prints them\n"
    "  stop-after=N                 make no transformation after the Nth\n"
    "  eager                        inline and speculate wherever that is possible\n"
    "  deopt-every=N                guard each branch, and make every Nth guard fail\n"
    "  check-bounds                 check bounds by instructions, as a host's engine does\n"
    "  budget=N                     give a compilation up after this much work\n"
    "And only for a run:\n"
    "  only=NAME                    compile no other functions\n"
    "  threshold=N                  compile after so many calls and iterations (default 500)\n"
    "  sync, all, no-osr            wait for the compiler; compile all at the start; enter no "
    "loop\n"
    "  dump=NAME, dump-dir=FOLDER   dump these compilations too; where dumps go (default .)\n"
    "  stats                        print statistics at the end\n"
    "\n"
    "Example:\n"
    "  framewright replay compile-4242-Xa81bQ.fwdump --jit trace=pre\n",
    run};
