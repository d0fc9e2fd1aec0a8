#include "wasm/ir/work.h"

#include <framewright/crash.h>
#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "base/text.h"
#include "wasm/ir/graph.h"

#define NODES_SIZE (IR_MAX_NODES * sizeof(struct ir_node))
#define MEMORY_SIZE ((size_t)2 << 30)

enum { KEPT_SIZE = 4 << 20, FIRST_SIZE = 16 };
#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
enum { GAP = 16 };
#else
enum { GAP = 0 };
#endif

#define TEXT(name, text, ...) text,
const char *const ir_pass_names[IR_PASS_COUNT] = {IR_PASSES(TEXT)};

bool ir_work_init(struct ir_work *work)
{
    uint8_t *mapping = mmap(NULL, NODES_SIZE + MEMORY_SIZE, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *work = (struct ir_work){0};
    if (mapping == MAP_FAILED)
        return false;
    *work = (struct ir_work){.nodes = (struct ir_node *)mapping, .memory = mapping + NODES_SIZE};
    return true;
}

void ir_work_reset(struct ir_work *work)
{
    ASAN_UNPOISON_MEMORY_REGION(work->memory, work->used);
    if (work->used > 4 * (size_t)KEPT_SIZE) {
        madvise((uint8_t *)work->nodes + KEPT_SIZE, NODES_SIZE - KEPT_SIZE, MADV_DONTNEED);
        madvise(work->memory + KEPT_SIZE, work->used - KEPT_SIZE, MADV_DONTNEED);
    }
    *work = (struct ir_work){.nodes = work->nodes, .memory = work->memory};
}

void ir_work_deinit(struct ir_work *work)
{
    if (!work->nodes)
        return;
    ir_work_reset(work);
    munmap(work->nodes, NODES_SIZE + MEMORY_SIZE);
}

void *ir_take(struct ir_work *work, size_t size)
{
    size_t needed = ROUND_UP(size, 8) + GAP;
    ir_spend(work, size / 8 + 1);
    if (needed > MEMORY_SIZE - work->used)
        fw_replay_fail("it needs more than 2 GB");
    uint8_t *memory = work->memory + work->used;
    work->used += needed;
    ASAN_POISON_MEMORY_REGION(memory + needed - GAP, GAP);
    return memory;
}

void *ir_allocate(struct ir_work *work, size_t size)
{
    return memset(ir_take(work, size), 0, size);
}

void *ir_grow(struct ir_work *work, const void *items, uint32_t *capacity, size_t item_size)
{
    size_t size = *capacity * item_size;
    *capacity = (uint32_t)MAX(2 * *capacity, FIRST_SIZE / item_size + (item_size > FIRST_SIZE));
    void *larger = ir_take(work, *capacity * item_size);
    return size ? memcpy(larger, items, size) : larger;
}

bool ir_watched_step(struct ir_work *work, enum ir_pass pass, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fw_phase part; /* the builder does the work of two passes besides its own */
    if (pass != work->pass)
        fw_phase_enter(&part, ir_pass_names[pass], NULL);
    bool is_allowed = fw_steps_take(work->steps, "%s", text);
    if (pass != work->pass)
        fw_phase_leave(&part);
    if (is_allowed && ir_is_traced(work, pass)) {
        fprintf(work->trace, "; %s: ", ir_pass_names[pass]);
        text_print(work->trace, text);
        fputc('\n', work->trace);
    }
    work->step_counts[pass] += is_allowed;
    return is_allowed;
}
