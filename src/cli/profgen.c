#include "profgen/profgen.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/profgen_flags.h"
#include "cli/progress.h"

enum { LISTED_FILES = 100 };

/* Standard output, a pipe or a device is written to; a file is replaced. */
struct destination {
    struct output_file file;
    FILE *stream;
    bool is_opened; /* by us */
};

static fw_status prepare(const struct profgen_request *request, struct destination *destination,
                         fw_error *error)
{
    const struct profgen_options *options = &request->options;
    const char *name = destination->file.name = request->output;
    struct stat status;
    if (strcmp(name, "-") == 0 || strcmp(name, "/dev/stdout") == 0) {
        destination->stream = stdout;
    } else if (stat(name, &status) != 0) {
        return output_file_prepare(&destination->file, error);
    } else if (S_ISREG(status.st_mode)) {
        bool is_input = paths_are_one_file(options->binary ?: "", name) ||
                        paths_are_one_file(options->debug_binary ?: "", name) ||
                        paths_are_one_file(options->dwp ?: "", name);
        FOR_EACH (input, &options->inputs)
            is_input |= paths_are_one_file(input->path, name);
        return is_input ? FAIL(error, FW_ERROR_ARGUMENT, "cannot write %s: it is one of the inputs",
                               name)
                        : output_file_prepare(&destination->file, error);
    } else if (!(destination->stream = fopen(name, "we"))) {
        return FAIL_ERRNO(error, "cannot write %s", name);
    } else {
        destination->is_opened = true;
    }
    if (isatty(fileno(destination->stream)) && options->format != FORMAT_TEXT &&
        !options->skips_symbolization)
        return FAIL(error, FW_ERROR_ARGUMENT,
                    "a binary profile is not for a terminal; add --format=text");
    return FW_OK;
}

static void print_lines(FILE *terminal, struct bytes text)
{
    for (const uint8_t *line = text.data, *end = line + text.size; line < end;) {
        const uint8_t *line_end = memchr(line, '\n', (size_t)(end - line)) ?: end;
        text_print_bytes(terminal, (struct bytes){line, (size_t)(line_end - line)});
        if (line_end == end)
            return;
        fputc('\n', terminal);
        line = line_end + 1;
    }
}

static fw_status deliver(const struct destination *destination, struct bytes contents,
                         fw_error *error)
{
    if (!destination->stream)
        return output_file_write_bytes(&destination->file, contents, error);
    if (isatty(fileno(destination->stream)))
        print_lines(destination->stream, contents);
    else
        fwrite(contents.data, 1, contents.size, destination->stream);
    if (fflush(destination->stream) != 0 || ferror(destination->stream))
        return FAIL_ERRNO(error, "cannot write %s", destination->file.name);
    return FW_OK;
}

static void warn(const char *message)
{
    progress_clear();
    cli_message("warning: %s", message);
}

static void list_other_files(const struct interner *files)
{
    if (files->keys.count > 0)
        fputs("The capture names these binaries:\n", stderr);
    for (uint32_t i = 0; i < MIN(files->keys.count, LISTED_FILES); i++) {
        fputs("  ", stderr);
        text_print(stderr, interner_key(files, i));
        fputc('\n', stderr);
    }
    if (files->keys.count > LISTED_FILES)
        fprintf(stderr, "  and %zu more\n", files->keys.count - LISTED_FILES);
}

static void judge_density(const struct profgen_request *request, double density)
{
    if (density == 0)
        cli_message("warning: too few samples: the profile has no count above 0");
    else if (density < request->density_threshold)
        cli_message("warning: too few samples: the sparsest hot function has %.1f a line; record "
                    "%.1f times as many",
                    density, request->density_threshold / density);
    if (request->shows_density)
        printf("Functions with density >= %.1f account for %.2f%% total sample counts.\n", density,
               (double)request->options.density_cutoff / 10000);
}

