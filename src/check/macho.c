#include "check/macho.h"

#include "loader/read.h"
#include "object/write.h"

/* Added to each address, so that none is 0. */
enum { BASE = 0x10000 };

static uint64_t address_of(const struct relocatable *object, uint32_t index)
{
    const struct object_symbol *symbol = &object->symbols.items[index];
    return index == 0 ? 0 : BASE + object->sections.items[symbol->section].address + symbol->value;
}

/* A personality routine's slot does not exist, so any address that is not null stands for it. */
static fw_status relocate_frames(const struct relocatable *object, const struct link_arch *arch,
                                 uint8_t *copy)
{
    for (size_t i = 0; i < object->relocations.count; i++) {
        const struct object_relocation *relocation = &object->relocations.items[i];
        const struct object_section *section = &object->sections.items[relocation->section];
        struct relocation_values values = {.symbol = address_of(object, relocation->symbol),
                                           .addend = (uint64_t)relocation->addend -
                                                     address_of(object, relocation->subtracted),
                                           .place = BASE + section->address + relocation->offset,
                                           .slot = BASE / 2};
        uint8_t *field = copy + offset_in_file(object, section->contents) + relocation->offset;
        if (section->kind == SECTION_EH_FRAME && !arch->apply(relocation->type, field, &values))
            return CORRUPT(object, relocation->entry, "a relocation of __eh_frame is out of range");
    }
    return FW_OK;
}

/* As zeroes they count as padding, which needs no table. Each byte is cleared once at most. */
static void clear_jump_tables(const struct relocatable *object, uint8_t *copy)
{
    uint64_t cleared_end = 0;
    for (struct reader list = reader_of(object->data_in_code); reader_left(&list) > 0;) {
        uint64_t address = read_u32(&list);
        uint64_t size = read_u32(&list) & UINT16_MAX; /* its kind lies above */
        for (size_t i = 1; i < object->sections.count && address >= cleared_end; i++) {
            const struct object_section *section = &object->sections.items[i];
            struct bytes table;
            if (section->kind != SECTION_CODE || size == 0 ||
                !bytes_slice(section->contents, address - section->address, size, &table))
                continue;
            memset(copy + offset_in_file(object, table), 0, table.size);
            cleared_end = address + size;
        }
    }
}

static void add_sections(const struct relocatable *object, struct elf_writer *elf)
{
    for (size_t i = 1; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        bool is_code = section->kind == SECTION_CODE;
        elf_writer_add_written(elf, section->name,
                               (ElfW(Shdr)){.sh_type = SHT_PROGBITS,
                                            .sh_flags = SHF_ALLOC | (is_code ? SHF_EXECINSTR : 0),
                                            .sh_addr = BASE + section->address,
                                            .sh_offset = offset_in_file(object, section->contents),
                                            .sh_size = section->contents.size});
    }
}

/* The symbols' names are in the copy, all of which serves as the string table. */
static void add_symbols(const struct relocatable *object, struct elf_writer *elf)
{
    uint32_t names = elf_writer_add_written(
        elf, ".strtab", (ElfW(Shdr)){.sh_type = SHT_STRTAB, .sh_size = elf->file.size});
    write_zeroes(&elf->file, sizeof(ElfW(Sym)));
    for (size_t i = 0; i < object->symbols.count; i++) {
        const struct object_symbol *symbol = &object->symbols.items[i];
        if (!symbol->is_function || !*symbol->name)
            continue;
        ElfW(Sym)
            entry = {.st_name = (uint32_t)offset_in_file(object, bytes_of_string(symbol->name)),
                     .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                     .st_shndx = (uint16_t)symbol->section,
                     .st_value = symbol->value};
        write_bytes(&elf->file, &entry, sizeof entry);
    }
    elf_writer_add(
        elf, ".symtab",
        (ElfW(Shdr)){.sh_type = SHT_SYMTAB, .sh_link = names, .sh_entsize = sizeof(ElfW(Sym))});
}

/* The ELF header takes the place of Mach-O's header and first load command. */
static fw_status convert(const struct relocatable *object, const struct link_arch *arch,
                         struct writer *result)
{
    struct elf_writer elf;
    elf_writer_init(&elf);
    size_t skipped = MIN(elf.file.size, object->file.size);
    write_bytes(&elf.file, object->file.data + skipped, object->file.size - skipped);
    write_u8(&elf.file, 0);
    fw_status status = elf.file.failed ? FW_OK : relocate_frames(object, arch, elf.file.data);
    if (!elf.file.failed)
        clear_jump_tables(object, elf.file.data);
    add_sections(object, &elf);
    add_symbols(object, &elf);
    *result = elf_writer_finish(&elf, ET_REL, (uint16_t)arch->elf_machine);
    return result->failed ? FAIL_MEMORY(object->error) : status;
}

fw_status macho_as_elf(const char *name, struct bytes contents, struct writer *elf, fw_error *error)
{
    struct relocatable object = {.name = name, .file = contents, .error = error};
    const struct link_arch *arch;
    *elf = writer_growing();
    fw_status status = object_read(&object, true, &arch);
    if (status == FW_OK)
        status = convert(&object, arch, elf);
    relocatable_deinit(&object);
    return status;
}
