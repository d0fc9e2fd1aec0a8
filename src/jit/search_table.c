#include "jit/search_table.h"

#include <sys/mman.h>
#include <unistd.h>

#include "tables/write.h"

/* Just below the code lie an FDE that covers nothing and, at this distance, its CIE. */
enum { EMPTY_CIE_DISTANCE = 64, EMPTY_CIE_SIZE = 20 };

/* An .eh_frame_hdr. */
struct search_table {
    uint8_t version;
    uint8_t encodings[3];
    uint64_t eh_frame __attribute__((packed));
    _Atomic uint32_t count;
    _Atomic uint64_t entries[]; /* a start, and above it an FDE, each from the first byte */
};

_Static_assert(sizeof(struct search_table) == 16, "the entries follow the count");

struct entries {
    uint32_t first, end;
};

size_t search_table_size(size_t capacity)
{
    return sizeof(struct search_table) + capacity / CODE_GRANULE * sizeof(uint64_t) +
           EMPTY_CIE_DISTANCE;
}

static void set_entry(struct search_table *table, uint32_t index, uint64_t start, uint64_t fde)
{
    uint64_t entry = (uint32_t)(start - (uintptr_t)table) | (fde - (uintptr_t)table) << 32;
    atomic_store_explicit(&table->entries[index], entry, memory_order_release);
}

static uint64_t empty_fde(uint64_t code_start)
{
    return code_start - EMPTY_CIE_DISTANCE + EMPTY_CIE_SIZE;
}

static void free_entry(struct search_table *table, uint32_t index, uint64_t code_start)
{
    set_entry(table, index, code_start + (uint64_t)index * CODE_GRANULE, empty_fde(code_start));
}

void search_table_init(struct search_table *table, uint64_t code_start)
{
    const uint8_t encodings[] = {DW_EH_PE_udata8, DW_EH_PE_udata4,
                                 DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct writer out = writer_of(pointer_at(code_start - EMPTY_CIE_DISTANCE), EMPTY_CIE_DISTANCE);
    cfi_write_entry(&(struct cfi_writer){.out = &out},
                    &(struct cfi_entry){.start = code_start, .data_alignment = 1});
    table->version = 1;
    memcpy(table->encodings, encodings, sizeof encodings);
    /* An unwinder that finds no function goes on to read all of .eh_frame: a terminator. */
    table->eh_frame = (uintptr_t)out.data + out.size;
    free_entry(table, 0, code_start);
    atomic_store(&table->count, 1);
}

void search_table_empty(struct search_table *table)
{
    size_t page_size = (size_t)getpagesize();
    size_t used = sizeof *table + atomic_exchange(&table->count, 1) * sizeof table->entries[0];
    if (used > 2 * page_size)
        madvise((uint8_t *)table + page_size, used / page_size * page_size - page_size,
                MADV_DONTNEED);
}

static struct search_table *table_of(const fw_jit *jit)
{
    return space_part(jit->space, jit->layout.search_table);
}

static uint32_t granule_of(const fw_jit *jit, uint64_t address)
{
    return (uint32_t)((address - jit->space->code_start) / CODE_GRANULE);
}

static bool is_free(const fw_jit *jit, uint32_t index)
{
    const struct search_table *table = table_of(jit);
    return index >= atomic_load_explicit(&table->count, memory_order_relaxed) ||
           (uintptr_t)table +
                   (atomic_load_explicit(&table->entries[index], memory_order_relaxed) >> 32) ==
               empty_fde(jit->space->code_start);
}

/* Those that the run can have; none if it lies elsewhere. */
static struct entries entries_for(const fw_jit *jit, struct run run)
{
    if (!jit->space->has_library || !jit_owns(jit, run.start))
        return (struct entries){0};
    uint32_t first = granule_of(jit, run.start);
    uint32_t last = granule_of(jit, run.end - 1);
    bool lacks_last = last > first && !is_free(jit, last);
    return (struct entries){first + !is_free(jit, first), last + !lacks_last};
}

bool search_table_has_room(const fw_jit *jit, struct run run, uint64_t taken_end)
{
    struct entries entries = entries_for(jit, run);
    bool shares_first = (taken_end - 1) / CODE_GRANULE == run.start / CODE_GRANULE;
    return entries.end - entries.first >= run.count + shares_first;
}

bool search_table_add(const fw_jit *jit, struct run run)
{
    struct search_table *table = table_of(jit);
    struct entries entries = entries_for(jit, run);
    uint64_t empty = empty_fde(jit->space->code_start);
    if (entries.end - entries.first < run.count)
        return false;
    uint32_t count = atomic_load_explicit(&table->count, memory_order_relaxed);
    for (uint32_t i = count; i < entries.first; i++)
        free_entry(table, i, jit->space->code_start);
    for (uint32_t i = entries.first; i < entries.end; i++) {
        const struct generated_function *function =
            &run.functions[MIN(i - entries.first, run.count - 1)];
        if (i - entries.first >= run.count && i == granule_of(jit, run.end))
            set_entry(table, i, run.end, empty);
        else
            set_entry(table, i, function->start,
                      function->fde ? (uintptr_t)function_fde(function) : empty);
    }
    if (entries.end > count)
        atomic_store_explicit(&table->count, entries.end, memory_order_release);
    return true;
}

void search_table_remove(const fw_jit *jit, struct run run)
{
    struct search_table *table = table_of(jit);
    uint64_t code_start = jit->space->code_start;
    for (uint32_t i = granule_of(jit, run.end - 1) + 1; i-- > granule_of(jit, run.start);) {
        uint64_t start = (uintptr_t)table +
                         (uint32_t)atomic_load_explicit(&table->entries[i], memory_order_relaxed);
        /* The end of another function may lie before the run in its first granule. */
        if (start >= run.start && start < run.end)
            set_entry(table, i, MAX(run.start, code_start + (uint64_t)i * CODE_GRANULE),
                      empty_fde(code_start));
    }
}
