#include <errno.h>
#include <fcntl.h>
#include <framewright/replay.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/text.h"
#include "cli/folder_copies.h"
#include "cli/guest.h"
#include "cli/input.h"

enum { LEAST_SECONDS = 5, PATIENCE = 5 }; /* times that of the interpreter */

/* Standard output, standard error, and the exit status. */
struct behaviour {
    struct bytes streams[2];
    int status;
};

struct comparison {
    struct guest *guest;
    struct folder_copies *copies; /* NULL unless the program changes files */
    int input;
    struct behaviour right;
    int messages; /* the real standard error */
    struct news {
        bool has_warned, has_lacked_memory, has_failed_to_copy;
    } *news; /* shared by all runs */
};

/* The streams stay mapped. False if the system refused. */
static bool observe(const struct comparison *comparison, struct behaviour *seen)
{
    int own[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    if (own[0] < 0 || own[1] < 0)
        return false;
    bool is_ready = comparison->input >= 0 && lseek(comparison->input, 0, SEEK_SET) == 0 &&
                    dup2(comparison->input, STDIN_FILENO) >= 0;
    for (int i = 0; i < 2; i++) {
        int file = memfd_create("output", 0);
        is_ready &= file >= 0 && dup2(file, STDOUT_FILENO + i) >= 0;
        close(file);
    }
    *seen = (struct behaviour){.status = is_ready ? guest_run(comparison->guest) : 0};
    comparison->news->has_lacked_memory |= comparison->guest->has_lacked_memory;
    for (int i = 0; i < 2; i++) {
        is_ready = is_ready && file_map_descriptor(STDOUT_FILENO + i, &seen->streams[i]);
        dup2(own[i], STDOUT_FILENO + i);
        close(own[i]);
    }
    return is_ready;
}

static void warn(void *context, const char *message)
{
    const struct comparison *comparison = context;
    int captured = dup(STDERR_FILENO);
    comparison->news->has_warned = true;
    if (captured < 0)
        return;
    dup2(comparison->messages, STDERR_FILENO);
    cli_message("%s", message);
    dup2(captured, STDERR_FILENO);
    close(captured);
}

static bool is_right(void *context)
{
    const struct comparison *comparison = context;
    if (comparison->news->has_failed_to_copy)
        return false;
    comparison->guest->options.warn = comparison->news->has_warned ? NULL : warn;
    comparison->guest->options.context = context;
    struct behaviour seen;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (comparison->copies && !folder_copies_renew(comparison->copies)) {
        comparison->news->has_failed_to_copy = true;
        return false;
    }
    return observe(comparison, &seen) && !comparison->guest->has_tried_to_change_files &&
           seen.status == comparison->right.status &&
           bytes_equal(seen.streams[0], comparison->right.streams[0]) &&
           bytes_equal(seen.streams[1], comparison->right.streams[1]);
}

static int search(struct comparison *comparison, unsigned seconds)
{
    fw_culprit culprit;
    fw_error error;
    fw_steps **steps = &comparison->guest->options.steps;
    fw_status status = fw_steps_create(UINT64_MAX, steps, &error);
    status = status ?: fw_steps_bisect(*steps, is_right, comparison, seconds, &culprit, &error);
    fw_steps_destroy(*steps);
    if (comparison->news->has_lacked_memory)
        return cli_out_of_memory();
    if (comparison->news->has_failed_to_copy)
        return EXIT_BAD_INPUT;
    if (status == FW_ERROR_MISMATCH) {
        cli_message("%s: the program does not do the same each time. It may use a clock or random "
                    "numbers",
                    error.message);
        return EXIT_BAD_INPUT;
    }
    if (status != FW_OK)
        return cli_fail(&error);
    if (culprit.total == 0 && culprit.step == 0) {
        puts("Nothing is compiled in this run. --tier jit compiles each function that it calls.");
        return EXIT_SUCCESS;
    }
    if (culprit.step == 0) {
        printf("With all %" PRIu64 " steps it does what the interpreter does, and exits with %d.\n",
               culprit.total, comparison->right.status);
        return EXIT_SUCCESS;
    }
    printf("Step %" PRIu64 " of %" PRIu64 " makes it wrong:\n  ", culprit.step, culprit.total);
    text_print(stdout, culprit.description);
    const fw_wasm_options *options = &comparison->guest->options;
    printf("\nCompare runs with --tier %s --jit ", guest_tiers[options->tier]);
    text_print(stdout, options->jit);
    printf("stop-after=%" PRIu64 " and stop-after=%" PRIu64 ".\n", culprit.step - 1, culprit.step);
    return EXIT_BAD_INPUT;
}

/* Notes what the interpreter does, and how many nanoseconds that takes with any copying. */
static bool observe_reference(struct comparison *comparison, uint64_t *duration)
{
    uint64_t start = clock_now(CLOCK_MONOTONIC);
    if (comparison->copies && !folder_copies_renew(comparison->copies))
        return false;
    if (!observe(comparison, &comparison->right)) {
        cli_message("keeping the program's output: %s", strerror(errno));
        return false;
    }
    *duration = clock_now(CLOCK_MONOTONIC) - start;
    return true;
}

static bool switch_to_copies(struct comparison *comparison, struct folder_copies *copies)
{
    struct guest *guest = comparison->guest;
    if (!folder_copies_init(copies, guest->folders.items))
        return false;
    for (size_t i = 0; i < copies->folders.count; i++)
        guest->folders.items[i] = copies->folders.items[i];
    guest->spares_files = guest->has_tried_to_change_files = false;
    comparison->copies = copies;
    return true;
}

/* A folder may be large, so it is copied only once the program has shown that it changes files. */
static int compare(struct guest *guest, struct folder_copies *copies)
{
    struct comparison comparison = {guest, .messages = dup(STDERR_FILENO),
                                    .news = mmap(NULL, sizeof(struct news), PROT_READ | PROT_WRITE,
                                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (comparison.news == MAP_FAILED)
        return cli_out_of_memory();
    if (isatty(STDIN_FILENO))
        comparison.input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    else if (input_keep_stdin(&comparison.input) != EXIT_SUCCESS)
        return EXIT_BAD_INPUT;
    fw_wasm_tier tier = guest->options.tier;
    guest->is_quiet = true;
    guest->options.tier = FW_WASM_TIER_INTERP;
    guest->spares_files = true;
    uint64_t duration;
    if (!observe_reference(&comparison, &duration))
        return EXIT_BAD_INPUT;
    if (guest->has_tried_to_change_files &&
        !(switch_to_copies(&comparison, copies) && observe_reference(&comparison, &duration)))
        return EXIT_BAD_INPUT;
    if (!guest->has_run) {
        struct bytes said = comparison.right.streams[1];
        fprintf(stderr, "%.*s", (int)said.size, (const char *)said.data);
        return comparison.right.status;
    }
    uint64_t patience = PATIENCE * duration / NS_PER_SECOND;
    guest->options.tier = tier;
    return search(&comparison, LEAST_SECONDS + (unsigned)patience);
}

static int run(int argc, char **argv)
{
    struct guest guest;
    int status = guest_init(&guest, &bisect_command, argc, argv);
    struct folder_copies copies = {0};
    if (status == GUEST_IS_READY)
        status = compare(&guest, &copies);
    folder_copies_deinit(&copies);
    guest_deinit(&guest);
    return status;
}

const struct command bisect_command = {
    "bisect", "find the transformation that makes a WebAssembly program wrong",
    "Usage: framewright bisect [OPTION...] -- MODULE.wasm [ARGUMENT...]\n"
    "\n"
    "Runs the module in the interpreter, and then with more or fewer of the compiler's steps. "
    "Names\n"
    "the function, the pass and the step that changes its output or its exit status, and exits\n"
    "with 1; or with 0 if there is none. Each run gets the same standard input and files.\n"
    "Yours stay as they are: a program that changes files gets copies of its folders, in TMPDIR.\n"
    "\n" GUEST_OPTIONS_HELP "\n"
    "Example:\n"
    "  framewright bisect -- program.wasm input.txt\n",
    run};
