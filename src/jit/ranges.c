#include "jit/ranges.h"

#include <sys/mman.h>

#include "base/compiler.h"
#include "base/kernel.h"

enum {
    STEP_BITS = 3, /* each power of two has eight classes */
    DUMP_STEP = 1 << 20,
    TRIM_STEP = 256 << 10,
    KEPT_AT_START = 1 << 20, /* of a free run, where the next one will be taken */
};

static size_t marks_size(const struct ranges *ranges)
{
    return (ranges->count / 64 + 1) * sizeof *ranges->marks;
}

static void *allocate_undumped(size_t size)
{
    void *pages = kernel_allocate(size);
    if (pages)
        madvise(pages, size, MADV_DONTDUMP);
    return pages;
}

bool ranges_init(struct ranges *ranges, void *memory, size_t size, uint32_t granule_size,
                 bool is_writable)
{
    *ranges = (struct ranges){.memory = memory,
                              .granule_size = granule_size,
                              .tag_stride = is_writable ? granule_size : sizeof(struct range_tag),
                              .count = (uint32_t)(size / granule_size)};
    ranges->tags =
        is_writable ? memory : allocate_undumped((size_t)ranges->count * ranges->tag_stride);
    ranges->marks = allocate_undumped(marks_size(ranges));
    madvise(memory, size, MADV_DONTDUMP);
    return ranges->tags && ranges->marks;
}

void ranges_deinit(struct ranges *ranges)
{
    if (ranges->marks)
        kernel_unmap(ranges->marks, marks_size(ranges));
    if (ranges->tags && ranges->tags != ranges->memory)
        kernel_unmap(ranges->tags, (size_t)ranges->count * ranges->tag_stride);
    if (ranges->dumped > 0)
        madvise(ranges->memory, (size_t)ranges->dumped * ranges->granule_size, MADV_DONTNEED);
}

static uint64_t bit_of(uint32_t number)
{
    return (uint64_t)1 << (number % 64);
}

static struct range_marks *marks_of(const struct ranges *ranges, uint32_t granule)
{
    return &ranges->marks[granule / 64];
}

static bool is_free_edge(const struct ranges *ranges, uint32_t granule)
{
    return marks_of(ranges, granule)->free_edges & bit_of(granule);
}

static struct range_tag *tag_of(const struct ranges *ranges, uint32_t granule)
{
    return (struct range_tag *)(ranges->tags + (size_t)granule * ranges->tag_stride);
}

/* Granules are a power of two in size. */
static uint64_t granules_in(const struct ranges *ranges, uint64_t bytes)
{
    return bytes >> __builtin_ctz(ranges->granule_size);
}

static unsigned class_of(uint32_t size)
{
    unsigned shift = (unsigned)MAX(31 - __builtin_clz(size) - STEP_BITS, 0);
    return (shift << STEP_BITS) + (size >> shift);
}

static void add_free(struct ranges *ranges, uint32_t first, uint32_t size)
{
    unsigned class = class_of(size);
    uint32_t last = first + size - 1;
    uint64_t *in_use = &ranges->classes_in_use[class / 64];
    uint32_t next = *in_use & bit_of(class) ? ranges->lists[class] : NO_RANGE;
    tag_of(ranges, last)->size = size;
    *tag_of(ranges, first) = (struct range_tag){size, NO_RANGE, next};
    if (next != NO_RANGE)
        tag_of(ranges, next)->previous = first;
    ranges->lists[class] = first;
    *in_use |= bit_of(class);
    marks_of(ranges, first)->starts |= bit_of(first);
    marks_of(ranges, first)->free_edges |= bit_of(first);
    marks_of(ranges, last)->free_edges |= bit_of(last);
}

/* Returns its size. */
static uint32_t remove_free(struct ranges *ranges, uint32_t first)
{
    struct range_tag tag = *tag_of(ranges, first);
    unsigned class = class_of(tag.size);
    uint32_t last = first + tag.size - 1;
    if (tag.next != NO_RANGE)
        tag_of(ranges, tag.next)->previous = tag.previous;
    if (tag.previous != NO_RANGE)
        tag_of(ranges, tag.previous)->next = tag.next;
    else if ((ranges->lists[class] = tag.next) == NO_RANGE)
        ranges->classes_in_use[class / 64] &= ~bit_of(class);
    marks_of(ranges, first)->free_edges &= ~bit_of(first);
    marks_of(ranges, last)->free_edges &= ~bit_of(last);
    return tag.size;
}

static uint32_t find_free(const struct ranges *ranges, uint32_t size, uint32_t alignment)
{
    /* A run that has just come back mostly fits the next request of its size. */
    unsigned own = class_of(size);
    uint32_t head = ranges->lists[own];
    if ((ranges->classes_in_use[own / 64] & bit_of(own)) &&
        tag_of(ranges, head)->size >= size + (-head & (alignment - 1)))
        return head;
    unsigned least = class_of(size + alignment - 1) + 1;
    for (unsigned word = least / 64; word < RANGE_CLASS_WORDS; word++) {
        uint64_t classes =
            ranges->classes_in_use[word] & (word == least / 64 ? -bit_of(least) : UINT64_MAX);
        if (classes != 0)
            return ranges->lists[64 * word + (unsigned)__builtin_ctzll(classes)];
    }
    return NO_RANGE;
}

