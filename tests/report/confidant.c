/* Is given a secret, and puts it where a profile or a report might pick it up:
 * confidant [retitle] spin|serve|crash|smash|leap SECRET */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

static void spin(clock_t milliseconds)
{
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
        for (volatile int i = 0; i < 100000; i++) {
        }
    }
}

/* As setproctitle does it: the words become one, and the thread's name is the start of that. */
static void retitle(int count, char **words)
{
    for (int i = 1; i < count; i++)
        words[i][-1] = ' ';
    char name[16];
    snprintf(name, sizeof name, "db %s", words[count - 1]);
    prctl(PR_SET_NAME, name);
}

/* The secret is at the top of the stack, and its first word is in a register. */
__attribute__((noinline)) static void crash_holding(const char *secret)
{
    char copy[32] = "";
    memcpy(copy, secret, strnlen(secret, sizeof copy));
    uintptr_t word;
    memcpy(&word, copy, sizeof word);
    __asm__ volatile("" : : "r"(copy) : "memory");
    volatile uintptr_t *volatile nowhere = NULL;
    *nowhere = word; /* NOLINT(*.NullDereference): on purpose */
}

/* Returns to the secret's first word, as after an overflow of a buffer. */
__attribute__((noinline)) static void smash(const char *secret)
{
    uintptr_t word;
    memcpy(&word, secret, sizeof word);
    ((volatile uintptr_t *)__builtin_frame_address(0))[1] = word;
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    char way[16];
    snprintf(way, sizeof way, "%s", words[count - 2]);
    const char *secret = words[count - 1];
    if (strcmp(words[1], "retitle") == 0)
        retitle(count, words);
    puts("ready");
    fflush(stdout);
    if (strcmp(way, "crash") == 0)
        crash_holding(secret);
    else if (strcmp(way, "smash") == 0)
        smash(secret);
    else if (strcmp(way, "leap") == 0)
        ((void (*)(void))(uintptr_t)secret)();
    else
        spin(strcmp(way, "serve") == 0 ? 60000 : 100);
    return 0;
}
