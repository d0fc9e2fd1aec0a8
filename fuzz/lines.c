/* The readers of text: the input as a perf map, as a list of mappings, and as a question to
 * `symbolize`. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/proc.h"
#include "cli/query.h"
#include "fuzz.h"
#include "launch/perf_map.h"

static bool discard(void *context, const void *data, size_t size)
{
    (void)context, (void)data, (void)size;
    return true;
}

static void read_as_mappings(const char *path, size_t size)
{
    struct proc_file file;
    proc_open(&file, path);
    for (struct proc_mapping mapping; proc_next_mapping(&file, &mapping);) {
        if (mapping.access.size + proc_unmarked_path(mapping.path).size > size)
            abort();
    }
    proc_close(&file);
}

static void read_as_file(const uint8_t *data, size_t size)
{
    struct perf_map map = {.pid = (uint32_t)getpid()};
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "w");
    if (!file || fwrite(data, 1, size, file) + (size_t)fclose(file) != size ||
        !perf_map_look(&map, true, (struct sink){discard, NULL}) || map.offset != size)
        abort();
    read_as_mappings(path, size);
    unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_file(data, size);
    for (int has_module = 0; has_module < 2; has_module++) {
        struct query query;
        char *line = strndup((const char *)data, size);
        if (line)
            query_parse(line, has_module ? "module" : NULL, &query);
        free(line);
    }
    return 0;
}
