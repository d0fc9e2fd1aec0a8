/* The process's list of spaces, which all copies of the core share.
 *
 * Each copy has an anchor, a word that points at the first space, and an ELF note that leads to the
 * anchor. The copy that adds the first space sets all anchors, and one that is loaded later takes
 * its own from another. So a walk finds every space with one load, and never searches. */
#ifndef CODEMAP_REGISTRY_H
#define CODEMAP_REGISTRY_H

#include "codemap/space.h"
#include "object/elf.h"

enum registry_note { NOTE_OF_ANCHOR = 1, NOTE_OF_JOURNAL };

/* The address that a module's note leads to, or 0 if it has no copy of the core. */
uint64_t registry_follow_note(const struct elf_image *image, enum registry_note type);

extern _Atomic uint64_t registry_anchor __attribute__((visibility("hidden")));

/* NULL in a process without generated code. Signal-safe, as is all but registry_add. */
static inline struct space *registry_first(void)
{
    return pointer_at(atomic_load_explicit(&registry_anchor, memory_order_acquire));
}

/* Visits the spaces of this version. */
struct space_iterator {
    struct space *next;
    unsigned count;
};

static inline struct space *registry_next(struct space_iterator *spaces)
{
    while (spaces->next && spaces->count++ < MAX_SPACES) {
        struct space *space = spaces->next;
        spaces->next = pointer_at(atomic_load_explicit(&space->next, memory_order_acquire));
        if (space->version == SPACE_VERSION)
            return space;
    }
    return NULL;
}

static inline struct space_iterator registry_spaces(void)
{
    return (struct space_iterator){registry_first(), 0};
}

/* Stores up to MAX_THREAD_INTERPRETERS for the thread with that pointer, and returns their number.
 */
unsigned registry_interpreters(uint64_t thread, struct interpreter_layout *layouts);

/* Whether the address is in the reservation of a space. */
bool registry_reserves(uint64_t address);

/* Appends a space for good. False if the list is full. It takes the dynamic linker's lock. */
bool registry_add(struct space *space);

#endif
