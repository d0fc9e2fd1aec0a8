/* The ways in which control moves other than by call and return. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf landing;

static void inner_handler(int number)
{
    (void)number;
}

static void outer_handler(int number)
{
    (void)number;
    raise(SIGUSR2);
}

static void *thread_main(void *argument)
{
    raise(SIGUSR1);
    return argument;
}

static void wait_for(pid_t child)
{
    if (child < 0 || waitpid(child, NULL, 0) != child)
        abort();
}

int main(void)
{
    signal(SIGUSR1, outer_handler);
    signal(SIGUSR2, inner_handler);
    raise(SIGUSR1);
    pthread_t thread;
    if (pthread_create(&thread, NULL, thread_main, NULL) != 0 || pthread_join(thread, NULL) != 0)
        abort();
    if (setjmp(landing) == 0)
        longjmp(landing, 1);

    pid_t child = vfork(); /* NOLINT: vfork is the subject */
    if (child == 0)
        _exit(0);
    wait_for(child);
    if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, NULL) != 0)
        abort();
    wait_for(child);
    return 0;
}
