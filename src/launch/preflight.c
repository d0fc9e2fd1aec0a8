#include "launch/preflight.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/error.h"
#include "object/startup.h"

enum { MAX_INTERPRETERS = 5 }; /* the kernel's limit */

static fw_status check_executable(const char *path, struct stat *status, fw_error *error)
{
    if (stat(path, status) != 0)
        return FAIL_ERRNO(error, "%s", path);
    if (!S_ISREG(status->st_mode))
        return FAIL(error, FW_ERROR_SYSTEM, "%s: %s", path,
                    S_ISDIR(status->st_mode) ? "is a directory" : "is not a regular file");
    return access(path, X_OK) == 0 ? FW_OK : FAIL_ERRNO(error, "%s: cannot be run", path);
}

/* The dynamic linker ignores LD_PRELOAD in a program that gains privileges. */
static const char *privilege_gained(const char *path, const struct stat *status)
{
    struct statvfs mount;
    if (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID))
        return NULL;
    if ((status->st_mode & S_ISUID) && status->st_uid != getuid())
        return " is setuid";
    if ((status->st_mode & S_ISGID) && status->st_gid != getgid())
        return " is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return " has file capabilities";
    return NULL;
}

/* Empty for a file that can be run but not read. */
static struct bytes read_head(const char *path, char head[STARTUP_HEAD_SIZE + 1])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, head, STARTUP_HEAD_SIZE);
    if (fd >= 0)
        close(fd);
    head[MAX(size, 0)] = 0;
    return (struct bytes){(const uint8_t *)head, (size_t)MAX(size, 0)};
}

static fw_status check_program(const char *script, fw_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", script);
    for (unsigned depth = 0; depth <= MAX_INTERPRETERS; depth++) {
        struct stat status;
        fw_error cause;
        if (check_executable(path, &status, &cause) != FW_OK)
            return depth == 0 ? FAIL(error, FW_ERROR_SYSTEM, "%s", cause.message)
                              : FAIL(error, FW_ERROR_SYSTEM, "%s: bad interpreter: %s", script,
                                     cause.message);
        char head[STARTUP_HEAD_SIZE + 1];
        struct bytes bytes = read_head(path, head);
        if (strncmp(head, "#!", 2) == 0) {
            const char *name = head + 2 + strspn(head + 2, " \t");
            snprintf(path, sizeof path, "%.*s", (int)strcspn(name, " \t\n"), name);
            continue;
        }
        const char *obstacle =
            startup_obstacle(bytes, NATIVE_ARCH->elf_machine) ?: privilege_gained(path, &status);
        if (!obstacle)
            return FW_OK;
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s%s, so the sampler cannot be loaded into it; such a program can sample "
                    "itself through <framewright/profile.h>",
                    path, obstacle);
    }
    return FAIL(error, FW_ERROR_SYSTEM, "%s: too many levels of #! interpreters", script);
}

static bool search_path(const char *name, char path[PATH_MAX])
{
    const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
    for (;;) {
        int size = (int)strcspn(folders, ":");
        struct stat status;
        snprintf(path, PATH_MAX, "%.*s/%s", size ?: 1, size ? folders : ".", name);
        if (check_executable(path, &status, NULL) == FW_OK)
            return true;
        if (folders[size] == 0)
            return false;
        folders += size + 1;
    }
}

fw_status preflight_command(const char *name, char path[PATH_MAX], fw_error *error)
{
    if (strchr(name, '/'))
        snprintf(path, PATH_MAX, "%s", name);
    else if (!search_path(name, path))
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
