/* Children, and new images. Each runs a block of this same program. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actions.h"

struct command {
    char index[16];
    char *words[3];
    char line[PATH_MAX + 32]; /* for the shell */
};

static void command_init(struct command *command, int index)
{
    snprintf(command->index, sizeof command->index, "%d", index);
    snprintf(command->line, sizeof command->line, "exec '%s' %d", own_path, index);
    command->words[0] = (char *)own_path;
    command->words[1] = command->index;
    command->words[2] = NULL;
}

static void show_status(int status)
{
    if (WIFSIGNALED(status))
        say("the child died of signal %d", WTERMSIG(status));
    else
        say("the child exited with %d", WEXITSTATUS(status));
}

void await_child(int child)
{
    int status;
    if (waitpid(child, &status, 0) == child)
        show_status(status);
    else
        say("waitpid failed with errno %d", errno);
    if (waitpid(-1, &status, WNOHANG | __WALL) != -1)
        say("there is another child");
}

static pid_t fork_child(enum spawning spawning, int index)
{
    pid_t child = spawning == RAW_FORK_AND_EXEC ? _Fork() : fork();
    if (child != 0)
        return child;
    burn(500);
    if (spawning != FORK_ALONE)
        become(EXECV, index);
    show_everything();
    blocks[index]();
    _exit(index % 7);
}

static pid_t vfork_child(const struct command *command)
{
    /* NOLINTNEXTLINE(*.vfork, *.Vfork, bugprone-unsafe-functions, cert-msc*): it is under test */
    pid_t child = vfork();
    if (child == 0) {
        execv(own_path, command->words);
        _exit(97);
    }
    return child;
}

static pid_t spawn_child(const struct command *command, bool with_defaults)
{
    posix_spawnattr_t attributes;
    sigset_t all = set_of(ALL_SIGNALS);
    sigset_t mask = set_of(BIT(SIGBUS) | BIT(SIGUSR2));
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    pid_t child = -1;
    char *none[] = {NULL};
    posix_spawn(&child, own_path, NULL, with_defaults ? &attributes : NULL, command->words,
                environ ? environ : none);
    posix_spawnattr_destroy(&attributes);
    return child;
}

static void read_child(const struct command *command)
{
    FILE *output = popen(command->line, "r"); /* NOLINT(cert-env33-c): it is under test */
    char line[512];
    while (output && fscanf(output, "%511[^\n]\n", line) == 1)
        say("| %s", line);
    show_status(output ? pclose(output) : -1);
}

void in_child(enum spawning spawning, int index)
{
    struct command command;
    command_init(&command, index);
    if (spawning == SYSTEM)
        show_status(system(command.line)); /* NOLINT(cert-env33-c): it is under test */
    else if (spawning == POPEN)
        read_child(&command);
    else if (spawning == POSIX_SPAWN || spawning == POSIX_SPAWN_WITH_DEFAULTS)
        await_child(spawn_child(&command, spawning == POSIX_SPAWN_WITH_DEFAULTS));
    else if (spawning == VFORK_AND_EXEC)
        await_child(vfork_child(&command));
    else
        await_child(fork_child(spawning, index));
}

void become(enum executing executing, int index)
{
    struct command command;
    char *own_environment[] = {"ONLY=this", NULL};
    command_init(&command, index);
    if (executing == EXECV)
        execv(own_path, command.words);
    else if (executing == EXECVP)
        execvp(own_path, command.words);
    else if (executing == EXECLE_WITH_OWN_ENVIRONMENT)
        execle(own_path, own_path, command.index, NULL, own_environment);
    else
        fexecve(open(own_path, O_RDONLY | O_CLOEXEC), command.words,
                environ ? environ : own_environment);
    say("exec failed with errno %d", errno);
    _exit(96);
}

void fail_to_execute(void)
{
    char *words[] = {"absent", NULL};
    int result = execv("/nonexistent/absent", words);
    say("execv gave %d and errno %d", result, errno);
    result = execvp("no such program", words);
    say("execvp gave %d and errno %d", result, errno);
}
