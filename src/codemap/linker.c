/* glibc 2.35 and later answer through _dl_find_object. Elsewhere the answer comes from the list
 * that the linker keeps for debuggers, which another thread may be changing: every read of it is
 * checked, and an entry counts only if the ELF header that it leads to agrees with it. */
#include "codemap/linker.h"

#include <dlfcn.h>
#include <link.h>

#include "base/kernel.h"
#include "codemap/registry.h"

#if defined(DLFO_STRUCT_HAS_EH_DBASE) && !defined(FW_WITHOUT_DL_FIND_OBJECT)
#pragma weak _dl_find_object
static bool has_fast_lookup(void)
{
    return _dl_find_object != NULL;
}

static bool fast_lookup(uint64_t address, uint64_t *start, uint64_t *map)
{
    struct dl_find_object found;
    if (_dl_find_object(pointer_at(address), &found) != 0)
        return false;
    *start = (uintptr_t)found.dlfo_map_start;
    *map = (uintptr_t)found.dlfo_link_map;
    return true;
}
#else
static bool has_fast_lookup(void)
{
    return false;
}

static bool fast_lookup(uint64_t address, uint64_t *start, uint64_t *map)
{
    (void)address;
    *start = *map = 0;
    return false;
}
#endif

#ifdef __GLIBC__
static const bool linker_unloads = true;
#else
static const bool linker_unloads = false; /* musl's dlclose does nothing */
#endif

enum { MAX_HEADER_SEARCH = 256 << 20 };

static WARM_DATA _Atomic(const volatile struct r_debug *) known_debug;

/* The first page at `start` must be readable. */
static bool image_at(uint64_t start, struct elf_image *image)
{
    struct fault fault;
    struct bytes page = {pointer_at(start), (size_t)(page_start(start) + MIN_PAGE_SIZE - start)};
    if (!elf_parse(page, image, &fault) || !elf_place(image, start))
        return false;
    image->file = (struct bytes){0};
    return true;
}

static bool program_image(struct elf_image *image)
{
    uint64_t headers = auxiliary_value(AT_PHDR);
    size_t count = (size_t)MIN(auxiliary_value(AT_PHNUM), MAX_SEGMENTS);
    *image = (struct elf_image){.segments = {pointer_at(headers), count * sizeof(ElfW(Phdr))},
                                .address_size = sizeof(void *)};
    struct elf_segment own;
    if (elf_find_segment(image, PT_PHDR, &own))
        image->bias = headers - own.address;
    else if (headers == 0 || !image_at(page_start(headers), image))
        return false;
    image->entry = auxiliary_value(AT_ENTRY) - image->bias;
    return true;
}

/* NULL in a static executable. */
static const volatile struct r_debug *linker_debug(void)
{
    const volatile struct r_debug *debug = atomic_load_explicit(&known_debug, memory_order_relaxed);
    struct elf_image program;
    struct elf_segment dynamic;
    if (debug || !program_image(&program) || !elf_find_segment(&program, PT_DYNAMIC, &dynamic))
        return debug;
    const ElfW(Dyn) *entries = pointer_at(dynamic.address);
    for (size_t i = 0; i < dynamic.memory_size / sizeof *entries && !debug; i++) {
        if (entries[i].d_tag == DT_DEBUG)
            debug = pointer_at(entries[i].d_un.d_ptr);
    }
    atomic_store_explicit(&known_debug, debug, memory_order_relaxed);
    return debug;
}

/* dlclose unmaps a library before _dl_find_object forgets it. */
static UNSANITIZED bool linker_is_at_rest(void)
{
    const volatile struct r_debug *debug = linker_debug();
    return debug && debug->r_state == RT_CONSISTENT;
}

bool linker_header_is_mapped(struct local_memory *memory, uint64_t start)
{
    uint64_t found;
    uint64_t map;
    if (!has_fast_lookup())
        return local_memory_is_readable(memory, start, 1);
    /* What has taken the place of a library may be unmapped at any time. */
    return fast_lookup(start, &found, &map) && found == start &&
           (linker_is_at_rest() || local_memory_is_readable(memory, start, 1));
}

/* The list is in order of loading, and the linker itself is among the libraries of the start, so
 * none up to its own entry came from dlopen. */
static UNSANITIZED bool is_permanent(uint64_t map)
{
    const volatile struct r_debug *debug = linker_debug();
    if (!linker_unloads || !debug || debug->r_ldbase == 0)
        return !linker_unloads;
    bool seen = false;
    const struct link_map *entry = debug->r_map;
    for (unsigned i = 0; entry && i < MAX_LIBRARIES; entry = entry->l_next, i++) {
        seen |= (uintptr_t)entry == map;
        if (entry->l_addr == debug->r_ldbase)
            return seen;
    }
    return false;
}

