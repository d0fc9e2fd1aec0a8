/* The input as `perf script` text, as an unsymbolized profile and as a line of `perf buildid-list`,
 * for the program in FUZZ_BINARY. */
#include "base/hash.h"
#include "profgen.h"
#include "profgen/input/events.h"

static void read_as_build_id(const uint8_t *data, size_t size)
{
    static struct profgen_options options;
    static struct binary binary;
    if (!options.binary) {
        options = profgen_default_options();
        options.warn = ignore_warning;
        options.threads = 1;
        options.binary = setting("FUZZ_BINARY");
        if (binary_open(&binary, &options, NULL) != FW_OK)
            abort();
    }
    char *line = strndup((const char *)data, size);
    struct events events;
    events_init(&events, &binary);
    if (line)
        events_read_build_id(&events, line);
    events_deinit(&events);
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t variety = hash_bytes(0, (struct bytes){data, size});
    const char *path = as_file(data, size);
    convert(setting("FUZZ_BINARY"), NULL, (struct input){INPUT_PERF_SCRIPT, path}, variety);
    convert(setting("FUZZ_BINARY"), NULL, (struct input){INPUT_UNSYMBOLIZED, path}, variety);
    read_as_build_id(data, size);
    return 0;
}
