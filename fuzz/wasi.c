/* The input as a guest's memory, whose start lists calls of WASI: a byte for the function, and one
 * for each argument. They get a new folder in FUZZ_FOLDER, and must leave nothing beside it. */
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "fuzz.h"
#include "wasm/wasi/call.h"
#include "wasm/wasi/wasi.h"

enum { MAX_CALLS = 24, MAX_FILE_SIZE = 1 << 20 };

#define NAME(name, ...) #name,
static const char *const names[] = {WASI_FUNCTIONS(NAME)};

/* Nothing waits. */
int __wrap_ppoll(struct pollfd *files, nfds_t count, const struct timespec *span,
                 const sigset_t *mask);
int __wrap_ppoll(struct pollfd *files, nfds_t count, const struct timespec *span,
                 const sigset_t *mask)
{
    (void)span, (void)mask;
    return poll(files, count, 0);
}

/* Small, or near the end of memory, or any. */
static uint64_t read_argument(struct reader *calls, char type)
{
    enum { NEAR_END = 0xc0, WHOLE = 0xff };
    uint8_t first = read_u8(calls);
    uint64_t value = first < NEAR_END ? first
                     : first < WHOLE  ? calls->offset + reader_left(calls) - (first - NEAR_END)
                                      : read_u64(calls);
    return type == 'I' ? value : (uint32_t)value;
}

static void make_call(fw_wasm_instance *instance, struct reader *calls)
{
    const char *name = names[read_u8(calls) % COUNT_OF(names)];
    char signature[16];
    fw_wasm_value values[sizeof signature] = {0};
    const struct wasm_host *host =
        wasi_provide(&(struct wasm_link){bytes_of_string("wasi_snapshot_preview1"),
                                         .name = bytes_of_string(name)},
                     signature);
    for (size_t i = 0; signature[i] != ':'; i++)
        values[i].bits = read_argument(calls, signature[i]);
    if (strcmp(name, "proc_exit") != 0 && host->call(host->context, instance, values, NULL))
        abort();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void make_calls(const char *folder, struct bytes input)
{
    const char *const words[] = {"A=b", "", NULL};
    struct wasm_memory memory = {malloc(input.size), .size = input.size};
    static fw_wasm engine;
    fw_wasm_instance instance = {.engine = &engine, .memory = &memory};
    fw_wasi_options options = {sizeof options, words, words, (const char *[]){folder, NULL}};
    if (!memory.base || wasi_create(&options, &instance.wasi, NULL) != FW_OK)
        abort();
    memcpy(memory.base, input.data, input.size);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        instance.wasi->files.items[fd].fd = -1;
    struct reader calls = reader_of(input);
    for (int i = 0; i < MAX_CALLS && reader_left(&calls) > 0; i++)
        make_call(&instance, &calls);
    wasi_destroy(instance.wasi);
    free(memory.base);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char outer[256];
    char inner[sizeof outer + 8];
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAX_FILE_SIZE, MAX_FILE_SIZE});
    snprintf(outer, sizeof outer, "%s/XXXXXX", setting("FUZZ_FOLDER"));
    if (!mkdtemp(outer))
        abort();
    snprintf(inner, sizeof inner, "%s/inner", outer);
    if (size > 0 && mkdir(inner, 0700) == 0)
        make_calls(inner, (struct bytes){data, size});
    nftw(inner, remove_entry, MAX_CALLS, FTW_DEPTH | FTW_PHYS);
    if (rmdir(outer) != 0)
        abort();
    return 0;
}
