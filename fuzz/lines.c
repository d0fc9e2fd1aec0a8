/* The small readers: the input as a perf map, as files of /proc, as a command that is about to run,
 * as a seccomp filter, as a lane of the ring, and as a question to `symbolize`. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/proc.h"
#include "capture/ring.h"
#include "cli/query.h"
#include "fuzz.h"
#include "inspect/waiting_thread.h"
#include "launch/agent_calls.h"
#include "launch/executable.h"
#include "launch/perf_map.h"
#include "launch/seccomp_filter.h"

static bool discard(void *context, const void *data, size_t size)
{
    (void)context, (void)data, (void)size;
    return true;
}

static bool expect_records(void *context, const void *data, size_t size)
{
    (void)context;
    struct reader reader = reader_of((struct bytes){data, size});
    struct record record;
    struct fault fault;
    while (reader_left(&reader) > 0) {
        if (!record_read(&reader, &record, &fault))
            abort();
    }
    return true;
}

/* The lane wraps in the middle. Its head is right, or that of the first bytes. */
static void read_as_lane(const uint8_t *data, size_t size)
{
    enum { LANE_SIZE = 64 << 10 };
    static struct ring_state state;
    static uint8_t lanes[LANE_COUNT * LANE_SIZE];
    static struct ring ring = {.state = &state, .data = lanes, .lane_size = LANE_SIZE};
    static struct ring_reader reader = {.ring = &ring};
    uint32_t count = (uint32_t)MIN(size, LANE_SIZE);
    uint32_t tail = reader.tails[0] = -(count / 2);
    for (uint32_t i = 0; i < count; i++)
        lanes[(tail + i) % LANE_SIZE] = data[i];
    struct reader head = reader_of((struct bytes){data, size});
    state.lanes[0].head = size % 8 == 7 ? read_u32(&head) : tail + count;
    ring_drain(&reader, (struct sink){expect_records, NULL});
}

static void read_as_command(const char *path)
{
    struct executable executable;
    chmod(path, S_IRWXU);
    executable_examine((struct peer){0}, path, 0, &executable);
    if (executable.fd >= 0)
        close(executable.fd);
}

static void read_as_state(const char *path, struct bytes text)
{
    static struct process process = {.subject.arch = &arch_x86_64};
    char *line = strndup((const char *)text.data, text.size);
    int fd = open(path, O_RDONLY);
    if (!line || fd < 0)
        abort();
    proc_take_status_line(text, &(struct proc_status){0});
    proc_take_times(line, &(struct proc_times){0});
    thread_read_activity(&process, fd, &(struct waiting_thread){0});
    close(fd);
    free(line);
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
    read_as_state(path, (struct bytes){data, size});
    read_as_command(path);
    unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_file(data, size);
    read_as_lane(data, size);
    seccomp_filter_find_fatal((struct bytes){data, size}, calls_when_catching);
    for (int has_module = 0; has_module < 2; has_module++) {
        struct query query;
        char *line = strndup((const char *)data, size);
        if (line)
            query_parse(line, has_module ? "module" : NULL, &query);
        free(line);
    }
    return 0;
}