static void raise_top(struct ranges *ranges, uint32_t top)
{
    ranges->top = top;
    marks_of(ranges, top)->starts |= bit_of(top);
    if (top > ranges->dumped) {
        size_t from = (size_t)ranges->dumped * ranges->granule_size;
        size_t to = ROUND_UP((size_t)top * ranges->granule_size, DUMP_STEP);
        madvise(ranges->memory + from, to - from, MADV_DODUMP);
        ranges->dumped = (uint32_t)granules_in(ranges, to);
    }
}

void *ranges_take(struct ranges *ranges, size_t size, size_t alignment)
{
    if (size == 0 || size > (size_t)ranges->count * ranges->granule_size)
        return NULL;
    uint32_t wanted = (uint32_t)granules_in(ranges, size + ranges->granule_size - 1);
    uint32_t step = (uint32_t)granules_in(ranges, MAX(alignment, ranges->granule_size));
    uint32_t found = find_free(ranges, wanted, step);
    uint32_t start = found != NO_RANGE ? found : ranges->top;
    uint32_t first = start + (-start & (step - 1));
    uint32_t end = first + wanted;
    if (found != NO_RANGE) {
        uint32_t rest = found + remove_free(ranges, found) - end;
        if (rest > 0)
            add_free(ranges, end, rest);
    } else if (end <= ranges->count) {
        raise_top(ranges, end);
    } else {
        return NULL;
    }
    if (first > start)
        add_free(ranges, start, first - start);
    marks_of(ranges, first)->starts |= bit_of(first);
    return ranges->memory + (size_t)first * ranges->granule_size;
}

static uint32_t next_start(const struct ranges *ranges, uint32_t first)
{
    uint32_t word = (first + 1) / 64;
    uint64_t starts = ranges->marks[word].starts & -bit_of(first + 1);
    while (starts == 0)
        starts = ranges->marks[++word].starts;
    return 64 * word + (uint32_t)__builtin_ctzll(starts);
}

size_t ranges_size(const struct ranges *ranges, const void *start)
{
    size_t offset = (uintptr_t)start - (uintptr_t)ranges->memory;
    if (offset >= (size_t)ranges->top * ranges->granule_size ||
        (offset & (ranges->granule_size - 1)))
        return 0;
    uint32_t first = (uint32_t)granules_in(ranges, offset);
    if (!(marks_of(ranges, first)->starts & bit_of(first)) || is_free_edge(ranges, first))
        return 0;
    return (size_t)(next_start(ranges, first) - first) * ranges->granule_size;
}

void *ranges_around(const struct ranges *ranges, const void *address)
{
    size_t offset = (uintptr_t)address - (uintptr_t)ranges->memory;
    if (offset >= (size_t)ranges->top * ranges->granule_size)
        return NULL;
    uint32_t granule = (uint32_t)granules_in(ranges, offset);
    uint32_t word = granule / 64;
    uint64_t starts = ranges->marks[word].starts & (2 * bit_of(granule) - 1);
    while (starts == 0)
        starts = ranges->marks[--word].starts;
    uint32_t first = 64 * word + 63 - (uint32_t)__builtin_clzll(starts);
    return is_free_edge(ranges, first) ? NULL
                                       : ranges->memory + (size_t)first * ranges->granule_size;
}

struct span {
    uint32_t first, end;
};

/* Releases the steps of a free run that `freed` has newly put beyond its start and its tags. */
static void trim(const struct ranges *ranges, struct span run, struct span freed)
{
    size_t size = ranges->granule_size;
    if ((run.end - run.first) * size <= KEPT_AT_START)
        return;
    size_t low = MAX(ROUND_UP(run.first * size + KEPT_AT_START, TRIM_STEP),
                     (MAX(freed.first, 1) - 1) * size / TRIM_STEP * TRIM_STEP);
    size_t high = MIN((run.end - 1) * size / TRIM_STEP * TRIM_STEP,
                      ROUND_UP(freed.end * size + KEPT_AT_START, TRIM_STEP));
    if (low >= high)
        return;
    madvise(ranges->memory + low, high - low, MADV_DONTNEED);
    if (ranges->tags != ranges->memory)
        madvise(tag_of(ranges, (uint32_t)(low / size)), (high - low) / size * ranges->tag_stride,
                MADV_DONTNEED);
}

void ranges_prefetch(const struct ranges *ranges, const void *start)
{
    const ptrdiff_t line = 64;
    size_t offset = (uintptr_t)start - (uintptr_t)ranges->memory;
    __builtin_prefetch(marks_of(ranges, (uint32_t)granules_in(ranges, offset)), 1);
    for (ptrdiff_t at = -line; at <= 3 * line; at += line)
        __builtin_prefetch((const uint8_t *)start + at, 1);
}

void ranges_give_back(struct ranges *ranges, void *start)
{
    uint32_t first = (uint32_t)granules_in(ranges, (size_t)((uint8_t *)start - ranges->memory));
    struct span freed = {first, next_start(ranges, first)};
    struct span run = freed;
    if (run.first > 0 && is_free_edge(ranges, run.first - 1)) {
        run.first -= tag_of(ranges, run.first - 1)->size;
        remove_free(ranges, run.first);
        marks_of(ranges, freed.first)->starts &= ~bit_of(freed.first);
    }
    if (run.end == ranges->top) {
        ranges->top = run.first;
        marks_of(ranges, freed.end)->starts &= ~bit_of(freed.end);
        run.end = ranges->dumped;
    } else {
        if (is_free_edge(ranges, run.end)) {
            run.end += remove_free(ranges, run.end);
            marks_of(ranges, freed.end)->starts &= ~bit_of(freed.end);
        }
        add_free(ranges, run.first, run.end - run.first);
    }
    trim(ranges, run, freed);
}
