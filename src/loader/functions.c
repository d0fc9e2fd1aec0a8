/* Each FDE is a function, named by the best symbol at its start. A symbol that no FDE covers is a
 * function without a table. */
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/kernel.h"
#include "jit/publish.h"
#include "jit/ready_table.h"
#include "loader/link.h"

/* A stretch of code: a section, a symbol or an FDE. */
struct piece {
    uint64_t start, end;
    const char *name;
    unsigned rank;       /* of two symbols, the higher names the function */
    struct bytes frames; /* the section of an FDE */
    uint64_t offset;     /* in the file */
};

typedef VECTOR(struct piece) piece_vector;

struct listing {
    const struct link *link;
    const struct relocatable *object;
    piece_vector sections, symbols, fdes;
    VECTOR(fw_function) functions;
    struct arena names;
    size_t fde_count;       /* the empty ones too */
    uint64_t frames_offset; /* of their section, in the file */
    VECTOR(fw_frame *) frames;
    uint8_t *image;
};

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return THREE_WAY(a->start, b->start) ?: THREE_WAY(a->rank, b->rank) ?: THREE_WAY(b->offset, a->offset);
}

/* The last that starts at or before the address, or NULL. */
static const struct piece *piece_before(const piece_vector *pieces, uint64_t address)
{
    size_t count = vector_upper_bound(pieces, start, address);
    return count > 0 ? &pieces->items[count - 1] : NULL;
}

static uint64_t next_start(const piece_vector *pieces, uint64_t address)
{
    size_t count = vector_upper_bound(pieces, start, address);
    return count < pieces->count ? pieces->items[count].start : UINT64_MAX;
}

static bool list_code(struct listing *listing)
{
    const struct relocatable *object = listing->object;
    const uint64_t *addresses = listing->link->section_addresses;
    bool has_memory = true;
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        if (section->kind == SECTION_CODE && section->size > 0 && addresses[i] != 0)
            has_memory &= vector_push(
                &listing->sections,
                (struct piece){addresses[i], addresses[i] + section->size, .name = section->name});
    }
    for (size_t i = 0; i < object->symbols.count; i++) {
        const struct object_symbol *symbol = &object->symbols.items[i];
        uint64_t base = addresses[symbol->section];
        if (!symbol->is_function || base == 0)
            continue;
        /* Mach-O has no sizes: a function ends where the next begins. */
        uint64_t end = base + (object->is_macho ? object->sections.items[symbol->section].size
                                                : symbol->value + symbol->size);
        struct piece piece = {base + symbol->value, end, symbol->name, .offset = symbol->entry};
        piece.rank = 4 * (end > piece.start) + 2 * symbol->is_global + !symbol->is_weak;
        has_memory &= vector_push(&listing->symbols, piece);
    }
    vector_sort(&listing->sections, compare_pieces);
    vector_sort(&listing->symbols, compare_pieces);
    return has_memory;
}

static fw_status add_fdes(struct listing *listing, const struct object_section *section,
                          const struct ready_table *table)
{
    listing->fde_count = table->fde_count;
    for (size_t i = 0; i < table->fdes.count; i++) {
        const struct ready_fde *fde = &table->fdes.items[i];
        const struct piece *code = piece_before(&listing->sections, fde->start);
        uint64_t offset = listing->frames_offset + fde->offset;
        if (!code || fde->start >= code->end || fde->size > code->end - fde->start)
            return CORRUPT(listing->object, offset, "%s+0x%x: the FDE's range is not all code",
                           section->name, fde->offset);
        if (!vector_push(&listing->fdes, (struct piece){fde->start, fde->start + fde->size, NULL, 0,
                                                        table->section.bytes, offset}))
            return FAIL_MEMORY(listing->object->error);
    }
    return FW_OK;
}

static fw_status read_frames(struct listing *listing, size_t index)
{
    const struct relocatable *object = listing->object;
    const struct object_section *section = &object->sections.items[index];
    uint64_t address = listing->link->section_addresses[index];
    struct bytes bytes = {pointer_at(address), section->contents.size};
    if (!listing->link->memory.start && !kernel_bytes_are_readable(bytes))
        return CORRUPT(object, section->header,
                       ".eh_frame cannot be read at 0x%" PRIx64 ", the address in its header",
                       address);
    listing->frames_offset = offset_in_file(object, section->contents);
    struct ready_table table = {0};
    fw_error cause;
    fw_status status = ready_table_open(&table, bytes, address, &cause);
    if (status == FW_OK)
        status = add_fdes(listing, section, &table);
    else if (status == FW_ERROR_MEMORY)
        status = FAIL_MEMORY(object->error);
    else
        object_error(object, listing->frames_offset + cause.offset, "%s", cause.message);
    ready_table_close(&table);
    return status;
}

/* NULL if memory ran out. */
static const char *name_at(struct listing *listing, uint64_t address)
{
    const struct piece *symbol = piece_before(&listing->symbols, address);
    const struct piece *section = piece_before(&listing->sections, address);
    const struct piece *base = symbol && symbol->end > address ? symbol : section;
    if (symbol && symbol->start == address)
        return symbol->name;
    if (!base)
        return "";
    char name[256];
    snprintf(name, sizeof name, "%.200s+0x%" PRIx64, base->name, address - base->start);
    return arena_copy(&listing->names, bytes_of_string(name));
}