static int convert(const struct profgen_request *request, const struct destination *destination)
{
    static struct profgen result; /* never freed: that would add a tenth to the time */
    fw_error error;
    fw_status status = profgen_run(&result, &request->options, &error);
    progress_clear();
    tally_print(&result.inputs.tally, stderr);
    status = status ?: deliver(destination, writer_bytes(&result.file), &error);
    if (status != FW_OK) {
        cli_fail(&error);
        list_other_files(&result.inputs.other_files);
    } else if (result.density >= 0) {
        judge_density(request, result.density);
    }
    return status == FW_OK ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static int serve(struct profgen_request *request)
{
    struct profgen_options *options = &request->options;
    options->warn = warn;
    options->show_progress = isatty(STDERR_FILENO) ? progress_show : NULL;
    if ((options->uses_md5 || options->lists_symbols) && options->format != FORMAT_EXTENDED_BINARY)
        cli_message("warning: --%s is only for --format=extbinary",
                    options->uses_md5 ? "use-md5" : "populate-profile-symbol-list");
    struct destination destination = {0};
    fw_error error;
    int status = prepare(request, &destination, &error) == FW_OK ? convert(request, &destination)
                                                                 : cli_fail(&error);
    if (destination.is_opened)
        fclose(destination.stream);
    return status;
}

static int run(int argc, char **argv)
{
    (void)argc;
    struct profgen_request request;
    int status = profgen_request_parse(&request, argv + 1);
    if (status == EXIT_SUCCESS)
        status = request.wants_help ? cli_help(&profgen_command) : serve(&request);
    profgen_request_deinit(&request);
    return status;
}

// clang-format off
const struct command profgen_command = {
    "profgen", "turn perf's samples into a profile for clang -fprofile-sample-use",
    "Usage: framewright profgen --binary FILE INPUT... --output FILE [FLAG...]\n"
    "\n"
    "Takes llvm-profgen's flags, with one dash or two. A switch takes =0 or =1.\n"
    "\n"
    "Inputs, of which there may be many:\n"
    "  --perfdata FILE...              from 'perf record', best with -b\n"
    "  --perfscript FILE...            from 'perf script --show-mmap-events -F ip,brstack', or -\n"
    "  --unsymbolized-profile FILE...  from --skip-symbolization\n"
    "\n"
    "The binary:\n"
    "  --binary FILE             the profiled program or library, for x86-64 or AArch64\n"
    "  --debug-binary FILE       its debug information, if that is elsewhere\n"
    "  --dwp FILE                its package of split DWARF (default: BINARY.dwp)\n"
    "  --kernel                  it is the Linux kernel\n"
    "  --use-dwarf-correlation   count lines even if it has pseudo probes\n"
    "\n"
    "The samples:\n"
    "  --pid PID                 only where this process has mapped the binary\n"
    "  --perf-event NAME         only those of this event; --perf-events takes a list\n"
    "  --sample-period N         each stands for N events\n"
    "  --ignore-stack-samples    make a flat profile, even from call stacks\n"
    "  --leading-ip-only         count each sample's address, and not its branches\n"
    "  --threads N               default: one for each processor, up to 8\n"
    "\n"
    "Contexts:\n"
    "  --compress-recursion N          fold repeats of up to N frames (default: -1, any)\n"
    "  --csprof-max-context-depth N    keep N callers (default: -1, all)\n"
    "  --cut-at-unknown-callers        keep the counts below code without debug information\n"
    "                                  (default: on; llvm-profgen drops them)\n"
    "  --infer-missing-frames          find frames lost to tail calls (default: on)\n"
    "  --csspgo-preinliner             decide on inlining ahead of clang (default: on)\n"
    "  --csprof-merge-cold-context     default: on if the pre-inliner is off\n"
    "  --trim-cold-profile             drop what is cold\n"
    "  --gen-cs-nested-profile         write contexts as inlined calls (default: on)\n"
    "\n"
    "The profile:\n"
    "  -o, --output FILE         - is standard output\n"
    "  --format FORMAT           extbinary (the default), text or binary\n"
    "  --skip-symbolization      write the counts of addresses, to be merged later\n"
    "\n"
    "docs/profgen.md has the flags for thresholds and other details.\n"
    "\n"
    "Example:\n"
    "  perf record -b ./server\n"
    "  framewright profgen --binary server --perfdata perf.data -o server.prof\n"
    "  clang -O2 -g -fprofile-sample-use=server.prof server.c -o server\n",
    run};
// clang-format on
