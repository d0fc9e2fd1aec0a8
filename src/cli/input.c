#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"

const char *temporary_folder(const char *otherwise)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : otherwise;
}

/* A core file may be larger than memory, which /tmp often is. */
static FILE *open_copy(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/framewright-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd >= 0 ? fdopen(fd, "w+") : NULL;
}

int input_keep_stdin(int *fd)
{
    const char *folder = temporary_folder("/var/tmp");
    FILE *copy = open_copy(folder);
    char chunk[1 << 16];
    for (size_t size; copy && !ferror(copy) && (size = fread(chunk, 1, sizeof chunk, stdin)) > 0;)
        fwrite(chunk, 1, size, copy);
    *fd = copy && !ferror(stdin) && fflush(copy) == 0 && !ferror(copy) ? dup(fileno(copy)) : -1;
    if (*fd < 0)
        cli_message("copying standard input to %s: %s; see TMPDIR", folder, strerror(errno));
    if (copy)
        fclose(copy);
    return *fd >= 0 ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

int input_map_descriptor(int fd, const char *name, struct bytes *contents)
{
    if (file_map_descriptor(fd, contents))
        return EXIT_SUCCESS;
    cli_message("%s: %s", name, strerror(errno));
    return EXIT_BAD_INPUT;
}

int input_map(const char *path, const char **name, struct bytes *contents)
{
    fw_error error;
    int fd;
    *name = path;
    if (strcmp(path, "-") != 0)
        return file_map(path, contents, &error) == FW_OK ? EXIT_SUCCESS : cli_fail(&error);
    *name = "standard input";
    if (input_keep_stdin(&fd) != EXIT_SUCCESS)
        return EXIT_BAD_INPUT;
    int status = input_map_descriptor(fd, *name, contents);
    close(fd);
    return status;
}
