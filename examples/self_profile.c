/* A program that profiles one part of its own work:
 *
 *     ./self_profile > sort.fwp && framewright report sort.fwp
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <framewright/profile.h>

enum { COUNT = 300000, ROUNDS = 10 };

static bool write_to_file(void *file, const void *data, size_t size)
{
    return fwrite(data, 1, size, file) == size;
}

static int compare(const void *left, const void *right)
{
    long a = *(const long *)left;
    long b = *(const long *)right;
    return (a > b) - (a < b);
}

static void shuffle_and_sort(void)
{
    static long numbers[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        numbers[i] = random();
    qsort(numbers, COUNT, sizeof *numbers, compare);
}

int main(void)
{
    fw_profiler *profiler;
    fw_error error;
    fw_profiler_label_thread("the sorter");
    if (fw_profiler_create(NULL, &profiler, &error) != FW_OK ||
        fw_profiler_start(profiler, &error) != FW_OK)
        errx(1, "%s", error.message);

    /* Draining on the way keeps the buffer from filling. The drain after the stop ends the file. */
    for (int round = 1; round <= ROUNDS; round++) {
        shuffle_and_sort();
        if (round == ROUNDS)
            fw_profiler_stop(profiler);
        if (fw_profiler_drain(profiler, write_to_file, stdout, &error) != FW_OK)
            errx(1, "%s", error.message);
    }
    fw_profiler_destroy(profiler);
    return fflush(stdout) != 0;
}
