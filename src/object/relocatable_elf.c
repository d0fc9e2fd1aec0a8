#include <elf.h>

#include "object/relocatable.h"

enum { SHT_CREL = 0x40000014, SHN_X86_64_LCOMMON = 0xff02 };

struct elf_reading {
    struct relocatable *object;
    Elf64_Ehdr header;
    struct bytes headers;
    uint32_t symbol_table; /* its section, or 0 */
};

static Elf64_Shdr header_of(const struct elf_reading *elf, size_t index)
{
    Elf64_Shdr header = {0};
    if (index < elf->headers.size / sizeof header)
        memcpy(&header, elf->headers.data + index * sizeof header, sizeof header);
    return header;
}

static fw_status read_file_header(struct elf_reading *elf)
{
    struct relocatable *object = elf->object;
    Elf64_Ehdr *header = &elf->header;
    if (object->file.size < sizeof *header)
        return CORRUPT(object, object->file.size, "the file ends inside its header");
    memcpy(header, object->file.data, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return REFUSE(object, EI_CLASS, "32-bit and big-endian files are not supported");
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shoff == 0)
        return CORRUPT(object, offsetof(Elf64_Ehdr, e_shoff), "it has no valid section headers");
    object->machine = header->e_machine;
    object->is_linked = header->e_type != ET_REL;

    /* Numbers that are too large for the file's header are in that of section 0. */
    bytes_slice(object->file, header->e_shoff, sizeof(Elf64_Shdr), &elf->headers);
    uint64_t count = header->e_shnum ?: MAX(MIN(header_of(elf, 0).sh_size, UINT32_MAX), 1);
    return relocatable_claim(object, offsetof(Elf64_Ehdr, e_shoff), "the section headers",
                             header->e_shoff, count * sizeof(Elf64_Shdr), &elf->headers);
}

/* Whether the name is `stem`, perhaps with a dot and more. */
static bool is_named(const struct object_section *section, const char *stem)
{
    size_t length = strlen(stem);
    return strncmp(section->name, stem, length) == 0 &&
           (section->name[length] == 0 || section->name[length] == '.');
}

static void set_priority(struct object_section *section)
{
    const char *dot = strrchr(section->name, '.');
    section->is_reversed = is_named(section, ".ctors") || is_named(section, ".dtors");
    section->priority = DEFAULT_PRIORITY;
    if (dot && dot != section->name) {
        uint32_t number = (uint32_t)MIN(strtoul(dot + 1, NULL, 10), DEFAULT_PRIORITY - 1);
        section->priority = section->is_reversed ? DEFAULT_PRIORITY - 1 - number : number;
    }
}

