/* Spends time in the main thread, in another, and in a forked child. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

SPINNER(in_main, 400)
SPINNER(in_thread, 400)
SPINNER(in_child, 400)

int main(void)
{
    pthread_t thread;
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(in_child(NULL) != NULL);
    in_main(NULL);
    return waitpid(child, &status, 0) != child || status != 0 ||
           pthread_create(&thread, NULL, in_thread, NULL) != 0 || pthread_join(thread, NULL) != 0;
}
