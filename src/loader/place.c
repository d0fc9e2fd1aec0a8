#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jit/jit.h"
#include "jit/jitdump.h"
#include "loader/link.h"

enum { MAX_ALIGNMENT = 2 << 20, MIN_FDE_SIZE = 16 };

struct layout {
    struct link *link;
    uint64_t size, alignment;
    uint32_t slot_count, stub_count;
    bool needs_low_address, leaves_gaps;
};

static fw_status refuse_unsupported(const struct link *link)
{
    const struct relocatable *object = &link->object;
    for (size_t i = 0; i < object->symbols.count; i++) {
        const struct object_symbol *symbol = &object->symbols.items[i];
        if (symbol->unsupported)
            return REFUSE(object, symbol->entry, "\"%.200s\": %s is not supported", symbol->name,
                          symbol->unsupported);
    }
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        if (section->unsupported)
            return REFUSE(object, section->header, "%.100s: %s is not supported", section->name,
                          section->unsupported);
    }
    return FW_OK;
}

static fw_status note_needs(struct layout *layout, const struct object_relocation *relocation)
{
    struct link *link = layout->link;
    const struct relocation_kind *kind = link->arch->kind_of(relocation->type);
    const struct object_symbol *symbol = &link->object.symbols.items[relocation->symbol];
    struct linked_symbol *linked = &link->symbols[relocation->symbol];
    if (kind->unsupported)
        return REFUSE(&link->object, relocation->entry, "\"%.200s\": %s is not supported",
                      symbol->name, kind->unsupported);
    linked->is_used = link->symbols[relocation->subtracted].is_used = true;
    linked->needs |= kind->needs;
    bool needs_stub = (kind->needs & NEEDS_STUB) &&
                      (symbol_may_be_foreign(symbol) || symbol->place == SYMBOL_ABSOLUTE);
    if (needs_stub && linked->stub == 0)
        linked->stub = ++layout->stub_count;
    if ((needs_stub || (kind->needs & NEEDS_GOT_SLOT)) && linked->slot == 0)
        linked->slot = ++layout->slot_count;
    layout->needs_low_address |=
        (kind->needs & NEEDS_LOW_ADDRESS) && relocation->subtracted == 0 &&
        (symbol->place == SYMBOL_IN_SECTION || symbol->place == SYMBOL_COMMON);
    return FW_OK;
}

static uint64_t append(struct layout *layout, uint64_t size, uint64_t alignment)
{
    uint64_t offset = ROUND_UP(layout->size, alignment);
    layout->size = offset + size;
    layout->alignment = MAX(layout->alignment, alignment);
    return offset;
}

/* For what the file asks for, at the offset `field`. */
static fw_status append_checked(struct layout *layout, const char *name, uint64_t field,
                                uint64_t size, uint64_t alignment, uint64_t *offset)
{
    const struct relocatable *object = &layout->link->object;
    if (alignment == 0 || (alignment & (alignment - 1)))
        return CORRUPT(object, field, "%.200s: its alignment is no power of two", name);
    if (alignment > MAX_ALIGNMENT)
        return REFUSE(object, field, "%.200s: an alignment over 2 MB is not supported", name);
    if (size > MAX_CAPACITY || layout->size + size > MAX_CAPACITY)
        return REFUSE(object, field, "%.200s: with its 0x%" PRIx64 " bytes the object is over 1 GB",
                      name, size);
    *offset = append(layout, size, alignment);
    return FW_OK;
}

static fw_status append_some(struct layout *layout, enum segment segment, bool are_zeroes)
{
    struct link *link = layout->link;
    for (size_t i = 0; i < link->object.sections.count; i++) {
        const struct object_section *section = &link->object.sections.items[i];
        enum segment own = section->kind == SECTION_CODE   ? SEGMENT_CODE
                           : section->kind == SECTION_DATA ? SEGMENT_DATA
                                                           : SEGMENT_CONSTANT;
        if (section->kind == SECTION_NOT_LOADED || own != segment ||
            (own == SEGMENT_DATA && section->contents.size == 0) != are_zeroes)
            continue;
        TRY(append_checked(layout, section->name, section->header, section->size,
                           section->alignment, &link->section_addresses[i]));
        if (own == SEGMENT_CODE && layout->leaves_gaps)
            layout->size += jitdump_gap_after((size_t)section->size);
    }
    return FW_OK;
}

/* Zeroes may be large, and go last so that short references reach the rest. */
static fw_status append_sections(struct layout *layout, enum segment segment)
{
    layout->link->segments[segment].start = append(layout, 0, (uint64_t)getpagesize());
    TRY(append_some(layout, segment, false));
    return append_some(layout, segment, true);
}

