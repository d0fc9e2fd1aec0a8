/* What linking needs to know about an architecture. */
#ifndef LOADER_LINK_ARCH_H
#define LOADER_LINK_ARCH_H

#include "object/relocatable.h"

enum relocation_needs {
    NEEDS_GOT_SLOT = 1 << 0,
    NEEDS_STUB = 1 << 1,        /* if its target is far */
    NEEDS_NEAR_TARGET = 1 << 2, /* and no stub will do */
    NEEDS_LOW_ADDRESS = 1 << 3,
};

struct relocation_kind {
    const char *name;
    const char *unsupported; /* NULL, or the feature that it stands for */
    uint8_t size;            /* of its field */
    uint8_t needs;           /* a set of relocation_needs */
};

/* Addresses. `stub` and `slot` are 0 if the symbol has none. */
struct relocation_values {
    uint64_t symbol, addend, place, got, slot, stub, symbol_size;
};

struct link_arch {
    uint32_t elf_machine, macho_cpu; /* the second is 0 if Mach-O is not supported */
    uint64_t reach;                  /* of a reference that needs a near target */
    int low_map_flag;                /* what asks mmap for a low address */
    uint8_t stub_size, thunk_size;
    uint32_t relative_types[2]; /* for a distance from the place, of 4 and of 8 bytes */

    /* NULL if the type is unknown. */
    const struct relocation_kind *(*kind_of)(uint32_t type);

    /* False if the value does not fit. */
    bool (*apply)(uint32_t type, uint8_t *field, const struct relocation_values *values);

    /* Appends those of a section to the object's, as ELF would have them. */
    fw_status (*read_macho_relocations)(struct relocatable *object, uint32_t section);

    /* Code that leaves the stack alone. A stub jumps to where the slot points, and a thunk jumps to
     * the function after setting its third argument. */
    void (*write_stub)(uint8_t *code, const uint64_t *slot);
    void (*write_thunk)(uint8_t *code, uint64_t function, uint64_t argument);
};

extern const struct link_arch link_arch_x86_64, link_arch_aarch64;

#endif
