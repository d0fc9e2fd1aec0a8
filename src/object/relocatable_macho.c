/* Each section has a symbol of its own number, and the file's symbols follow those. */
#include "base/text.h"
#include "object/macho.h"
#include "object/relocatable.h"

bool is_macho(struct bytes file)
{
    struct reader reader = reader_of(file);
    uint32_t magic = read_u32(&reader);
    return magic == MH_MAGIC_64 || magic == MH_MAGIC || magic == FAT_CIGAM;
}

/* Zeroes if too few bytes are left. */
static void read_struct(struct reader *reader, void *to, size_t size)
{
    struct bytes bytes = read_bytes(reader, size);
    memset(to, 0, size);
    if (bytes.data)
        memcpy(to, bytes.data, size);
}

static enum section_kind kind_of(const struct section_64 *header, const char *name)
{
    unsigned type = header->flags & SECTION_TYPE;
    if (header->flags & S_ATTR_DEBUG)
        return SECTION_NOT_LOADED;
    if (strcmp(name, "__eh_frame") == 0)
        return SECTION_EH_FRAME;
    if (header->flags & (S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS))
        return SECTION_CODE;
    if (type == S_MOD_INIT_FUNC_POINTERS || type == S_MOD_TERM_FUNC_POINTERS)
        return type == S_MOD_INIT_FUNC_POINTERS ? SECTION_CONSTRUCTORS : SECTION_DESTRUCTORS;
    return strncmp(header->segname, "__TEXT", sizeof header->segname) == 0 ||
                   strcmp(name, "__const") == 0
               ? SECTION_CONSTANT
               : SECTION_DATA;
}

static const char *unsupported_in(unsigned type, const char *name)
{
    if (type >= S_THREAD_LOCAL_REGULAR && type <= S_THREAD_LOCAL_INIT_FUNCTION_POINTERS)
        return "thread-local storage";
    if (text_starts_with(name, "__objc_"))
        return "Objective-C";
    bool is_known = type <= S_LITERAL_POINTERS || type == S_16BYTE_LITERALS ||
                    (type >= S_MOD_INIT_FUNC_POINTERS && type <= S_GB_ZEROFILL);
    return is_known ? NULL : "a section of this type";
}

static fw_status read_section(struct relocatable *object, struct reader *command)
{
    struct object_section section = {.header = command->offset, .priority = DEFAULT_PRIORITY};
    struct section_64 header;
    read_struct(command, &header, sizeof header);
    if (command->failed || object->sections.count > MAX_SECT)
        return CORRUPT(object, section.header, "a segment claims more sections than it can have");
    unsigned type = header.flags & SECTION_TYPE;
    section.name =
        memcpy(object->section_names[object->sections.count], header.sectname, MACHO_NAME_SIZE);
    section.kind = kind_of(&header, section.name);
    section.unsupported = unsupported_in(type, section.name);
    section.size = header.size;
    section.address = header.addr;
    section.alignment = (uint64_t)1 << MIN(header.align, 63);
    if (type != S_ZEROFILL && type != S_GB_ZEROFILL && type != S_THREAD_LOCAL_ZEROFILL)
        TRY(relocatable_claim(object, section.header, section.name, header.offset, header.size,
                              &section.contents));
    TRY(relocatable_claim(object, section.header, "the relocations", header.reloff,
                          header.nreloc * (uint64_t)sizeof(struct relocation_info),
                          &section.macho_relocations));
    if (strcmp(section.name, "__compact_unwind") == 0)
        object->compact_unwind_count = header.size / COMPACT_UNWIND_ENTRY_SIZE;
    return vector_push(&object->sections, section) ? FW_OK : FAIL_MEMORY(object->error);
}

static fw_status read_segment(struct relocatable *object, struct reader command)
{
    size_t offset = command.offset;
    struct segment_command_64 segment;
    read_struct(&command, &segment, sizeof segment);
    if (command.failed)
        return CORRUPT(object, offset, "a segment command is too short");
    for (uint32_t i = 0; i < segment.nsects; i++)
        TRY(read_section(object, &command));
    return FW_OK;
}

