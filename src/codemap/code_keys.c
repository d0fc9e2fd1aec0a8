#include "codemap/code_keys.h"

#include "base/hash.h"

enum { SLOT_COUNT = 255, HINT_COUNT = 4096 };

struct library {
    struct code_keys keys;
    uint64_t id_place; /* the build ID's offset in the first page, and above that its size */
    uint64_t id_hash;
};

enum { LIBRARY_WORDS = sizeof(struct library) / sizeof(uint64_t) };

/* A sequence lock that nobody waits for: a reader or writer who loses the race goes without. */
struct slot {
    _Atomic uint64_t sequence; /* odd while it is written */
    _Atomic uint64_t words[LIBRARY_WORDS];
};

static struct slot slots[SLOT_COUNT];
static _Atomic uint8_t hints[HINT_COUNT]; /* by page: a slot's index + 1 */
static WARM_DATA atomic_uint slots_taken;
static _Atomic uint64_t keys_taken;

static _Atomic uint8_t *hint_for(uint64_t address)
{
    return &hints[address / MIN_PAGE_SIZE % HINT_COUNT];
}

static bool slot_read(struct slot *slot, struct library *library)
{
    uint64_t words[LIBRARY_WORDS];
    uint64_t before = atomic_load_explicit(&slot->sequence, memory_order_acquire);
    for (unsigned i = 0; i < LIBRARY_WORDS; i++)
        words[i] = atomic_load_explicit(&slot->words[i], memory_order_acquire);
    *library = (struct library){{words[0], words[1], words[2]}, words[3], words[4]};
    return before % 2 == 0 && atomic_load_explicit(&slot->sequence, memory_order_relaxed) == before;
}

static void slot_write(struct slot *slot, const struct library *library)
{
    uint64_t words[LIBRARY_WORDS];
    memcpy(words, library, sizeof words);
    uint64_t before = atomic_load(&slot->sequence);
    if (before % 2 != 0 || !atomic_compare_exchange_strong(&slot->sequence, &before, before + 1))
        return;
    for (unsigned i = 0; i < LIBRARY_WORDS; i++)
        atomic_store(&slot->words[i], words[i]);
    atomic_store(&slot->sequence, before + 2);
}

/* Any mapping may lie there by now, so the bytes are nobody's to check for a sanitizer. */
static UNSANITIZED uint64_t hash_id(uint64_t start, uint64_t id_place)
{
    uint64_t address = start + id_place % MIN_PAGE_SIZE;
    uint64_t hash = 0;
    for (uint64_t size = id_place / MIN_PAGE_SIZE, done = 0; done < size; done += sizeof(uintptr_t))
        hash = hash_add(hash, local_word(address + done));
    return hash;
}

bool code_keys_recall(struct local_memory *memory, uint64_t address, struct code_keys *keys)
{
    if (atomic_load_explicit(&slots_taken, memory_order_relaxed) == 0)
        return false;
    unsigned hint = atomic_load_explicit(hint_for(address), memory_order_relaxed);
    struct library library;
    if (hint == 0 || !slot_read(&slots[hint - 1], &library) ||
        address - library.keys.start >= library.keys.size ||
        !linker_header_is_mapped(memory, library.keys.start) ||
        hash_id(library.keys.start, library.id_place) != library.id_hash)
        return false;
    *keys = library.keys;
    return true;
}

static unsigned find_slot(struct library *wanted)
{
    unsigned count = MIN(atomic_load(&slots_taken), SLOT_COUNT);
    for (unsigned i = 0; i < count; i++) {
        struct library library;
        if (slot_read(&slots[i], &library) && library.keys.start == wanted->keys.start &&
            library.keys.size == wanted->keys.size && library.id_place == wanted->id_place &&
            library.id_hash == wanted->id_hash) {
            *wanted = library;
            return i;
        }
    }
    return SLOT_COUNT;
}

bool code_keys_assign(const struct module *module, uint64_t address, struct code_keys *keys)
{
    struct bytes id = elf_build_id(&module->image);
    uint64_t id_offset = (uintptr_t)id.data - module->start;
    if (id.size == 0 || id_offset > MIN_PAGE_SIZE - id.size - sizeof(uintptr_t))
        return false;
    struct library library = {.keys = {module->start, module->end - module->start, 0},
                              .id_place = id_offset + id.size * MIN_PAGE_SIZE};
    library.id_hash = hash_id(module->start, library.id_place);

    unsigned index = find_slot(&library);
    if (index == SLOT_COUNT) {
        /* A return address may equal the module's end, so the range has a page to spare. */
        uint64_t size = page_round_up(library.keys.size) + MIN_PAGE_SIZE;
        uint64_t first_key = atomic_fetch_add(&keys_taken, size);
        if (first_key + size > FIRST_GENERATED_KEY)
            return false;
        library.keys.delta = first_key - module->start;
        index = atomic_fetch_add(&slots_taken, 1) % SLOT_COUNT;
        slot_write(&slots[index], &library);
    }
    atomic_store_explicit(hint_for(address), (uint8_t)(index + 1), memory_order_relaxed);
    *keys = library.keys;
    return true;
}
