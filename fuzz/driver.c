/* Feeds a target with mutated copies of files. The same arguments give the same inputs. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"

enum { SECONDS_PER_INPUT = 20 };

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

static void mutate(uint8_t *data, size_t size)
{
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff, '\n', ' '};
    size_t at = below(size);
    size_t run = below(4) ? 1 : 1 + below(MIN(size - at, 8));
    switch (below(4)) {
    case 0:
        memset(data + at, edges[below(sizeof edges)], run);
        break;
    case 1:
        memmove(data + at, data + below(size - run + 1), run);
        break;
    case 2:
        data[at] = (uint8_t)(data[at] + below(9) - 4);
        break;
    default:
        data[at] = (uint8_t)random();
    }
}

/* The copy has the exact size, so that a sanitizer sees a read past its end. */
static void try_mutant(struct bytes seed)
{
    size_t size = below(16) ? seed.size : 1 + below(seed.size);
    uint8_t *data = malloc(size);
    if (!data)
        err(1, NULL);
    memcpy(data, seed.data, size);
    for (size_t changes = (size_t)1 << below(6); changes > 0; changes--)
        mutate(data, size);
    alarm(SECONDS_PER_INPUT);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int count, char **arguments)
{
    if (count < 4)
        errx(2, "usage: %s RANDOM_SEED ROUNDS FILE...", arguments[0]);
    srandom((unsigned)strtoul(arguments[1], NULL, 10));
    for (int i = 3; i < count; i++) {
        struct bytes seed;
        fw_error error = {.message = "a file is empty"};
        if (file_map(arguments[i], &seed, &error) != FW_OK || seed.size == 0)
            errx(1, "%s", error.message);
        for (long round = strtol(arguments[2], NULL, 10); round > 0; round--)
            try_mutant(seed);
        file_unmap(seed);
    }
    return 0;
}
