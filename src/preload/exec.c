/* Follows the program into the programs that it starts, where the supervisors allow that. libc's
 * functions for this call each other directly, so each needs a stand-in. The caller's stack may be
 * tiny, and a child of vfork must not allocate, so the work is done in pages of its own. */
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path_search.h"
#include "base/text.h"
#include "capture/handover.h"
#include "preload/agent.h"
#include "preload/faults.h"
#include "preload/masks.h"
#include "preload/signals.h"
#include "sample/signal.h"

enum { MAX_ARGUMENT_SIZE = 128 << 10 }; /* the kernel's */

struct scratch {
    size_t size;
    char found[PATH_MAX], path[PATH_MAX];
    char replies[SUPERVISOR_COUNT][MAX_REPLY_TEXT];
    char channels[SUPERVISOR_COUNT * MAX_REPLY_TEXT];
    void *rest[]; /* a command, and then the environment */
};

/* One start of a program. The caller fills the first part. */
struct start {
    const char *file;
    int folder;       /* that a relative `file` is in, unless it is AT_FDCWD */
    bool is_searched; /* in PATH */
    bool replaces_us; /* it is an exec, and no spawn */
    const posix_spawn_file_actions_t *actions; /* or NULL */
    const char *command;                       /* for the shell, or NULL */
    char *const *environment;
    struct scratch *scratch;
    const struct channel *tracer;
    uint64_t mask;
};

/* After a child of vfork has executed, its pages remain in the parent. */
static SIGNAL_SAFE_TLS struct {
    struct scratch *scratch;
    uint32_t pid;
} last_exec;

static struct scratch *make_scratch(const struct start *start)
{
    if (last_exec.scratch && last_exec.pid != kernel_pid())
        kernel_unmap(last_exec.scratch, last_exec.scratch->size);
    struct handover largest = {agent.path, "", ""};
    size_t size = 2 * sizeof(struct scratch) + handover_size(start->environment, &largest) +
                  (start->command ? MAX_ARGUMENT_SIZE : 0);
    struct scratch *scratch = kernel_allocate(size);
    if (scratch)
        scratch->size = size;
    last_exec.scratch = start->replaces_us ? scratch : NULL;
    last_exec.pid = kernel_pid();
    return scratch;
}

/* glibc's, which has been the same since it has had chdir. */
struct spawn_action {
    enum { SPAWN_CHDIR = 3, SPAWN_FCHDIR } kind;
    union {
        const char *path;
        int fd;
        struct {
            int fd;
            const char *path;
            int flags, mode;
        } largest;
    };
};

static void enter_path(struct writer *out, const char *path)
{
    if (path[0] == '/')
        writer_clear(out);
    write_text(out, out->size > 0 && path[0] ? "/" : "");
    write_text(out, path);
}

static void enter_descriptor(struct writer *out, int fd)
{
    enter_path(out, "/proc/self/fd/");
    write_decimal(out, (unsigned)fd);
}

/* The path is absolute where that can be, since a supervisor may be unable to see our folder. */
static bool find_file(const struct start *start, struct file_status *status)
{
    struct scratch *scratch = start->scratch;
    bool is_searched = start->is_searched && !strchr(start->file, '/');
    if (is_searched && !path_search(start->file, scratch->found))
        return false;
    const char *file = is_searched ? scratch->found : start->file;
    struct writer out = writer_of(scratch->path, sizeof scratch->path);
    if (start->folder != AT_FDCWD)
        enter_descriptor(&out, start->folder);
    else if (file[0] != '/' && KERNEL(SYS_getcwd, out.data, out.capacity) > 0 && out.data[0] == '/')
        out.size = strlen(scratch->path);
    for (int i = 0; start->actions && i < start->actions->__used; i++) {
        const struct spawn_action *action =
            (const struct spawn_action *)start->actions->__actions + i;
        if (action->kind == SPAWN_CHDIR)
            enter_path(&out, action->path);
        else if (action->kind == SPAWN_FCHDIR)
            enter_descriptor(&out, action->fd);
    }
    enter_path(&out, text_starts_with(file, "./") ? file + 2 + strspn(file + 2, "/") : file);
    write_u8(&out, 0);
    return !out.failed && kernel_file_status(scratch->path, status);
}

/* `access` judges with the rights that the new program will have. */
static uint64_t flags_for(const struct start *start, const struct channel *channel)
{
    bool mixes_ids = getuid() != geteuid() || getgid() != getegid();
    return (access(agent.path, R_OK) == 0 ? EXEC_READS_AGENT : 0) |
           (access(channel->memory->settings.first_path, W_OK) == 0 ? EXEC_OPENS_CHANNEL : 0) |
           (atomic_load(&agent.is_in_landlock) ? EXEC_IN_LANDLOCK : 0) |
           (start->command ? EXEC_OF_SHELL : 0) | (mixes_ids ? EXEC_MIXES_IDS : 0);
}

