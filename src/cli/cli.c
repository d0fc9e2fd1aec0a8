#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static PRINTF_LIKE(1, 0) void print_message(const char *format, va_list arguments)
{
    char line[4096];
    vsnprintf(line, sizeof line, format, arguments);
    fputs("framewright: ", stderr);
    text_print(stderr, line);
    fputc('\n', stderr);
}

void cli_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

int cli_fail(const fw_error *error)
{
    cli_message("%s", error->message);
    return EXIT_BAD_INPUT;
}

int cli_out_of_memory(void)
{
    cli_message("out of memory");
    return EXIT_BAD_INPUT;
}

int cli_check_folder(const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return EXIT_SUCCESS;
    cli_message("%s: %s", path, strerror(exists ? ENOTDIR : errno));
    return EXIT_BAD_INPUT;
}

int cli_add_folder(folder_list *folders, const char *path)
{
    if (!vector_reserve(folders, folders->count + 2))
        return cli_out_of_memory();
    folders->items[folders->count++] = path;
    folders->items[folders->count] = NULL;
    return cli_check_folder(path);
}

int cli_help(const struct command *command)
{
    fputs(command->help, stdout);
    return EXIT_SUCCESS;
}

int cli_bad_usage(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'framewright %s --help'.\n", command->name);
    return EXIT_BAD_USAGE;
}

int cli_parse_pid(const struct command *command, const char *text, uint32_t *pid)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end != '\0' || value < 1 || value > INT32_MAX)
        return cli_bad_usage(command, "'%s' is no process ID", text);
    *pid = (uint32_t)value;
    return EXIT_SUCCESS;
}

void cli_occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

int cli_bad_option(const struct command *command, int result, char **argv)
{
    const char *word = argv[optind - 1];
    if (result == ':')
        return cli_bad_usage(command, "option %s needs a value", word);
    if (optopt != 0 && strncmp(word, "--", 2) != 0)
        return cli_bad_usage(command, "unknown option -%c", optopt);
    return cli_bad_usage(command, "unknown option %s", word);
}
