/* Works for a moment, and then errs, for a debugger or a sanitizer: faulty [leak|overrun|fault] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char *volatile block;

static void commit(const char *error)
{
    block = malloc(8);
    if (strcmp(error, "overrun") == 0)
        block[strlen(error) + 1] = 1;
    if (strcmp(error, "leak") != 0)
        free(block);
    block = NULL;
    if (strcmp(error, "fault") == 0)
        *block = 1; /* NOLINT(*.NullDereference): on purpose */
}

int main(int count, char **arguments)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;) {
        for (volatile int i = 0; i < 10000; i++) {
        }
    }
    commit(count > 1 ? arguments[1] : "none");
    puts("done");
    return 0;
}
