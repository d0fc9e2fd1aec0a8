/* The log, and the start of a generated program. */
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "actions.h"

_Thread_local struct landing *landing;
const char *own_path;

/* Handlers call it too. They interrupt only the calls that send or unblock their signal. */
void say(const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    size_t size = (size_t)length < sizeof line - 2 ? (size_t)length : sizeof line - 2;
    line[size++] = '\n';
    if (write(STDOUT_FILENO, line, size) != (ssize_t)size)
        _exit(99);
}

void begin_step(struct landing *here, const char *text)
{
    landing = here;
    nested_signals_left = 2;
    say("> %s", text);
}

static uint64_t cpu_microseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

void burn(unsigned microseconds)
{
    enum { TERMS = 20000 };
    static volatile double step = 0.5;
    errno = EDOM;
    for (uint64_t end = cpu_microseconds() + microseconds; cpu_microseconds() < end;) {
        double sum = 0;
        for (int i = 0; i < TERMS; i++)
            sum += step;
        if (sum != TERMS * step)
            say("a sum came out as %f", sum);
    }
    int after = *(volatile int *)&errno; /* NOLINT(*.Errno): the calls above leave it alone */
    if (after != EDOM)
        say("errno became %d", after);
}

void nap(unsigned microseconds)
{
    int slept = usleep(microseconds);
    say("usleep %d, poll %d", slept, poll(NULL, 0, 1));
}

void show_everything(void)
{
    show_mask();
    show_actions();
    show_alternate_stack();
    show_descriptors();
    show_environment();
}

int main(int count, char **arguments)
{
    own_path = arguments[0];
    int first_errno = errno;
    /* Whatever anyone writes to the program's standard error is then in the log. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    say("started with errno %d", first_errno);
    show_everything();
    int index = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 0;
    blocks[index]();
    return index % 7;
}