static enum section_kind kind_of(const struct object_section *section, const Elf64_Shdr *header)
{
    if (!(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NULL)
        return SECTION_NOT_LOADED;
    if (header->sh_flags & SHF_EXECINSTR)
        return SECTION_CODE;
    if (strcmp(section->name, ".eh_frame") == 0)
        return SECTION_EH_FRAME;
    if (header->sh_type == SHT_INIT_ARRAY || is_named(section, ".ctors"))
        return SECTION_CONSTRUCTORS;
    if (header->sh_type == SHT_FINI_ARRAY || is_named(section, ".dtors"))
        return SECTION_DESTRUCTORS;
    return (header->sh_flags & SHF_WRITE) && !is_named(section, ".data.rel.ro") ? SECTION_DATA
                                                                                : SECTION_CONSTANT;
}

static const char *unsupported_in(const struct object_section *section, const Elf64_Shdr *header)
{
    uint64_t flags = header->sh_flags;
    if (flags & SHF_TLS)
        return "thread-local storage";
    if (is_named(section, ".note.GNU-stack") && (flags & SHF_EXECINSTR))
        return "an executable stack";
    if ((flags & SHF_EXECINSTR) && (flags & SHF_WRITE))
        return "writable code";
    if ((flags & SHF_ALLOC) && (flags & SHF_COMPRESSED))
        return "a compressed section that is loaded";
    if (header->sh_size > 0 && (!strcmp(section->name, ".init") || !strcmp(section->name, ".fini")))
        return "code for the linker to splice into _init or _fini";
    if (header->sh_type == SHT_PREINIT_ARRAY)
        return "a pre-initializer";
    if (header->sh_type == SHT_REL || header->sh_type == SHT_CREL)
        return "a form of relocations other than RELA";
    return NULL;
}

static fw_status read_section(struct elf_reading *elf, size_t index, struct bytes names)
{
    struct relocatable *object = elf->object;
    Elf64_Shdr header = index > 0 ? header_of(elf, index) : (Elf64_Shdr){0};
    struct object_section section = {.size = header.sh_size,
                                     .alignment = header.sh_addralign ?: 1,
                                     .address = header.sh_addr,
                                     .header = elf->header.e_shoff + index * sizeof header};
    TRY(relocatable_claim_name(object, section.header, names, header.sh_name, &section.name));
    if (header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL)
        TRY(relocatable_claim(object, section.header, section.name, header.sh_offset,
                              header.sh_size, &section.contents));
    section.kind = kind_of(&section, &header);
    section.unsupported = unsupported_in(&section, &header);
    set_priority(&section);
    object->has_dwarf |= is_named(&section, ".debug_info") || is_named(&section, ".zdebug_info");
    if (header.sh_type == SHT_SYMTAB)
        elf->symbol_table = (uint32_t)index;
    return vector_push(&object->sections, section) ? FW_OK : FAIL_MEMORY(object->error);
}

static fw_status read_sections(struct elf_reading *elf)
{
    uint32_t index = elf->header.e_shstrndx;
    Elf64_Shdr table = header_of(elf, index == SHN_XINDEX ? header_of(elf, 0).sh_link : index);
    struct bytes names;
    TRY(relocatable_claim(elf->object, offsetof(Elf64_Ehdr, e_shstrndx), "the sections' names",
                          table.sh_offset, table.sh_size, &names));
    for (size_t i = 0; i < elf->headers.size / sizeof table; i++)
        TRY(read_section(elf, i, names));
    return FW_OK;
}

static fw_status read_group(struct relocatable *object, const struct object_section *group)
{
    struct reader members = reader_of(group->contents);
    bool is_comdat = read_u32(&members) & GRP_COMDAT;
    while (reader_left(&members) > 0) {
        uint64_t field = offset_in_file(object, group->contents) + members.offset;
        uint32_t index = read_u32(&members);
        if (index == 0 || index >= object->sections.count)
            return CORRUPT(object, field, "a group names a section that does not exist");
        object->sections.items[index].is_comdat = is_comdat;
    }
    return FW_OK;
}

static void place_symbol(const struct relocatable *object, uint32_t index, uint32_t extended,
                         struct object_symbol *symbol)
{
    if (index == SHN_UNDEF) {
        symbol->place = SYMBOL_UNDEFINED;
    } else if (index == SHN_ABS) {
        symbol->place = SYMBOL_ABSOLUTE;
    } else if (index == SHN_COMMON || index == SHN_X86_64_LCOMMON) {
        symbol->place = SYMBOL_COMMON;
    } else {
        symbol->place = SYMBOL_IN_SECTION;
        symbol->section = index == SHN_XINDEX ? extended : index < SHN_LORESERVE ? index : 0;
        if (object->is_linked && symbol->section < object->sections.count)
            symbol->value -= object->sections.items[symbol->section].address;
    }
}

static fw_status read_symbols(const struct elf_reading *elf, struct bytes extended_indices)
{
    struct relocatable *object = elf->object;
    struct bytes table = object->sections.items[elf->symbol_table].contents;
    uint32_t link = header_of(elf, elf->symbol_table).sh_link;
    struct bytes names = object->sections.items[link < object->sections.count ? link : 0].contents;
    struct reader indices = reader_of(extended_indices);
    read_u32(&indices);
    TRY(relocatable_add_symbol(object, (struct object_symbol){"", .place = SYMBOL_ABSOLUTE}));
    Elf64_Sym entry;
    for (size_t at = sizeof entry; at + sizeof entry <= table.size; at += sizeof entry) {
        memcpy(&entry, table.data + at, sizeof entry);
        unsigned type = ELF64_ST_TYPE(entry.st_info);
        unsigned binding = ELF64_ST_BIND(entry.st_info);
        struct object_symbol symbol = {.value = entry.st_value,
                                       .size = entry.st_size,
                                       .entry = offset_in_file(object, table) + at,
                                       .is_global = binding != STB_LOCAL,
                                       .is_weak = binding == STB_WEAK || binding == STB_GNU_UNIQUE,
                                       .is_hidden =
                                           ELF64_ST_VISIBILITY(entry.st_other) != STV_DEFAULT,
                                       .is_function = type == STT_FUNC};
        TRY(relocatable_claim_name(object, symbol.entry, names, entry.st_name, &symbol.name));
        symbol.unsupported = type == STT_TLS         ? "thread-local storage"
                             : type == STT_GNU_IFUNC ? "an indirect function (ifunc)"
                             : strcmp(symbol.name, "__gnu_lto_slim") == 0
                                 ? "a file for link-time optimization"
                                 : NULL;
        place_symbol(object, entry.st_shndx, read_u32(&indices), &symbol);
        TRY(relocatable_add_symbol(object, symbol));
    }
    return FW_OK;
}

static fw_status read_relocations(const struct elf_reading *elf, size_t index)
{
    struct relocatable *object = elf->object;
    const struct object_section *list = &object->sections.items[index];
    Elf64_Shdr header = header_of(elf, index);
    Elf64_Rela entry;
    if (header.sh_info >= object->sections.count || header.sh_link != elf->symbol_table ||
        list->size % sizeof entry != 0)
        return CORRUPT(object, list->header, "%.100s has a wrong size, section or symbol table",
                       list->name);
    if (object->sections.items[header.sh_info].kind == SECTION_NOT_LOADED)
        return FW_OK;
    for (size_t at = 0; at < list->contents.size; at += sizeof entry) {
        memcpy(&entry, list->contents.data + at, sizeof entry);
        struct object_relocation relocation = {entry.r_offset,
                                               entry.r_addend,
                                               header.sh_offset + at,
                                               header.sh_info,
                                               (uint32_t)ELF64_R_TYPE(entry.r_info),
                                               (uint32_t)ELF64_R_SYM(entry.r_info),
                                               0};
        if (relocation.symbol >= object->symbols.count)
            return CORRUPT(object, relocation.entry,
                           "a relocation names a symbol that does not exist");
        if (!vector_push(&object->relocations, relocation))
            return FAIL_MEMORY(object->error);
    }
    return FW_OK;
}

fw_status relocatable_read_elf(struct relocatable *object, bool with_relocations)
{
    struct elf_reading elf = {.object = object};
    TRY(read_file_header(&elf));
    TRY(read_sections(&elf));
    struct bytes extended_indices = {0};
    for (size_t i = 1; i < object->sections.count; i++) {
        if (header_of(&elf, i).sh_type == SHT_GROUP)
            TRY(read_group(object, &object->sections.items[i]));
        if (header_of(&elf, i).sh_type == SHT_SYMTAB_SHNDX)
            extended_indices = object->sections.items[i].contents;
    }
    TRY(read_symbols(&elf, extended_indices));
    for (size_t i = 1; with_relocations && !object->is_linked && i < object->sections.count; i++) {
        if (header_of(&elf, i).sh_type == SHT_RELA)
            TRY(read_relocations(&elf, i));
    }
    return FW_OK;
}
