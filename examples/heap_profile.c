/* A heap profiler. At exit it writes folded stacks, weighed by the bytes that each allocated:
 *
 *     HEAP_PROFILE=heap.folded LD_PRELOAD=./libheap_profile.so PROGRAM
 *
 * fw_backtrace needs no set-up and allocates nothing, so malloc calls it without a guard. */
#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <framewright/symbols.h>
#include <framewright/unwind.h>

enum { MAX_DEPTH = 64, MAX_SITES = 1 << 16, MAX_PROBES = 64, MAX_MODULES = 256 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static struct site {
    _Atomic uint64_t hash; /* of its stack; 0 while it is free */
    atomic_size_t bytes;
    atomic_int depth; /* set once `pcs` is */
    void *pcs[MAX_DEPTH];
} sites[MAX_SITES];

static atomic_size_t bytes_without_site;
static __thread bool is_reporting __attribute__((tls_model("initial-exec")));

static inline __attribute__((always_inline)) void count(size_t bytes)
{
    void *pcs[MAX_DEPTH];
    int depth = is_reporting ? 0 : fw_backtrace(pcs, MAX_DEPTH);
    uint64_t hash = 1;
    for (int i = 0; i < depth; i++)
        hash = ((hash ^ hash >> 29) + (uintptr_t)pcs[i]) * 0x9e3779b97f4a7c15 | 1;
    for (uint64_t i = 0; depth > 0 && i < MAX_PROBES; i++) {
        struct site *site = &sites[((hash >> 32) + i) % MAX_SITES];
        uint64_t owner = 0;
        if (atomic_compare_exchange_strong(&site->hash, &owner, hash)) {
            memcpy(site->pcs, pcs, (size_t)depth * sizeof *pcs);
            site->depth = depth;
        } else if (owner != hash) {
            continue;
        }
        site->bytes += bytes;
        return;
    }
    bytes_without_site += is_reporting ? 0 : bytes;
}

void *malloc(size_t size)
{
    count(size);
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    count(nmemb * size);
    return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    count(size);
    return __libc_realloc(ptr, size);
}

/* NULL if the module's file cannot be read. */
static fw_symbols *symbols_of(const struct link_map *module)
{
    static struct {
        const struct link_map *module;
        fw_symbols *symbols;
    } opened[MAX_MODULES];
    for (size_t i = 0; i < MAX_MODULES; i++) {
        if (!opened[i].module) {
            fw_symbols_options options = {.size = sizeof options, .flags = FW_SYMBOLS_PLAIN_NAMES};
            const char *path = *module->l_name ? module->l_name : "/proc/self/exe";
            opened[i].module = module;
            fw_symbols_create(path, &options, &opened[i].symbols, NULL);
        }
        if (opened[i].module == module)
            return opened[i].symbols;
    }
    return NULL;
}

static const char *function_at(const void *return_address)
{
    const char *call = (const char *)return_address - 1;
    Dl_info unused;
    struct link_map *module;
    const fw_source_frame *frame;
    if (!dladdr1(call, &unused, (void **)&module, RTLD_DL_LINKMAP) || !symbols_of(module) ||
        fw_symbols_lookup(symbols_of(module), (uintptr_t)call - module->l_addr, &frame, NULL))
        return "??";
    while (frame->inlined_into)
        frame = frame->inlined_into;
    return frame->function ?: "??";
}

__attribute__((destructor)) static void report(void)
{
    is_reporting = true;
    const char *path = getenv("HEAP_PROFILE") ?: "heap.folded";
    FILE *out = fopen(path, "w");
    for (const struct site *site = sites; out && site < sites + MAX_SITES; site++) {
        for (int i = site->depth - 1; i >= 0; i--)
            fprintf(out, "%s%s", function_at(site->pcs[i]), i > 0 ? ";" : " ");
        if (site->depth > 0)
            fprintf(out, "%zu\n", (size_t)site->bytes);
    }
    if (out && bytes_without_site > 0)
        fprintf(out, "[too many stacks] %zu\n", (size_t)bytes_without_site);
    if (!out || fclose(out) != 0)
        perror(path);
}