static bool add_function(struct listing *listing, const struct piece *piece, const char *name,
                         const fw_frame *frame)
{
    fw_function function = {sizeof function,
                            name,
                            pointer_at(piece->start),
                            (size_t)(piece->end - piece->start),
                            frame,
                            .eh_frame = piece->frames.data,
                            .eh_frame_size = piece->frames.size};
    return name && vector_push(&listing->functions, function);
}

/* An empty one, or NULL if memory ran out. */
static fw_frame *add_frame(struct listing *listing)
{
    fw_frame *frame;
    if (!vector_reserve(&listing->frames, listing->frames.count + 1) ||
        fw_frame_create(&frame, NULL) != FW_OK)
        return NULL;
    return listing->frames.items[listing->frames.count++] = frame;
}

static bool add_without_fde(struct listing *listing, const struct piece *symbol)
{
    const fw_object_options *options = &listing->link->options;
    const struct piece *section = piece_before(&listing->sections, symbol->start);
    if (!options->describe || !section || symbol->end <= symbol->start ||
        symbol->end > section->end)
        return add_function(listing, symbol, symbol->name, NULL);
    fw_frame *frame = add_frame(listing);
    bool is_described =
        frame && options->describe(options->context, symbol->name, pointer_at(symbol->start),
                                   (size_t)(symbol->end - symbol->start), frame);
    return frame && add_function(listing, symbol, symbol->name, is_described ? frame : NULL);
}

static bool list_functions(struct listing *listing)
{
    bool has_memory = true;
    vector_sort(&listing->fdes, compare_pieces);
    for (size_t i = 0; i < listing->fdes.count; i++) {
        const struct piece *fde = &listing->fdes.items[i];
        has_memory &= add_function(listing, fde, name_at(listing, fde->start), NULL);
    }
    for (size_t i = 0; i < listing->symbols.count; i++) {
        struct piece symbol = listing->symbols.items[i];
        const struct piece *fde = piece_before(&listing->fdes, symbol.start);
        if ((fde && fde->end > symbol.start) ||
            piece_before(&listing->symbols, symbol.start) != &listing->symbols.items[i])
            continue;
        symbol.end = MIN(symbol.end, next_start(&listing->fdes, symbol.start));
        symbol.end = MIN(symbol.end, next_start(&listing->symbols, symbol.start));
        has_memory &= add_without_fde(listing, &symbol);
    }
    struct piece stubs = {.start = listing->link->stubs.start, .end = listing->link->stubs.end};
    const fw_frame *empty = add_frame(listing);
    return has_memory && empty && add_function(listing, &stubs, "[stubs]", empty);
}

/* A copy of the file whose section headers have the addresses. */
static bool make_image(struct listing *listing)
{
    const struct relocatable *object = listing->object;
    listing->image = malloc(object->file.size);
    if (!listing->image)
        return false;
    memcpy(listing->image, object->file.data, object->file.size);
    for (size_t i = 1; i < object->sections.count; i++)
        memcpy(listing->image + object->sections.items[i].header + offsetof(Elf64_Shdr, sh_addr),
               &listing->link->section_addresses[i], sizeof(uint64_t));
    return true;
}

static fw_status publish(struct listing *listing, fw_code **code)
{
    const struct relocatable *object = listing->object;
    const struct link *link = listing->link;
    if (!list_code(listing))
        return FAIL_MEMORY(object->error);
    size_t table_count = 0;
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        if (section->kind != SECTION_EH_FRAME || section->contents.size == 0)
            continue;
        if (table_count++ > 0)
            return REFUSE(object, section->header, "a second %s is not supported", section->name);
        TRY(read_frames(listing, i));
    }
    if (listing->fde_count < object->compact_unwind_count)
        return REFUSE(object, 0,
                      "__compact_unwind without __eh_frame is not supported; compile "
                      "with -femit-dwarf-unwind=always");
    if (!list_functions(listing) || (object->has_dwarf && !make_image(listing)))
        return FAIL_MEMORY(object->error);

    struct batch_extras extras = {{listing->image, listing->image ? object->file.size : 0},
                                  link->segments[SEGMENT_CODE].end};
    fw_status status = jit_publish(link->jit, listing->functions.items, listing->functions.count,
                                   &extras, code, object->error);
    if (status == FW_ERROR_FORMAT && object->error)
        object->error->offset += listing->frames_offset;
    if (status != FW_OK)
        error_prefix(object->error, "%s", object->name);
    return status;
}

fw_status link_publish(const struct link *link, fw_code **code)
{
    struct listing listing = {.link = link, .object = &link->object};
    fw_status status = publish(&listing, code);
    vector_deinit(&listing.sections);
    vector_deinit(&listing.symbols);
    vector_deinit(&listing.fdes);
    vector_deinit(&listing.functions);
    arena_deinit(&listing.names);
    for (size_t i = 0; i < listing.frames.count; i++)
        fw_frame_destroy(listing.frames.items[i]);
    vector_deinit(&listing.frames);
    free(listing.image);
    return status;
}
