/* `framewright check` on the input. */
#include "check/check.h"

#include "fuzz.h"

static void on_fault(void *characters, const char *message)
{
    *(size_t *)characters += strlen(message);
}

static void on_gap(void *characters, const char *name, const struct check_gap *gap)
{
    *(size_t *)characters += strlen(name) + strlen(gap->section) + strlen(gap->symbol ?: "");
}

static void on_skipped(void *characters, const char *name, const char *reason)
{
    *(size_t *)characters += strlen(name) + strlen(reason);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t characters = 0;
    struct check_listener listener = {on_fault, on_gap, on_skipped, &characters};
    check_contents("input", false, (struct bytes){data, size}, &listener, &(struct check_totals){0},
                   NULL);
    return 0;
}