static void place_symbol(const struct relocatable *object, const struct nlist_64 *entry,
                         struct object_symbol *symbol)
{
    unsigned type = entry->n_type & N_STAB ? N_ABS : entry->n_type & N_TYPE;
    if (type == N_UNDF && entry->n_value != 0) {
        unsigned alignment = entry->n_desc >> 8 & 0xf;
        symbol->place = SYMBOL_COMMON;
        symbol->size = entry->n_value;
        symbol->value = alignment ? 1u << alignment : 16;
    } else if (type == N_UNDF) {
        symbol->place = SYMBOL_UNDEFINED;
        symbol->is_weak = entry->n_desc & N_WEAK_REF;
    } else if (type == N_SECT) {
        symbol->place = SYMBOL_IN_SECTION;
        symbol->section = entry->n_sect;
        symbol->is_weak = entry->n_desc & N_WEAK_DEF;
        symbol->unsupported = entry->n_desc & N_SYMBOL_RESOLVER ? "a symbol resolver" : NULL;
        if (symbol->section < object->sections.count)
            symbol->value -= object->sections.items[symbol->section].address;
    } else {
        symbol->place = SYMBOL_ABSOLUTE;
        symbol->unsupported = type == N_ABS ? NULL : "an indirect symbol";
    }
}

static fw_status read_symbols(struct relocatable *object, struct reader command)
{
    size_t offset = command.offset;
    struct symtab_command table;
    struct nlist_64 entry;
    struct bytes entries;
    struct bytes names;
    read_struct(&command, &table, sizeof table);
    TRY(relocatable_claim(object, offset, "the symbols", table.symoff,
                          table.nsyms * (uint64_t)sizeof entry, &entries));
    TRY(relocatable_claim(object, offset, "the symbols' names", table.stroff, table.strsize,
                          &names));
    for (uint32_t i = 0; i < object->sections.count; i++)
        TRY(relocatable_add_symbol(
            object, (struct object_symbol){"", .section = i,
                                           .place = i ? SYMBOL_IN_SECTION : SYMBOL_ABSOLUTE}));
    for (size_t at = 0; at < entries.size; at += sizeof entry) {
        memcpy(&entry, entries.data + at, sizeof entry);
        struct object_symbol symbol = {.value = entry.n_value,
                                       .entry = table.symoff + at,
                                       .is_global = (entry.n_type & (N_STAB | N_EXT)) == N_EXT,
                                       .is_hidden = entry.n_type & N_PEXT};
        TRY(relocatable_claim_name(object, symbol.entry, names, entry.n_strx, &symbol.name));
        /* The assembler's own labels begin with "l" or "L". */
        symbol.is_function = symbol.name[0] != 'l' && symbol.name[0] != 'L';
        symbol.name += symbol.name[0] == '_';
        place_symbol(object, &entry, &symbol);
        TRY(relocatable_add_symbol(object, symbol));
    }
    return FW_OK;
}

static fw_status read_commands(struct relocatable *object, const struct mach_header_64 *header)
{
    struct bytes all;
    TRY(relocatable_claim(object, offsetof(struct mach_header_64, sizeofcmds), "the load commands",
                          sizeof *header, header->sizeofcmds, &all));
    struct reader symbols = {0};
    uint64_t end = sizeof *header + all.size;
    uint64_t at = sizeof *header;
    for (uint32_t i = 0; i < header->ncmds; i++) {
        struct reader fields = reader_between(object->file, at, end);
        uint32_t type = read_u32(&fields);
        uint32_t size = read_u32(&fields);
        if (size < 2 * sizeof(uint32_t) || size > end - at ||
            (type == LC_SYMTAB && size < sizeof(struct symtab_command)))
            return CORRUPT(object, at, "a load command has an impossible size");
        struct reader command = reader_between(object->file, at, at + size);
        if (type == LC_SEGMENT_64)
            TRY(read_segment(object, command));
        if (type == LC_SYMTAB)
            symbols = command;
        if (type == LC_DATA_IN_CODE) {
            uint32_t offset = read_u32(&fields);
            TRY(relocatable_claim(object, at, "the list of data in code", offset, read_u32(&fields),
                                  &object->data_in_code));
        }
        at += size;
    }
    return read_symbols(object, symbols);
}

fw_status relocatable_read_macho(struct relocatable *object)
{
    struct reader reader = reader_of(object->file);
    struct mach_header_64 header;
    read_struct(&reader, &header, sizeof header);
    if (reader.failed)
        return CORRUPT(object, object->file.size, "the file ends inside its header");
    if (header.magic != MH_MAGIC_64)
        return REFUSE(object, 0, "32-bit and universal Mach-O files are not supported");
    if (header.filetype != MH_OBJECT)
        return REFUSE(object, offsetof(struct mach_header_64, filetype),
                      "of Mach-O files, only object files (.o) are supported");
    object->is_macho = true;
    object->machine = header.cputype;
    object->section_names = calloc(MAX_SECT + 1, sizeof *object->section_names);
    if (!object->section_names ||
        !vector_push(&object->sections, (struct object_section){"", .alignment = 1}))
        return FAIL_MEMORY(object->error);
    return read_commands(object, &header);
}
