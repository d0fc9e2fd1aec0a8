#include "codemap/registry.h"

#include <link.h>

uint64_t registry_follow_note(const struct elf_image *image, enum registry_note type)
{
    struct elf_note note = elf_find_note(image, "Framewright", type);
    struct reader distance = reader_of(note.description);
    uint64_t address = note.address + (uint64_t)(int32_t)read_u32(&distance);
    struct elf_segment segment;
    return !distance.failed && elf_load_segment_at(image, address, &segment) &&
                   (segment.flags & PF_W)
               ? address
               : 0;
}

unsigned registry_interpreters(uint64_t thread, struct interpreter_layout *layouts)
{
    unsigned count = 0;
    struct space_iterator spaces = registry_spaces();
    for (const struct space *space; (space = registry_next(&spaces));) {
        bool has_any = atomic_load_explicit(&space->interpreter_count, memory_order_relaxed) > 0;
        for (unsigned i = 0; has_any && i < MAX_SLOT_PROBES && count < MAX_THREAD_INTERPRETERS;
             i++) {
            const struct interpreter_slot *slot = &space->interpreters[interpreter_slot(thread, i)];
            uint64_t owner = atomic_load_explicit(&slot->thread, memory_order_acquire);
            if (owner == SLOT_NEVER_USED)
                break;
            if (owner == thread)
                layouts[count++] = interpreter_layout_of(slot);
        }
    }
    return count;
}

bool registry_reserves(uint64_t address)
{
    struct space_iterator spaces = registry_spaces();
    for (const struct space *space; (space = registry_next(&spaces));) {
        if (address - space->start < space->size)
            return true;
    }
    return false;
}

/* NULL if the module has no copy of the core. */
static _Atomic uint64_t *anchor_of(const struct dl_phdr_info *module)
{
    struct elf_image image = {
        .segments = {(const uint8_t *)module->dlpi_phdr, module->dlpi_phnum * sizeof(ElfW(Phdr))},
        .bias = module->dlpi_addr,
        .address_size = sizeof(void *)};
    return pointer_at(registry_follow_note(&image, NOTE_OF_ANCHOR));
}

static int read_anchor(struct dl_phdr_info *module, size_t size, void *first)
{
    (void)size;
    _Atomic uint64_t *anchor = anchor_of(module);
    *(uint64_t *)first = anchor ? atomic_load(anchor) : 0;
    return *(uint64_t *)first != 0;
}

/* Of two copies that begin a list at once, the one that sets the first anchor wins. */
static void offer(_Atomic uint64_t *anchor, uint64_t *first)
{
    uint64_t present = 0;
    if (!atomic_compare_exchange_strong(anchor, &present, *first))
        *first = present;
}

static int offer_to_module(struct dl_phdr_info *module, size_t size, void *first)
{
    (void)size;
    _Atomic uint64_t *anchor = anchor_of(module);
    if (anchor)
        offer(anchor, first);
    return 0;
}

__attribute__((constructor)) static void join_other_copies(void)
{
    uint64_t first = 0;
    if (dl_iterate_phdr(read_anchor, &first))
        offer(&registry_anchor, &first);
}

bool registry_add(struct space *space)
{
    join_other_copies();
    uint64_t at = (uintptr_t)(registry_first() ?: space);
    dl_iterate_phdr(offer_to_module, &at);
    offer(&registry_anchor, &at); /* a linker script may have dropped this copy's note */
    for (unsigned count = 1; at != (uintptr_t)space; count++) {
        if (count == MAX_SPACES)
            return false;
        struct space *last = pointer_at(at);
        at = (uintptr_t)space;
        offer(&last->next, &at);
    }
    return true;
}
