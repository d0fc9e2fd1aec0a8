#include "loader/macho_frames.h"

#include "tables/cfi.h"

struct frames {
    struct relocatable *object;
    const struct link_arch *arch;
    uint32_t section;
    bool *is_relocated; /* for each byte */
};

/* 0 if there is none. An empty function may lie at the very end of its section. */
static uint32_t section_at(const struct relocatable *object, uint64_t address)
{
    uint32_t ending = 0;
    for (uint32_t i = 1; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        if (section->kind != SECTION_NOT_LOADED && address - section->address < section->size)
            return i;
        if (section->kind == SECTION_CODE && address - section->address == section->size)
            ending = i;
    }
    return ending;
}

static bool relocate_pointer(const struct frames *frames, struct cfi_pointer pointer)
{
    struct relocatable *object = frames->object;
    const struct object_section *own = &object->sections.items[frames->section];
    if ((pointer.encoding & DW_EH_PE_BASE_MASK) != DW_EH_PE_pcrel || pointer.offset == 0 ||
        (pointer.size != 4 && pointer.size != 8) || frames->is_relocated[pointer.offset])
        return true;
    uint64_t distance = 0;
    memcpy(&distance, own->contents.data + pointer.offset, pointer.size);
    uint64_t address = own->address + pointer.offset +
                       (pointer.size == 4 ? (uint64_t)(int32_t)distance : distance);
    uint32_t target = distance != 0 ? section_at(object, address) : 0;
    struct object_relocation relocation = {
        .offset = pointer.offset,
        .addend = (int64_t)(address - object->sections.items[target].address),
        .entry = offset_in_file(object, own->contents) + pointer.offset,
        .section = frames->section,
        .type = frames->arch->relative_types[pointer.size == 8],
        .symbol = target};
    frames->is_relocated[pointer.offset] = true;
    return target == 0 || vector_push(&object->relocations, relocation);
}

fw_status macho_relocate_frames(struct relocatable *object, const struct link_arch *arch,
                                uint32_t section, size_t first)
{
    const struct object_section *own = &object->sections.items[section];
    struct frames frames = {object, arch, section, calloc(own->contents.size + 1, sizeof(bool))};
    if (!frames.is_relocated)
        return FAIL_MEMORY(object->error);
    for (size_t i = first; i < object->relocations.count; i++)
        frames.is_relocated[MIN(object->relocations.items[i].offset, own->contents.size)] = true;

    struct cfi_section table = {.bytes = own->contents, .address = own->address, .address_size = 8};
    struct cfi_record record;
    struct fde fde = {0};
    struct fde_pointers pointers;
    struct fault fault;
    bool has_memory = true;
    for (uint64_t at = 0; at < table.bytes.size && cfi_read_record(&table, at, &record, &fault);
         at = record.end) {
        if (record.kind == CFI_FDE && cfi_read_fde(&table, &record, &fde, &fault) &&
            cfi_read_pointers(&table, &fde, &pointers, &fault))
            has_memory &= relocate_pointer(&frames, pointers.start) &&
                          relocate_pointer(&frames, pointers.lsda) &&
                          relocate_pointer(&frames, pointers.personality);
    }
    free(frames.is_relocated);
    return has_memory ? FW_OK : FAIL_MEMORY(object->error);
}
