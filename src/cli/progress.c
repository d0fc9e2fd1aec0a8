#include "cli/progress.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/kernel.h"
#include "base/text.h"

#define CLEAR_LINE "\r\033[K"

enum { BAR_WIDTH = 30, NAME_WIDTH = 24, MODULE_WIDTH = 40, MEGABYTE = 1000000 };

static uint64_t last_time;
static atomic_bool is_shown;

void progress_show(const char *name, uint64_t done, uint64_t size)
{
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    if (now - last_time < NS_PER_SECOND / 10)
        return;
    last_time = now;
    char short_name[NAME_WIDTH + 1];
    snprintf(short_name, sizeof short_name, "%s", path_base_name(name));
    flockfile(stderr);
    fputs(CLEAR_LINE, stderr);
    text_print(stderr, short_name);
    if (size > 0) {
        fputs(" [", stderr);
        for (uint64_t i = 0; i < BAR_WIDTH; i++)
            fputc(i * size < done * BAR_WIDTH ? '#' : ' ', stderr);
        fprintf(stderr, "] %" PRIu64 "%%", 100 * MIN(done, size) / size);
    }
    fprintf(stderr, " %" PRIu64 " MB", done / MEGABYTE);
    fflush(stderr);
    is_shown = true;
    funlockfile(stderr);
}

void progress_show_module(const char *module, size_t done, size_t count)
{
    fprintf(stderr, CLEAR_LINE "Reading symbols (%zu of %zu): %.*s", done + 1, count,
            (int)text_fitting_length(module, MODULE_WIDTH), module);
    fflush(stderr);
    is_shown = true;
}

void progress_clear(void)
{
    if (atomic_exchange(&is_shown, false)) {
        fputs(CLEAR_LINE, stderr);
        fflush(stderr);
    }
}
