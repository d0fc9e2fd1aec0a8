/* Mach-O keeps the addend in the field. Where a relocation names a section and no symbol, the field
 * holds the final value for the addresses that the sections have in the file. */
#include "loader/x86_64/macho.h"

#include <elf.h>

#include "object/macho.h"

enum reloc_type_x86_64 {
    X86_64_RELOC_UNSIGNED,
    X86_64_RELOC_SIGNED,
    X86_64_RELOC_BRANCH,
    X86_64_RELOC_GOT_LOAD,
    X86_64_RELOC_GOT,
    X86_64_RELOC_SUBTRACTOR,
    X86_64_RELOC_SIGNED_1,
    X86_64_RELOC_SIGNED_2,
    X86_64_RELOC_SIGNED_4,
    X86_64_RELOC_TLV,
};

/* R_X86_64_NONE if the combination is invalid. */
static uint32_t elf_type_of(struct relocation_info info, bool is_difference)
{
    if (info.r_type == X86_64_RELOC_UNSIGNED && !info.r_pcrel && info.r_length >= 2)
        return info.r_length == 3 ? R_X86_64_64 : is_difference ? R_X86_64_32S : R_X86_64_32;
    if (is_difference || !info.r_pcrel || info.r_length != 2)
        return R_X86_64_NONE;
    switch (info.r_type) {
    case X86_64_RELOC_SIGNED:
    case X86_64_RELOC_SIGNED_1:
    case X86_64_RELOC_SIGNED_2:
    case X86_64_RELOC_SIGNED_4:
        return R_X86_64_PC32;
    case X86_64_RELOC_BRANCH:
        return R_X86_64_PLT32;
    case X86_64_RELOC_GOT_LOAD:
    case X86_64_RELOC_GOT:
        return info.r_extern ? R_X86_64_GOTPCREL : R_X86_64_NONE;
    case X86_64_RELOC_TLV:
        return R_X86_64_TLSGD;
    default:
        return R_X86_64_NONE;
    }
}

/* `*included` is how much of the target's address the field holds already. */
static fw_status find_target(const struct relocatable *object, struct relocation_info info,
                             uint64_t entry, uint32_t *symbol, uint64_t *included)
{
    *symbol = info.r_symbolnum + (info.r_extern ? (uint32_t)object->sections.count : 0);
    if (*symbol >= (info.r_extern ? object->symbols.count : object->sections.count))
        return CORRUPT(object, entry, "a relocation names a %s that does not exist",
                       info.r_extern ? "symbol" : "section");
    *included = info.r_extern ? 0 : object->sections.items[*symbol].address;
    return FW_OK;
}

static struct relocation_info read_info(struct reader *reader)
{
    uint64_t bits = read_u64(reader);
    struct relocation_info info;
    memcpy(&info, &bits, sizeof info);
    return info;
}

static fw_status read_relocation(struct relocatable *object, const struct object_section *section,
                                 struct reader *list, struct object_relocation *relocation)
{
    struct relocation_info info = read_info(list);
    bool is_difference = info.r_type == X86_64_RELOC_SUBTRACTOR;
    uint64_t subtracted = 0;
    uint64_t added;
    if (is_difference) {
        struct relocation_info first = info;
        TRY(find_target(object, first, relocation->entry, &relocation->subtracted, &subtracted));
        info = read_info(list);
        if (info.r_address != first.r_address || info.r_length != first.r_length)
            return CORRUPT(object, relocation->entry, "a subtraction lacks its second half");
    }
    TRY(find_target(object, info, relocation->entry, &relocation->symbol, &added));
    relocation->offset = info.r_address;
    relocation->type = elf_type_of(info, is_difference);
    if (relocation->type == R_X86_64_NONE)
        return CORRUPT(object, relocation->entry, "a relocation has an invalid type or size");

    struct reader field = reader_between(section->contents, info.r_address, section->contents.size);
    uint64_t addend = info.r_length == 3 ? read_u64(&field) : (uint64_t)(int32_t)read_u32(&field);
    if (info.r_pcrel)
        addend += info.r_extern ? -(uint64_t)sizeof(uint32_t) : section->address + info.r_address;
    relocation->addend = (int64_t)(addend - added + subtracted);
    return FW_OK;
}

fw_status x86_64_read_macho_relocations(struct relocatable *object, uint32_t section)
{
    const struct object_section *own = &object->sections.items[section];
    for (struct reader list = reader_of(own->macho_relocations); reader_left(&list) > 0;) {
        struct object_relocation relocation = {
            .entry = offset_in_file(object, own->macho_relocations) + list.offset,
            .section = section};
        TRY(read_relocation(object, own, &list, &relocation));
        if (!vector_push(&object->relocations, relocation))
            return FAIL_MEMORY(object->error);
    }
    return FW_OK;
}
