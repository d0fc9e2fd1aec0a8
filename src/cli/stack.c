#include <getopt.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/crash_output.h"
#include "cli/foreign_names.h"
#include "cli/input.h"
#include "inspect/core.h"
#include "launch/watching.h"
#include "report/early_symbols.h"

enum { OPTION_CORE = 256, OPTION_EXE, OPTION_SYSROOT, OPTION_DEBUG_DIR, OPTION_JSON };

struct request {
    const char *core;
    struct core_options options;
    folder_list debug_dirs;
    bool as_json;
};

/* Nearly every thread waits in libc, whose debug file takes longer to open than all else together.
 */
static void open_libc(const struct subject *subject, const struct module_files *files)
{
    for (size_t i = 0; i < subject->modules.count; i++) {
        const struct subject_module *module = &subject->modules.items[i];
        if (text_starts_with(path_base_name(module->first.path), "libc.so")) {
            early_symbols_start(files->early, files, module->first.path, module->facts.build_id);
            return;
        }
    }
}

/* Of a core, or else of a process. */
static int show(const struct request *request, const char *name, struct core *core,
                struct process *process)
{
    struct subject *subject = core ? &core->subject : &process->subject;
    struct early_symbols early = {0};
    struct module_files files = {subject->files.debug_dirs, subject_held_file, subject, &early};
    struct writer raw = writer_growing();
    struct crash crash = {0};
    fw_error error;
    open_libc(subject, &files);
    fw_status walked =
        core ? core_write_stacks(core, &raw, &error) : process_write_stacks(process, &raw, &error);
    int status = walked == FW_OK ? crash_read_and_name(&crash, name, writer_bytes(&raw), &files)
                                 : cli_fail(&error);
    if (status == EXIT_SUCCESS && !core)
        name_foreign_frames(&crash, perf_map_of(process));
    status = status ?: crash_show(&crash, request->as_json, stdout);
    crash_deinit(&crash);
    writer_deinit(&raw);
    early_symbols_deinit(&early);
    return status;
}

static int open_core(const char *path, int *fd)
{
    size_t size;
    fw_error error;
    if (strcmp(path, "-") == 0)
        return input_keep_stdin(fd);
    return file_open(path, fd, &size, &error) == FW_OK ? EXIT_SUCCESS : cli_fail(&error);
}

static int show_core(const struct request *request)
{
    const char *name = strcmp(request->core, "-") == 0 ? "standard input" : request->core;
    int fd;
    if (open_core(request->core, &fd) != EXIT_SUCCESS)
        return EXIT_BAD_INPUT;
    struct core core;
    fw_error error;
    int status = core_open(&core, name, fd, &request->options, &error) == FW_OK
                     ? show(request, name, &core, NULL)
                     : cli_fail(&error);
    core_close(&core);
    return status;
}

static int show_process(const struct request *request, const char *word)
{
    uint32_t pid;
    if (cli_parse_pid(&stack_command, word, &pid) != EXIT_SUCCESS)
        return EXIT_BAD_USAGE;
    struct process process;
    fw_error error;
    int status = process_open(&process, pid, request->options.debug_dirs, &error) == FW_OK
                     ? show(request, word, NULL, &process)
                     : cli_fail(&error);
    process_close(&process);
    return status;
}

static int take_option(int option, char **argv, struct request *request)
{
    switch (option) {
    case OPTION_CORE:
        request->core = optarg;
        return EXIT_SUCCESS;
    case OPTION_EXE:
        request->options.executable = optarg;
        return EXIT_SUCCESS;
    case OPTION_SYSROOT:
        return cli_check_folder(request->options.sysroot = optarg);
    case OPTION_DEBUG_DIR:
        return cli_add_folder(&request->debug_dirs, optarg);
    case OPTION_JSON:
        request->as_json = true;
        return EXIT_SUCCESS;
    default:
        return cli_bad_option(&stack_command, option, argv);
    }
}

static int parse_and_show(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"core", required_argument, NULL, OPTION_CORE},
        {"exe", required_argument, NULL, OPTION_EXE},
        {"sysroot", required_argument, NULL, OPTION_SYSROOT},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"json", no_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, 'h'},
        {0}};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&stack_command);
        int status = take_option(option, argv, request);
        if (status != EXIT_SUCCESS)
            return status;
    }
    if (argc - optind != !request->core)
        return cli_bad_usage(&stack_command, "name one process ID, or --core FILE");
    if (!request->core && (request->options.executable || request->options.sysroot))
        return cli_bad_usage(&stack_command, "--exe and --sysroot go with --core");
    request->options.debug_dirs = request->debug_dirs.items;
    return request->core ? show_core(request) : show_process(request, argv[optind]);
}

static int run(int argc, char **argv)
{
    struct request request = {0};
    int status = parse_and_show(argc, argv, &request);
    vector_deinit(&request.debug_dirs);
    return status;
}

const struct command stack_command = {
    "stack", "print all threads' stacks, of a process or a core file",
    "Usage: framewright stack [OPTION...] PID\n"
    "       framewright stack [OPTION...] --core FILE\n"
    "\n"
    "Prints the stack of each thread, with inlined, generated and interpreted frames. Threads "
    "that\n"
    "run are stopped while they are walked, and no system call notices it.\n"
    "\n"
    "      --core FILE      read a core file of x86-64, AArch64 or ARM (- for standard input)\n"
    "      --exe FILE       the core's program, if it is not where it was\n"
    "      --sysroot DIR    look under DIR first for the core's libraries\n" DEBUG_DIR_HELP
    "      --json           print JSON\n"
    "\n"
    "Example:\n"
    "  framewright stack --core core --exe app --sysroot /usr/aarch64-linux-gnu\n",
    run};
