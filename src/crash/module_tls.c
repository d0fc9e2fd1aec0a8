#include "crash/module_tls.h"

#include <link.h>

#include "arch/native.h"
#include "crash/glibc_private.h"

/* How glibc describes a field of one of its structs to libthread_db. */
struct field_description {
    uint32_t bits, count, offset;
};

/* An entry of glibc's dynamic thread vector, which has a block for each module ID from 1. The entry
 * at index -1 has the vector's length in place of a block. */
struct dtv_entry {
    uintptr_t block, allocation;
};

static uintptr_t word_or_zero(struct local_memory *memory, uintptr_t address)
{
    uintptr_t word;
    return local_memory_read(memory, address, &word, sizeof word) ? word : 0;
}

static uintptr_t static_block(uintptr_t offset)
{
    uintptr_t pointer = (uintptr_t)native_thread_pointer();
    return NATIVE_TLS_IS_BELOW ? pointer - offset : pointer + offset;
}

/* The ABI puts the program's block as near to the thread pointer as its alignment allows: just
 * below it, or above a control block of two words. */
static uintptr_t program_block(const struct elf_segment *tls)
{
    const uint64_t control_size = 2 * sizeof(void *);
    uint64_t mask = MAX(tls->alignment, 1) - 1;
    if (NATIVE_TLS_IS_BELOW)
        return static_block(
            (uintptr_t)(tls->memory_size + (-(tls->address + tls->memory_size) & mask)));
    return static_block((uintptr_t)(control_size + ((tls->address - control_size) & mask)));
}

/* 0 if glibc does not describe the field. */
static uintptr_t link_map_field(struct local_memory *memory, uintptr_t map, const char *description)
{
    const struct field_description *field = glibc_private_variable(description);
    return field && field->bits == 8 * sizeof(uintptr_t) ? word_or_zero(memory, map + field->offset)
                                                         : 0;
}

static uintptr_t library_block(struct local_memory *memory, uintptr_t map)
{
    /* The offsets 0, -1 and -2 stand for a block that each thread allocates when it needs it. */
    uintptr_t offset = link_map_field(memory, map, "_thread_db_link_map_l_tls_offset");
    if ((intptr_t)offset > 0)
        return static_block(offset);

    const uintptr_t unallocated = (uintptr_t)-1;
    uintptr_t id = link_map_field(memory, map, "_thread_db_link_map_l_tls_modid");
    uintptr_t dtv = word_or_zero(memory, (uintptr_t)native_thread_pointer() + NATIVE_DTV_OFFSET);
    if (id == 0 || id > word_or_zero(memory, dtv - sizeof(struct dtv_entry)))
        return 0;
    uintptr_t block = word_or_zero(memory, dtv + id * sizeof(struct dtv_entry));
    return block == unallocated ? 0 : block;
}

struct address_range module_tls_block(struct local_memory *memory, const struct elf_image *image,
                                      const struct linker_entry *entry)
{
    struct elf_segment tls;
    if (entry->kind == LOADED_VDSO || !elf_find_segment(image, PT_TLS, &tls))
        return (struct address_range){0};
    uintptr_t block = entry->kind == LOADED_PROGRAM
                          ? program_block(&tls)
                          : library_block(memory, (uintptr_t)entry->name_field -
                                                      offsetof(struct link_map, l_name));
    return (struct address_range){block, block ? tls.memory_size : 0};
}
