/* Follows the program into the children that it starts with an environment of their own, and stays
 * out of those that the agent cannot enter. libc's exec functions call each other directly, so each
 * needs a stand-in. */
#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/compiler.h"
#include "base/writer.h"
#include "object/startup.h"
#include "preload/agent.h"
#include "preload/environment.h"
#include "preload/signals.h"

/* A larger copy might not fit on the caller's stack. */
enum { MAX_EDIT_SIZE = 32 << 10 };

enum lookup { AS_PATH, BY_SEARCH };

static NOINLINE bool can_enter(const char *file, enum lookup lookup)
{
    char path[PATH_MAX];
    if (!file || strlen(file) >= sizeof path)
        return true; /* the call will fail */
    if (lookup == AS_PATH || strchr(file, '/'))
        memcpy(path, file, strlen(file) + 1);
    else if (!startup_search(file, path))
        return true;
    for (unsigned depth = 0; depth < MAX_INTERPRETERS && startup_follow_script(path);)
        depth++;
    const char *obstacle = startup_obstacle(path, NATIVE_ARCH->elf_machine);
    if (obstacle)
        agent_note(path, obstacle);
    return !obstacle;
}

/* 0 if the environment stays as it is. */
static size_t edit_size(const char *file, char *const *environment, bool with_agent)
{
    size_t size = agent_is_wanted() ? environment_edit_size(environment, with_agent) : 0;
    if (size > MAX_EDIT_SIZE && with_agent && file &&
        (!strchr(file, '/') || access(file, F_OK) == 0))
        agent_note(file, " runs unwatched: its own environment has over 4,000 variables");
    return size <= MAX_EDIT_SIZE ? size : 0;
}

/* A macro, because the copy lives in the caller's frame. */
#define CHILD_ENVIRONMENT(file, lookup, environment)                                               \
    __extension__({                                                                                \
        bool with_agent = agent_is_wanted() && can_enter(file, lookup);                            \
        size_t size = edit_size(file, environment, with_agent);                                    \
        size > 0 ? environment_edit(environment, with_agent, alloca(size)) : (environment);        \
    })

INTERPOSER int execve(const char *path, char *const argv[], char *const envp[])
{
    signals_before_exec();
    return signals_after_exec(NEXT(execve)(path, argv, CHILD_ENVIRONMENT(path, AS_PATH, envp)));
}

INTERPOSER int execvpe(const char *file, char *const argv[], char *const envp[])
{
    signals_before_exec();
    return signals_after_exec(NEXT(execvpe)(file, argv, CHILD_ENVIRONMENT(file, BY_SEARCH, envp)));
}

INTERPOSER int fexecve(int fd, char *const argv[], char *const envp[])
{
    char path[32];
    struct writer out = writer_of(path, sizeof path);
    write_text(&out, "/proc/self/fd/");
    write_decimal(&out, (unsigned)fd);
    write_u8(&out, 0);
    signals_before_exec();
    return signals_after_exec(NEXT(fexecve)(fd, argv, CHILD_ENVIRONMENT(path, AS_PATH, envp)));
}

INTERPOSER int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

INTERPOSER int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

INTERPOSER int posix_spawn(pid_t *restrict pid, const char *restrict path,
                           const posix_spawn_file_actions_t *restrict file_actions,
                           const posix_spawnattr_t *restrict attrp, char *const argv[restrict],
                           char *const envp[restrict])
{
    return NEXT(posix_spawn)(pid, path, file_actions, attrp, argv,
                             CHILD_ENVIRONMENT(path, AS_PATH, envp));
}

INTERPOSER int posix_spawnp(pid_t *pid, const char *file,
                            const posix_spawn_file_actions_t *file_actions,
                            const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return NEXT(posix_spawnp)(pid, file, file_actions, attrp, argv,
                              CHILD_ENVIRONMENT(file, BY_SEARCH, envp));
}

/* These two start their shell from within libc, with `environ` as it is. */
static NOINLINE void note_shell(const char *command)
{
    static atomic_flag is_noted = ATOMIC_FLAG_INIT;
    if (command && agent_is_wanted() && environment_edit_size(environ, true) > 0 &&
        !atomic_flag_test_and_set(&is_noted))
        agent_note(command,
                   " runs unwatched, as does all that system and popen start from a program whose "
                   "environment lacks the agent");
}

INTERPOSER int system(const char *command)
{
    note_shell(command);
    return NEXT(system)(command);
}

INTERPOSER FILE *popen(const char *command, const char *modes)
{
    note_shell(command);
    return NEXT(popen)(command, modes);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool ends_with_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **words = alloca((count + 1) * sizeof *words);
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return exec(path, words, ends_with_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_LIST_EXEC(name, exec, path, ends_with_environment)                                  \
    INTERPOSER int name(const char *(path), const char *arg, ...)                                  \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, arg);                                                                       \
        int result = exec_list(exec, path, arg, rest, ends_with_environment);                      \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_EXEC(execl, execve, path, false)
DEFINE_LIST_EXEC(execle, execve, path, true)
DEFINE_LIST_EXEC(execlp, execvpe, file, false)
