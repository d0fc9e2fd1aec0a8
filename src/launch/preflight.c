#include "launch/preflight.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/path_search.h"
#include "launch/executable.h"

static fw_status check_executable(const char *path, fw_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL_ERRNO(error, "%s", path);
    if (!S_ISREG(status.st_mode))
        return FAIL(error, FW_ERROR_SYSTEM, "%s: %s", path,
                    S_ISDIR(status.st_mode) ? "is a directory" : "is not a regular file");
    return access(path, X_OK) == 0 ? FW_OK : FAIL_ERRNO(error, "%s: cannot be run", path);
}

static fw_status check_program(const char *script, fw_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", script);
    for (unsigned depth = 0; depth <= MAX_INTERPRETERS; depth++) {
        fw_error cause;
        if (check_executable(path, &cause) != FW_OK)
            return depth == 0 ? FAIL(error, FW_ERROR_SYSTEM, "%s", cause.message)
                              : FAIL(error, FW_ERROR_SYSTEM, "%s: bad interpreter: %s", script,
                                     cause.message);
        uint8_t head[PATH_MAX];
        if (!executable_find_interpreter(kernel_read_file(path, head, sizeof head), path))
            return FW_OK;
    }
    return FAIL(error, FW_ERROR_SYSTEM, "%s: too many levels of #! interpreters", script);
}

fw_status preflight_command(const char *name, char path[PATH_MAX], fw_error *error)
{
    if (strchr(name, '/'))
        snprintf(path, PATH_MAX, "%s", name);
    else if (!path_search(name, path))
        return access(name, X_OK) == 0
                   ? FAIL(error, FW_ERROR_SYSTEM,
                          "%s: command not found; for the file here, type ./%s", name, name)
                   : FAIL(error, FW_ERROR_SYSTEM, "%s: command not found", name);
    return check_program(path, error);
}

fw_status preflight_agent(char path[PATH_MAX], fw_error *error)
{
    char program[PATH_MAX];
    char wanted[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return FAIL_ERRNO(error, "/proc/self/exe");
    snprintf(wanted, sizeof wanted, "%s/" AGENT_FROM_PROGRAM, dirname(program));
    if (!realpath(wanted, path))
        return FAIL_ERRNO(error, "the installation is incomplete: %s", wanted);
    if (!strpbrk(path, " :$"))
        return FW_OK;

    /* LD_PRELOAD has no quoting. The descriptor stays open for as long as this process lives. */
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(error, "%s", path);
    snprintf(path, PATH_MAX, "/proc/%d/fd/%d", getpid(), fd);
    return FW_OK;
}
