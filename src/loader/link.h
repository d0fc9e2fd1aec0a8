/* An object on its way into memory, as the steps of loading share it. */
#ifndef LOADER_LINK_H
#define LOADER_LINK_H

#include <framewright/loader.h>

#include "base/memory.h"
#include "loader/link_arch.h"

/* Offsets until the memory is there, and addresses afterwards. */
struct range {
    uint64_t start, end;
};

enum segment { SEGMENT_CODE, SEGMENT_CONSTANT, SEGMENT_DATA, SEGMENT_COUNT };

struct linked_symbol {
    uint64_t own;     /* where the object's definition lies */
    uint64_t address; /* what references get */
    uint32_t slot;    /* in the GOT, or 0 */
    uint32_t stub;    /* counts from 1 */
    uint8_t needs;    /* a set of relocation_needs */
    bool is_used;
};

/* A reservation, or a low mapping outside the jit's range. */
struct object_memory {
    void *start;
    size_t low_size; /* 0 for a reservation */
};

struct link;

/* What fw_object_create takes, and what a layer above adds to it. */
struct object_request {
    struct bytes file;
    const fw_object_options *options;
    bool is_linked;
    const char *extra_symbol; /* one that is provided, or NULL */
    uint64_t extra_address;
    /* NULL, or a last step before the constructors. */
    fw_status (*on_published)(void *context, const struct link *link, fw_code *code);
    void *context;
};

fw_status object_create(fw_jit *jit, const struct object_request *request, fw_object **object,
                        fw_error *error);

/* fw_object_destroy, without running any of its code. */
void object_discard(fw_object *object);

struct link {
    const struct object_request *request;
    struct relocatable object;
    const struct link_arch *arch;
    fw_jit *jit;
    fw_object_options options;
    uint64_t *section_addresses;
    struct linked_symbol *symbols;
    /* The rest is empty for an object that another linker has linked. */
    struct object_memory memory;
    struct range segments[SEGMENT_COUNT];
    struct range stubs; /* the thunk for atexit, and then the stubs */
    uint64_t got;
};

/* Decides where everything goes, takes writable memory, and copies the sections in. */
fw_status link_place(struct link *link);

/* Finds the symbols, applies the relocations, and protects the pages. The object's atexit and
 * __cxa_atexit lead to `at_exit`, with `owner` as its third argument. */
fw_status link_bind(struct link *link, uint64_t at_exit, uint64_t owner);

/* Publishes the functions, whose sections have their addresses. */
fw_status link_publish(const struct link *link, fw_code **code);

void object_memory_release(fw_jit *jit, struct object_memory memory);

/* Whether another definition may take the place of the object's. */
static inline bool symbol_may_be_foreign(const struct object_symbol *symbol)
{
    return symbol->place == SYMBOL_UNDEFINED ||
           (symbol->is_global && !symbol->is_hidden &&
            (symbol->is_weak || symbol->place == SYMBOL_COMMON));
}

#endif