/* The search table has one entry for each granule, so tiny functions need more granules. perf wants
 * the tables of functions that share a section here. */
static uint64_t room_after_code(const struct relocatable *object, bool is_for_perf)
{
    uint64_t count = 2;
    for (size_t i = 0; i < object->sections.count; i++) {
        if (object->sections.items[i].kind == SECTION_EH_FRAME)
            count += object->sections.items[i].contents.size / MIN_FDE_SIZE;
    }
    for (size_t i = 0; i < object->symbols.count; i++)
        count += object->symbols.items[i].is_function;
    return count * (is_for_perf ? jitdump_gap_after(0) : CODE_GRANULE);
}

static fw_status lay_out(struct layout *layout)
{
    struct link *link = layout->link;
    const struct link_arch *arch = link->arch;
    const struct relocatable *object = &link->object;
    TRY(append_sections(layout, SEGMENT_CODE));
    link->stubs.start = append(
        layout, arch->thunk_size + (uint64_t)layout->stub_count * arch->stub_size, CODE_GRANULE);
    link->stubs.end = layout->size;
    layout->size += room_after_code(object, layout->leaves_gaps);
    TRY(append_sections(layout, SEGMENT_CONSTANT));
    link->got =
        append(layout, (layout->slot_count + (uint64_t)1) * sizeof(uint64_t), sizeof(uint64_t));
    TRY(append_sections(layout, SEGMENT_DATA));
    for (size_t i = 0; i < object->symbols.count; i++) {
        const struct object_symbol *symbol = &object->symbols.items[i];
        if (symbol->place == SYMBOL_COMMON)
            TRY(append_checked(layout, symbol->name, symbol->entry, symbol->size, symbol->value,
                               &link->symbols[i].own));
    }
    link->segments[SEGMENT_CODE].end = link->segments[SEGMENT_CONSTANT].start;
    link->segments[SEGMENT_CONSTANT].end = link->segments[SEGMENT_DATA].start;
    link->segments[SEGMENT_DATA].end = append(layout, 0, (uint64_t)getpagesize());
    return FW_OK;
}

static fw_status take_memory(const struct layout *layout)
{
    struct link *link = layout->link;
    fw_error *error = link->object.error;
    size_t size = (size_t)(layout->size + layout->alignment) - (size_t)getpagesize();
    if (layout->needs_low_address) {
        void *low = mmap(NULL, size, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | link->arch->low_map_flag, -1, 0);
        if (low == MAP_FAILED)
            return FAIL_ERRNO(error, "no room below 2 GB for code that was compiled without -fPIC");
        link->memory = (struct object_memory){low, size};
    } else {
        TRY(fw_jit_reserve(link->jit, size, &link->memory.start, error));
    }
    return mprotect(link->memory.start, size, PROT_READ | PROT_WRITE) == 0
               ? FW_OK
               : FAIL_ERRNO(error, "cannot take %zu bytes of memory", size);
}

void object_memory_release(fw_jit *jit, struct object_memory memory)
{
    if (memory.low_size > 0)
        munmap(memory.start, memory.low_size);
    else
        fw_jit_release(jit, memory.start, NULL);
}

static struct range moved(struct range range, uint64_t base)
{
    return (struct range){range.start + base, range.end + base};
}

static void move_in(struct link *link, uint64_t base)
{
    const struct relocatable *object = &link->object;
    for (size_t i = 0; i < SEGMENT_COUNT; i++)
        link->segments[i] = moved(link->segments[i], base);
    link->stubs = moved(link->stubs, base);
    link->got += base;
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        if (section->kind == SECTION_NOT_LOADED)
            continue;
        link->section_addresses[i] += base;
        if (section->contents.size > 0)
            memcpy(pointer_at(link->section_addresses[i]), section->contents.data,
                   section->contents.size);
    }
    for (size_t i = 0; i < object->symbols.count; i++)
        link->symbols[i].own += object->symbols.items[i].place == SYMBOL_COMMON ? base : 0;
}

fw_status link_place(struct link *link)
{
    struct layout layout = {.link = link, .leaves_gaps = jit_tools(link->jit) & FW_JIT_JITDUMP};
    TRY(refuse_unsupported(link));
    for (size_t i = 0; i < link->object.relocations.count; i++)
        TRY(note_needs(&layout, &link->object.relocations.items[i]));
    TRY(lay_out(&layout));
    fw_status status = take_memory(&layout);
    if (status == FW_OK)
        move_in(link, ROUND_UP((uintptr_t)link->memory.start, layout.alignment));
    else
        error_prefix(link->object.error, "%s", link->object.name);
    return status;
}
