/* The command line of a guest. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/guest.h"
#include "wasm/module/module.h"

enum { OPTION_TIER = 256, OPTION_DIR, OPTION_ENV, OPTION_INVOKE, OPTION_JIT };

const char *const guest_tiers[] = {"auto", "interp", "jit"};

static int parse_tier(struct guest *guest, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(guest_tiers); i++) {
        if (strcasecmp(text, guest_tiers[i]) == 0) {
            guest->options.tier = (fw_wasm_tier)i;
            return GUEST_IS_READY;
        }
    }
    return cli_bad_usage(guest->command, "--tier takes auto, interp or jit, not '%s'", text);
}

static int add_variable(struct guest *guest, const char *text)
{
    size_t length = strcspn(text, "=");
    if (length == 0 || (!text[length] && !getenv(text)))
        return cli_bad_usage(guest->command,
                             "--env takes KEY=VALUE, or a KEY that is set; not '%s'", text);
    const char *variable = text[length] ? text : getenv(text) - length - 1;
    for (size_t i = 0; i < guest->environment.count; i++) {
        if (strncmp(guest->environment.items[i], variable, length + 1) == 0) {
            guest->environment.items[i] = variable;
            return GUEST_IS_READY;
        }
    }
    return vector_push(&guest->environment, variable) ? GUEST_IS_READY : cli_out_of_memory();
}

static int take_option(struct guest *guest, int option, char **argv)
{
    switch (option) {
    case 'h':
        return cli_help(guest->command);
    case OPTION_TIER:
        return parse_tier(guest, optarg);
    case OPTION_DIR:
        return vector_push(&guest->folders, optarg) ? GUEST_IS_READY : cli_out_of_memory();
    case OPTION_ENV:
        return add_variable(guest, optarg);
    case OPTION_INVOKE:
        guest->invoked = optarg;
        return GUEST_IS_READY;
    case OPTION_JIT:
        write_text(&guest->jit, optarg);
        write_text(&guest->jit, ",");
        return GUEST_IS_READY;
    default:
        return cli_bad_option(guest->command, option, argv);
    }
}

/* It stops as soon as the engine would refuse what it has. */
static void read_whole(FILE *file, struct writer *bytes)
{
    enum { CHUNK = 1 << 16 };
    while (!feof(file) && !ferror(file) && bytes->size <= WASM_MAX_MODULE_SIZE &&
           (bytes->size == 0 || memcmp(bytes->data, "\0asm", 4) == 0) &&
           writer_has_room(bytes, CHUNK))
        bytes->size += fread(bytes->data + bytes->size, 1, bytes->capacity - bytes->size, file);
}

static int read_module(struct guest *guest, const char *path)
{
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    struct stat status;
    bool is_too_large =
        file && fstat(fileno(file), &status) == 0 && status.st_size > WASM_MAX_MODULE_SIZE;
    if (file && !is_too_large)
        read_whole(file, &guest->module);
    const char *cause = !file || ferror(file)  ? strerror(errno)
                        : is_too_large         ? "a module may have at most 1 GB"
                        : guest->module.failed ? "out of memory"
                                               : NULL;
    if (cause)
        cli_message("%s: %s", path, cause);
    if (file && !is_stdin)
        fclose(file);
    return cause ? EXIT_BAD_INPUT : GUEST_IS_READY;
}

int guest_init(struct guest *guest, const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {{"tier", required_argument, NULL, OPTION_TIER},
                                            {"dir", required_argument, NULL, OPTION_DIR},
                                            {"env", required_argument, NULL, OPTION_ENV},
                                            {"invoke", required_argument, NULL, OPTION_INVOKE},
                                            {"jit", required_argument, NULL, OPTION_JIT},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    *guest = (struct guest){command,
                            {.size = sizeof guest->options, .flags = FW_WASM_GUARD_PAGES},
                            .jit = writer_growing(),
                            .module = writer_growing()};
    cli_occupy_closed_streams();
    for (int option; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        int status = take_option(guest, option, argv);
        if (status != GUEST_IS_READY)
            return status;
    }
    if (optind == argc)
        return cli_bad_usage(command, "no module to run");
    write_u8(&guest->jit, 0);
    if (guest->jit.failed || !vector_push(&guest->folders, NULL) ||
        !vector_push(&guest->environment, NULL))
        return cli_out_of_memory();
    guest->options.jit = (const char *)guest->jit.data;
    guest->arguments = argv + optind;
    return read_module(guest, argv[optind]);
}

void guest_deinit(struct guest *guest)
{
    vector_deinit(&guest->folders);
    vector_deinit(&guest->environment);
    writer_deinit(&guest->jit);
    writer_deinit(&guest->module);
}