static bool read_entry(struct local_memory *memory, uint64_t map, struct link_map *entry)
{
    return map != 0 && local_memory_read(memory, map, entry, sizeof *entry);
}

uint64_t linker_next(struct local_memory *memory, uint64_t *entry)
{
    const volatile struct r_debug *debug = linker_debug();
    struct link_map read;
    if (*entry == 0)
        *entry = debug ? (uintptr_t)debug->r_map : 0;
    else
        *entry = read_entry(memory, *entry, &read) ? (uintptr_t)read.l_next : 0;
    return read_entry(memory, *entry, &read) ? (uintptr_t)read.l_ld : 0;
}

static bool is_image_of(struct local_memory *memory, uint64_t start, const struct link_map *entry,
                        struct elf_image *image)
{
    uint8_t magic[SELFMAG];
    struct elf_segment dynamic;
    return local_memory_read(memory, start, magic, sizeof magic) &&
           memcmp(magic, ELFMAG, SELFMAG) == 0 && image_at(start, image) &&
           image->bias == entry->l_addr && elf_find_segment(image, PT_DYNAMIC, &dynamic) &&
           dynamic.address == (uintptr_t)entry->l_ld;
}

/* The header is at the bias, unless the library was linked for an address other than 0. */
static bool image_of_entry(struct local_memory *memory, uint64_t map, struct elf_image *image)
{
    struct link_map entry;
    if (!read_entry(memory, map, &entry))
        return false;
    if (is_image_of(memory, entry.l_addr, &entry, image))
        return true;
    uint64_t page = page_start((uintptr_t)entry.l_ld);
    if (!local_memory_is_readable(memory, page, 1))
        return false;
    for (uint64_t back = 0; back < MIN(page, MAX_HEADER_SEARCH); back += MIN_PAGE_SIZE) {
        if (is_image_of(memory, page - back, &entry, image))
            return true;
        if (page - back == entry.l_addr)
            break;
    }
    return false;
}

/* A module holds its own dynamic section, so only the nearest on each side can be the one. */
static bool search_list(struct local_memory *memory, uint64_t address, struct elf_image *image,
                        uint64_t *map)
{
    const volatile struct r_debug *debug = linker_debug();
    uint64_t nearest[2] = {0, 0};
    uint64_t distances[2] = {UINT64_MAX, UINT64_MAX};
    struct link_map entry;
    uint64_t at = debug ? (uintptr_t)debug->r_map : 0;
    for (unsigned i = 0; i < MAX_LIBRARIES && read_entry(memory, at, &entry); i++) {
        uint64_t dynamic = (uintptr_t)entry.l_ld;
        bool below = dynamic < address;
        uint64_t distance = below ? address - dynamic : dynamic - address;
        if (entry.l_prev && distance < distances[below]) { /* the first entry is the program */
            distances[below] = distance;
            nearest[below] = at;
        }
        at = (uintptr_t)entry.l_next;
    }
    for (unsigned side = 0; side < 2; side++) {
        struct elf_segment segment;
        *map = nearest[side];
        if (image_of_entry(memory, *map, image) && elf_load_segment_at(image, address, &segment))
            return true;
    }
    return false;
}

static bool find_library(struct local_memory *memory, uint64_t address, bool thorough,
                         struct elf_image *image, struct linker_entry *entry)
{
    uint64_t start;
    uint64_t map;
    bool is_announced = has_fast_lookup() && fast_lookup(address, &start, &map);
    if (!is_announced &&
        ((has_fast_lookup() && !thorough) || !search_list(memory, address, image, &map)))
        return false;
    *entry = (struct linker_entry){LOADED_LIBRARY, map + offsetof(struct link_map, l_name),
                                   is_permanent(map)};
    if (!is_announced)
        return true;
    struct elf_segment segment;
    bool is_mapped =
        entry->is_permanent || linker_is_at_rest() || local_memory_is_readable(memory, start, 1);
    return is_mapped && image_at(start, image) && elf_load_segment_at(image, address, &segment);
}

bool linker_find(struct local_memory *memory, uint64_t address, bool thorough,
                 struct elf_image *image, struct linker_entry *entry)
{
    struct elf_segment segment;
    *entry = (struct linker_entry){LOADED_PROGRAM, 0, true};
    if (program_image(image) && elf_load_segment_at(image, address, &segment))
        return true;

    const uint64_t max_vdso_size = 1 << 20;
    uint64_t vdso = auxiliary_value(AT_SYSINFO_EHDR);
    entry->kind = LOADED_VDSO;
    if (vdso && address - vdso < max_vdso_size && image_at(vdso, image) &&
        elf_load_segment_at(image, address, &segment))
        return true;

    /* The linker takes a space for a library, but what lies there changes. */
    return !(registry_first() && registry_reserves(address)) &&
           find_library(memory, address, thorough, image, entry);
}
