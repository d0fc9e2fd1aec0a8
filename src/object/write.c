#include "object/write.h"

enum { SECTION_ALIGNMENT = 8 };

ElfW(Ehdr) elf_native_header(uint16_t type, uint16_t machine)
{
    return (ElfW(Ehdr)){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
                                    sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB,
                                    EV_CURRENT},
                        .e_type = type,
                        .e_machine = machine,
                        .e_version = EV_CURRENT,
                        .e_ehsize = sizeof(ElfW(Ehdr))};
}

void elf_writer_init(struct elf_writer *elf)
{
    *elf = (struct elf_writer){writer_growing(), writer_growing(), writer_growing(), 0};
    write_zeroes(&elf->file, sizeof(ElfW(Ehdr)));
    write_padding(&elf->file, SECTION_ALIGNMENT);
    write_zeroes(&elf->headers, sizeof(ElfW(Shdr)));
    write_u8(&elf->names, 0);
    elf->section_start = elf->file.size;
}

uint32_t elf_writer_add(struct elf_writer *elf, const char *name, ElfW(Shdr) header)
{
    header.sh_offset = elf->section_start;
    if (header.sh_type != SHT_NOBITS)
        header.sh_size = elf->file.size - elf->section_start;
    return elf_writer_add_written(elf, name, header);
}

uint32_t elf_writer_add_written(struct elf_writer *elf, const char *name, ElfW(Shdr) header)
{
    header.sh_name = (uint32_t)elf->names.size;
    write_string(&elf->names, name);
    write_bytes(&elf->headers, &header, sizeof header);
    write_padding(&elf->file, SECTION_ALIGNMENT);
    elf->section_start = elf->file.size;
    return (uint32_t)(elf->headers.size / sizeof header) - 1;
}

struct writer elf_writer_finish(struct elf_writer *elf, uint16_t type, uint16_t machine)
{
    const char *own_name = ".shstrtab";
    ElfW(Ehdr) header = elf_native_header(type, machine);
    write_bytes(&elf->file, elf->names.data, elf->names.size);
    write_string(&elf->file, own_name);
    header.e_shstrndx =
        (uint16_t)elf_writer_add(elf, own_name, (ElfW(Shdr)){.sh_type = SHT_STRTAB});
    header.e_shnum = (uint16_t)(header.e_shstrndx + 1);
    header.e_shentsize = sizeof(ElfW(Shdr));
    header.e_shoff = elf->file.size;
    write_bytes(&elf->file, elf->headers.data, elf->headers.size);
    write_over(&elf->file, 0, &header, sizeof header);
    elf->file.failed |= elf->headers.failed || elf->names.failed;
    writer_deinit(&elf->headers);
    writer_deinit(&elf->names);
    return elf->file;
}
