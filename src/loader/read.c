#include "loader/read.h"

#include <ar.h>
#include <elf.h>
#include <inttypes.h>

#include "loader/macho_frames.h"
#include "object/macho.h"

static const struct link_arch *const architectures[] = {&link_arch_x86_64, &link_arch_aarch64};

static fw_status read_format(struct relocatable *object, bool with_relocations)
{
    if (is_macho(object->file))
        return relocatable_read_macho(object);
    if (bytes_start_with(object->file, ELFMAG))
        return relocatable_read_elf(object, with_relocations);
    if (bytes_start_with(object->file, ARMAG))
        return REFUSE(object, 0, "an archive; load its members one by one");
    if (bytes_start_with(object->file, "BC\xc0\xde"))
        return REFUSE(object, 0, "LLVM bitcode; compile it to machine code, without -flto");
    return CORRUPT(object, 0, "neither an ELF nor a Mach-O file");
}

static fw_status find_arch(const struct relocatable *object, const struct link_arch **arch)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        *arch = architectures[i];
        if (object->machine != 0 &&
            object->machine == (object->is_macho ? (*arch)->macho_cpu : (*arch)->elf_machine))
            return FW_OK;
    }
    return REFUSE(object,
                  object->is_macho ? offsetof(struct mach_header_64, cputype)
                                   : offsetof(Elf64_Ehdr, e_machine),
                  "its architecture (0x%x) is not supported", object->machine);
}

static fw_status check_relocation(const struct relocatable *object, const struct link_arch *arch,
                                  const struct object_relocation *relocation)
{
    const struct object_section *section = &object->sections.items[relocation->section];
    const struct relocation_kind *kind = arch->kind_of(relocation->type);
    struct bytes field;
    if (!kind)
        return REFUSE(object, relocation->entry, "relocations of type %u are not supported",
                      relocation->type);
    if (!bytes_slice(section->contents, relocation->offset, kind->size, &field))
        return CORRUPT(object, relocation->entry,
                       "a relocation at 0x%" PRIx64 " lies outside %.100s, which has 0x%zx bytes",
                       relocation->offset, section->name, section->contents.size);
    return FW_OK;
}

fw_status object_read(struct relocatable *object, bool with_relocations,
                      const struct link_arch **arch)
{
    TRY(read_format(object, with_relocations));
    TRY(find_arch(object, arch));
    for (uint32_t i = 1; with_relocations && object->is_macho && i < object->sections.count; i++) {
        enum section_kind kind = object->sections.items[i].kind;
        size_t first = object->relocations.count;
        if (kind != SECTION_NOT_LOADED)
            TRY((*arch)->read_macho_relocations(object, i));
        if (kind == SECTION_EH_FRAME)
            TRY(macho_relocate_frames(object, *arch, i, first));
    }
    for (size_t i = 0; i < object->relocations.count; i++)
        TRY(check_relocation(object, *arch, &object->relocations.items[i]));
    return FW_OK;
}
