/* Descriptors, locks and the environment. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "actions.h"

enum { SEARCHED_DESCRIPTORS = 1100 };

void open_file(int flags)
{
    say("opened descriptor %d", open("/dev/null", O_RDWR | flags));
}

void move_descriptor(int target)
{
    int opened = open("/dev/null", O_RDWR);
    if (opened < 0) {
        say("opening failed");
        return;
    }
    say("moved %d to %d", opened, dup2(opened, target));
    if (opened != target)
        close(opened);
}

void close_descriptors(int first, int last)
{
    int closed = 0;
    for (int fd = first; fd <= last; fd++)
        closed += close(fd) == 0;
    say("closed %d", closed);
}

/* Nothing else may take the lowest free number, not even for a moment. */
void reopen_often(unsigned times)
{
    int lowest = dup(STDOUT_FILENO);
    unsigned surprises = close(lowest) != 0;
    for (unsigned i = 0; i < times; i++) {
        int fd = dup(STDOUT_FILENO);
        surprises += fd != lowest;
        surprises += close(fd) != 0;
    }
    say("descriptor %d, with %u surprises", lowest, surprises);
}

void show_descriptors(void)
{
    for (int fd = 0; fd < SEARCHED_DESCRIPTORS; fd++) {
        int flags = fcntl(fd, F_GETFD);
        if (flags >= 0)
            say("descriptor %d has flags %d and %o", fd, flags, (unsigned)fcntl(fd, F_GETFL));
    }
}

/* The lock lasts, also across exec, until the process closes any descriptor of the file. */
void lock_own_file(void)
{
    int fd = open(own_path, O_RDONLY);
    say("locked %d with result %d", fd, fcntl(fd, F_SETLK, &(struct flock){.l_type = F_RDLCK}));
}

/* Only another process can see it. */
void show_lock(void)
{
    pid_t child = fork();
    if (child == 0) {
        struct flock lock = {.l_type = F_WRLCK};
        fcntl(open(own_path, O_RDONLY), F_GETLK, &lock);
        say("the file is %s", lock.l_type == F_UNLCK ? "free" : "locked");
        _exit(0);
    }
    await_child(child);
}

void set_variable(const char *name, const char *value)
{
    if (!name)
        clearenv();
    else if (!value)
        unsetenv(name);
    else
        setenv(name, value, true);
}

void show_environment(void)
{
    for (char **variable = environ; variable && *variable; variable++)
        say("variable %s", *variable);
}
