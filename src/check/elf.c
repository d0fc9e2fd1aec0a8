/* Finds the tables and the code in an ELF file. */
#include "object/elf.h"
#include "base/error.h"
#include "base/text.h"
#include "check/object.h"
#include "symbols/relocate.h"
#include "tables/search.h"

static bool is_debug_frame(const char *name)
{
    return strcmp(name, ".debug_frame") == 0 || strcmp(name, ".zdebug_frame") == 0;
}

static bool is_table(const char *name)
{
    return strcmp(name, ".eh_frame") == 0 || strcmp(name, "__eh_frame") == 0 ||
           is_debug_frame(name);
}

static bool is_relocated(const char *name)
{
    return is_table(name) || text_starts_with(name, ".ARM.exidx");
}

/* False, after a fault, if its contents cannot be read. */
static bool read_part(struct object *object, Elf_Scn *section, const GElf_Shdr *header,
                      struct part *part)
{
    const char *name = elf_file_section_name(&object->file, header);
    bool is_packed = (header->sh_flags & SHF_COMPRESSED) || name[0] == '\0' || name[1] == 'z';
    *part = (struct part){.name = name,
                          .address = header->sh_addr,
                          .size = header->sh_size,
                          .file_offset = is_packed ? FW_NO_OFFSET : header->sh_offset};
    Elf_Data *data = elf_file_contents(&object->file, section);
    part->bytes = bytes_of_data(data);
    if (!data && header->sh_size > 0)
        object_fault(object, part, 0, "the section cannot be read: %s", elf_errmsg(-1));
    return data != NULL;
}

static struct part part_of_segment(struct object *object, const char *name,
                                   const GElf_Phdr *segment)
{
    struct part part = {name, {0}, segment->p_vaddr, segment->p_memsz, segment->p_offset};
    bytes_slice(elf_file_bytes(&object->file), segment->p_offset, segment->p_filesz, &part.bytes);
    return part;
}

static int compare_parts(const void *left, const void *right)
{
    return THREE_WAY(((const struct part *)left)->address, ((const struct part *)right)->address);
}

static bool list_code(struct object *object)
{
    const struct elf_file *file = &object->file;
    bool has_memory = true;
    GElf_Shdr header;
    struct part part;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (section_is_code(&header) && header.sh_size > 0 &&
            read_part(object, section, &header, &part))
            has_memory &= vector_push(&object->code, part);
    }
    GElf_Phdr segment;
    for (int i = 0; file->header.e_shoff == 0 && gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            has_memory &= vector_push(&object->code, part_of_segment(object, "LOAD", &segment));
    }
    vector_sort(&object->code, compare_parts);
    return has_memory;
}

/* As unwinders find their tables. The part's name is NULL if there is none. */
static struct part find_segment(struct object *object, uint32_t type, const char *name)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object->file.elf, i, &segment); i++) {
        if (segment.p_type == type && segment.p_filesz > 0)
            return part_of_segment(object, name, &segment);
    }
    return (struct part){0};
}

/* Without section headers: from where the header points to the end of that segment. */
static struct part table_of_header(struct object *object, const struct part *header)
{
    struct cfi_section section = object_header_section(object, header);
    struct bytes contents = elf_file_bytes(&object->file);
    struct eh_frame_hdr parsed;
    struct elf_image image;
    struct fault fault;
    if (!eh_frame_hdr_parse(&section, &parsed, &fault) || !elf_parse(contents, &image, &fault))
        return (struct part){0};
    struct bytes rest = elf_bytes_at(&image, parsed.eh_frame_address);
    return rest.size == 0 ? (struct part){0}
                          : (struct part){".eh_frame", rest, parsed.eh_frame_address, 0,
                                          (uint64_t)(rest.data - contents.data)};
}

static bool check_table(struct object *object, const struct part *table, struct part *header)
{
    entry_vector entries = {0};
    size_t faults = object->totals->faults;
    bool is_debug = is_debug_frame(table->name);
    bool has_memory = check_records(object, table, is_debug, &entries);
    if (!is_debug && header->name) {
        /* After a fault the list may be short, and the header would be blamed for it. */
        if (has_memory && object->totals->faults == faults)
            has_memory = check_header(object, header, table, &entries);
        header->name = NULL;
    }
    vector_deinit(&entries);
    return has_memory;
}

static bool check_tables(struct object *object)
{
    const struct elf_file *file = &object->file;
    struct part header = find_segment(object, PT_GNU_EH_FRAME, ".eh_frame_hdr");
    struct part table;
    object->has_header = header.name != NULL;
    bool has_memory = true;
    GElf_Shdr entry;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &entry));) {
        if (is_table(elf_file_section_name(file, &entry)) && entry.sh_type != SHT_NOBITS &&
            read_part(object, section, &entry, &table))
            has_memory &= check_table(object, &table, &header);
    }
    if (!header.name || !has_memory)
        return has_memory;
    table = file->header.e_shoff == 0 ? table_of_header(object, &header) : (struct part){0};
    return table.name ? check_table(object, &table, &header)
                      : check_header(object, &header, &table, &(entry_vector){0});
}

static bool check_arm_tables(struct object *object)
{
    const struct elf_file *file = &object->file;
    bool has_memory = true;
    GElf_Shdr header;
    struct part part;
    if (file->header.e_type != ET_REL) {
        part = find_segment(object, PT_ARM_EXIDX, ".ARM.exidx");
        if (part.name && part.bytes.size == 0)
            object_fault(object, &part, 0, "the segment lies outside the file");
        return !part.name || check_exidx(object, &part);
    }
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (text_starts_with(elf_file_section_name(file, &header), ".ARM.extab") &&
            read_part(object, section, &header, &part))
            has_memory &= vector_push(&object->extabs, part);
    }
    vector_sort(&object->extabs, compare_parts);
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (header.sh_type == SHT_ARM_EXIDX && read_part(object, section, &header, &part))
            has_memory &= check_exidx(object, &part);
    }
    return has_memory;
}

fw_status check_elf(struct object *object, fw_error *error)
{
    const GElf_Ehdr *header = &object->file.header;
    if (header->e_type != ET_REL && header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s: not an executable, a library or an object file", object->file.name);
    object->arch = arch_by_machine(header->e_machine);
    if ((!object->arch && header->e_machine != EM_386) || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "%s: its architecture (%u) is not supported",
                    object->file.name, header->e_machine);
    object->totals->objects++;
    if (header->e_type == ET_REL) {
        if (!relocate_is_placed(&object->file))
            relocate_place_sections(&object->file);
        TRY(relocate_sections(&object->file, is_relocated, error));
    }
    size_t faults = object->totals->faults;
    /* Code whose entry is corrupt is not reported a second time. */
    return list_code(object) && check_tables(object) &&
                   (header->e_machine != EM_ARM || check_arm_tables(object)) &&
                   (object->totals->faults > faults || check_coverage(object))
               ? FW_OK
               : FAIL_MEMORY(error);
}