/* False if no supervisor wants the agent in the new program. */
static bool ask_supervisors(struct start *start, uint64_t inode, struct handover *handover)
{
    struct scratch *scratch = start->scratch;
    struct writer channels = writer_of(scratch->channels, sizeof scratch->channels - 1);
    *handover = (struct handover){agent.path, "", scratch->channels};
    for (enum supervisor each = 0; each < SUPERVISOR_COUNT; each++) {
        const struct channel *channel = agent_channel(each);
        struct answer answer = {.text = scratch->replies[each]};
        if (!channel || channel->is_of_guest ||
            !channel_ask(channel,
                         (struct request_record){REQUEST_EXEC, inode, flags_for(start, channel),
                                                 .text = bytes_of_string(scratch->path)},
                         &answer))
            continue;
        if (answer.result == EXEC_TRACED)
            start->tracer = channel;
        if (answer.result != EXEC_ENTERED)
            continue;
        write_text(&channels, channels.size > 0 ? ":" : "");
        write_text(&channels, answer.text);
        handover->sanitizer = answer.text + strlen(answer.text) + 1;
    }
    return channels.size > 0;
}

/* `system` and `popen` take the environment as it is, so their shell starts a second one. */
static void add_agent(struct start *start, const struct handover *handover)
{
    char *rest = (char *)start->scratch->rest;
    if (!start->command) {
        start->environment = handover_add(start->environment, handover, rest);
        return;
    }
    struct writer out = writer_of(rest, MAX_ARGUMENT_SIZE);
    handover_write_command(start->environment, handover, rest + MAX_ARGUMENT_SIZE, start->command,
                           &out);
    start->command = out.failed ? start->command : rest;
}

static NOINLINE void begin(struct start *start)
{
    int saved = errno;
    struct file_status file;
    struct handover handover;
    if (start->replaces_us)
        faults_report_exit();
    if ((agent_channel(RECORDER) || agent_channel(CATCHER)) && start->file &&
        handover_is_welcome(start->environment) && (start->scratch = make_scratch(start)) &&
        find_file(start, &file) && ask_supervisors(start, file.inode, &handover))
        add_agent(start, &handover);
    if (start->replaces_us && agent.channels[RECORDER].memory && !atomic_load(&agent.has_withdrawn))
        sample_signal_before_exec();
    signals_expose_ignored(true);
    start->mask = masks_expose();
    errno = saved;
}

static NOINLINE void end(const struct start *start)
{
    masks_restore(start->mask);
    signals_expose_ignored(false);
    if (start->replaces_us && agent.channels[RECORDER].memory && !atomic_load(&agent.has_withdrawn))
        sample_signal_after_exec();
    if (start->tracer)
        channel_ask(start->tracer, (struct request_record){.kind = REQUEST_UNTRACE},
                    &(struct answer){0});
    if (start->scratch == last_exec.scratch)
        last_exec.scratch = NULL;
    if (start->scratch)
        kernel_unmap(start->scratch, start->scratch->size);
}

/* Makes the call with `start.environment`, and once more if our variables have made that too large.
 */
#define RETURN_FROM_START(call, given, ...)                                                        \
    struct start start = {.environment = (given), __VA_ARGS__};                                    \
    begin(&start);                                                                                 \
    int result = (call);                                                                           \
    if ((result < 0 ? errno : result) == E2BIG && start.environment != (given)) {                  \
        start.environment = (given);                                                               \
        result = (call);                                                                           \
    }                                                                                              \
    end(&start);                                                                                   \
    return result

INTERPOSER int execve(const char *path, char *const argv[], char *const envp[])
{
    RETURN_FROM_START(NEXT(execve)(path, argv, start.environment), envp, .file = path,
                      .folder = AT_FDCWD, .replaces_us = true);
}

INTERPOSER int execvpe(const char *file, char *const argv[], char *const envp[])
{
    RETURN_FROM_START(NEXT(execvpe)(file, argv, start.environment), envp, .file = file,
                      .folder = AT_FDCWD, .is_searched = true, .replaces_us = true);
}

INTERPOSER int fexecve(int fd, char *const argv[], char *const envp[])
{
    RETURN_FROM_START(NEXT(fexecve)(fd, argv, start.environment), envp, .file = "", .folder = fd,
                      .replaces_us = true);
}

INTERPOSER int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    RETURN_FROM_START(NEXT(execveat)(fd, path, argv, start.environment, flags), envp, .file = path,
                      .folder = fd, .replaces_us = true);
}

INTERPOSER int posix_spawn(pid_t *restrict pid, const char *restrict path,
                           const posix_spawn_file_actions_t *restrict file_actions,
                           const posix_spawnattr_t *restrict attrp, char *const argv[restrict],
                           char *const envp[restrict])
{
    RETURN_FROM_START(NEXT(posix_spawn)(pid, path, file_actions, attrp, argv, start.environment),
                      envp, .file = path, .folder = AT_FDCWD, .actions = file_actions);
}

INTERPOSER int posix_spawnp(pid_t *pid, const char *file,
                            const posix_spawn_file_actions_t *file_actions,
                            const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    RETURN_FROM_START(NEXT(posix_spawnp)(pid, file, file_actions, attrp, argv, start.environment),
                      envp, .file = file, .folder = AT_FDCWD, .actions = file_actions,
                      .is_searched = true);
}

static struct start start_of_shell(const char *command)
{
    return (struct start){.file = command ? "/bin/sh" : NULL,
                          .folder = AT_FDCWD,
                          .command = command,
                          .environment = environ};
}

INTERPOSER int system(const char *command)
{
    struct start start = start_of_shell(command);
    begin(&start);
    int result = NEXT(system)(start.command);
    end(&start);
    return result;
}

INTERPOSER FILE *popen(const char *command, const char *modes)
{
    struct start start = start_of_shell(command);
    begin(&start);
    FILE *stream = NEXT(popen)(start.command, modes);
    end(&start);
    return stream;
}

INTERPOSER int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

INTERPOSER int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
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
