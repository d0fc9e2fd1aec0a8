/* The registry's layout, as docs/formats.md defines it: a list of spaces, one for each fw_jit.
 *
 * Its readers are signal handlers, other copies of the core and other processes, so none can tell a
 * writer to wait. Instead a space is never unmapped, what it holds is named by offsets that a
 * reader checks, and a reader believes what it has read only if the page's list is still the same.
 */
#ifndef CODEMAP_SPACE_H
#define CODEMAP_SPACE_H

#include <stdatomic.h>

#include "base/hash.h"
#include "base/memory.h"

enum {
    SPACE_VERSION = 1,
    MAX_SPACES = 256,
    CHUNK_SIZE = 1 << 20,
    PAGES_PER_CHUNK = CHUNK_SIZE / MIN_PAGE_SIZE,
    CHUNK_SLOTS = 1 << 15,
    CHUNK_INDEX_BITS = 16,
    INTERPRETER_SLOTS = 1 << 14,
    MAX_SLOT_PROBES = 128,
    MAX_THREAD_INTERPRETERS = 8,
};

/* Of 4096 addresses. */
struct code_page {
    /* What the keys of its cached rules count from; 0 until a walk needs one, and again after a
     * function in it is retired. No value is used twice. */
    _Atomic uint64_t first_key;
    _Atomic uint64_t list; /* the offset of a page_list or 0, and above that a count of changes */
};

/* The functions that touch a page, by address. A change makes a new list. */
struct page_list {
    uint32_t count;
    struct page_entry {
        uint32_t start; /* in the page; 0 if it starts before */
        uint32_t function;
    } entries[];
};

enum generated_flags {
    GENERATED_INTERPRETED = 1 << 0,
    GENERATED_JOINS_NEXT = 1 << 1,    /* the next of its batch follows its padding */
    GENERATED_IS_REGISTERED = 1 << 2, /* with __register_frame, as are those that it joins */
};

/* Its offsets count from itself, and are 0 for what it lacks. */
struct generated_function {
    uint64_t start;
    uint64_t serial; /* unique in the process, for all time */
    uint32_t size;
    uint32_t padding; /* after it, where no other function may be */
    uint32_t flags;
    uint32_t index; /* in its batch */
    uint32_t fde;
    uint32_t description;
    uint32_t description_size;
    uint32_t image;
    uint64_t unit; /* the address of its fw_unit, or 0 */
};

/* An ELF file with the DWARF of a batch. */
struct generated_image {
    uint64_t serial;
    uint64_t size;
    uint8_t bytes[];
};

enum { SLOT_NEVER_USED = 0, SLOT_VACATED = 1 };

/* The rest is as in an fw_interpreter. */
struct interpreter_slot {
    _Atomic uint64_t thread; /* its thread pointer, which is stored last */
    uint64_t innermost;
    uint32_t tid;
    uint32_t caller, pc, stack;
};

struct interpreter_layout {
    uint64_t innermost;
    uint32_t caller, pc, stack;
};

static inline struct interpreter_layout interpreter_layout_of(const struct interpreter_slot *slot)
{
    return (struct interpreter_layout){slot->innermost, slot->caller, slot->pc, slot->stack};
}

/* Offsets count from here. */
struct space {
    /* These are the same in every version. Only the first space's counters are used. */
    uint32_t version;
    _Atomic uint32_t is_taken;
    _Atomic uint64_t next;
    _Atomic uint64_t keys_taken;
    _Atomic uint64_t serials_taken;
    uint64_t start, size; /* of its whole reservation */

    uint64_t code_start;
    uint32_t code_size;
    uint32_t readable_size;
    uint32_t pages; /* those of its own code, and then those of each chunk */
    _Atomic uint32_t chunk_count;
    _Atomic uint32_t interpreter_count;
    uint32_t has_library;
    /* Two hash tables with linear probing. A chunk is a megabyte outside the space that has held a
     * function: its number + 1, and below that its index. */
    _Atomic uint64_t chunks[CHUNK_SLOTS];
    struct interpreter_slot interpreters[INTERPRETER_SLOTS];
};

/* The pages of the addresses [start, start + size). */
struct code_pages {
    uint64_t start;
    uint64_t size;
    struct code_page *pages;
};

static inline void *space_at(const struct space *space, uint32_t offset)
{
    return (uint8_t *)space + offset;
}

static inline size_t chunk_slot(uint64_t address, unsigned probe)
{
    return (hash_add(0, address / CHUNK_SIZE) + probe) % CHUNK_SLOTS;
}

static inline uint64_t chunk_tag(uint64_t address)
{
    return (address / CHUNK_SIZE + 1) << CHUNK_INDEX_BITS;
}

static inline size_t interpreter_slot(uint64_t thread, unsigned probe)
{
    return (hash_add(0, thread) + probe) % INTERPRETER_SLOTS;
}

static inline struct code_pages space_own_pages(const struct space *space)
{
    return (struct code_pages){space->code_start, space->code_size, space_at(space, space->pages)};
}

/* Its index among all the pages of a space. */
static inline size_t chunk_first_page(uint32_t code_size, uint64_t chunk)
{
    return code_size / MIN_PAGE_SIZE + (size_t)(chunk % (1 << CHUNK_INDEX_BITS)) * PAGES_PER_CHUNK;
}

static inline struct code_pages space_chunk_pages(const struct space *space, uint64_t chunk)
{
    return (struct code_pages){((chunk >> CHUNK_INDEX_BITS) - 1) * CHUNK_SIZE, CHUNK_SIZE,
                               space_own_pages(space).pages +
                                   chunk_first_page(space->code_size, chunk)};
}

/* False if the space has no page for the address. Signal-safe. */
static inline bool space_find_pages(const struct space *space, uint64_t address,
                                    struct code_pages *pages)
{
    if (address - space->code_start < space->code_size) {
        *pages = space_own_pages(space);
        return true;
    }
    bool has_chunks = atomic_load_explicit(&space->chunk_count, memory_order_relaxed) > 0;
    for (unsigned probe = 0; has_chunks && probe < MAX_SLOT_PROBES; probe++) {
        uint64_t chunk =
            atomic_load_explicit(&space->chunks[chunk_slot(address, probe)], memory_order_acquire);
        if (chunk == 0)
            break;
        if ((chunk ^ chunk_tag(address)) >> CHUNK_INDEX_BITS == 0) {
            *pages = space_chunk_pages(space, chunk);
            return true;
        }
    }
    return false;
}

static inline struct code_page *code_page_of(const struct code_pages *pages, uint64_t address)
{
    return &pages->pages[(address - pages->start) / MIN_PAGE_SIZE];
}

#endif
