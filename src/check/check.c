/* Finds the objects in a file, and the tables and the code in each. */
#include <ar.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "check/macho.h"
#include "check/object.h"
#include "object/elf.h"
#include "object/relocatable.h"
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
    return is_table(name) || bytes_start_with(bytes_of_string(name), ".ARM.exidx");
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
        if (bytes_start_with(bytes_of_string(elf_file_section_name(file, &header)), ".ARM.extab") &&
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

static fw_status check_opened(struct object *object, fw_error *error)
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

static fw_status open_object(struct elf_file *file, const char *name, bool is_path,
                             struct bytes contents, fw_error *error)
{
    if (!is_macho(contents))
        return is_path ? elf_file_open(file, name, error)
                       : elf_file_open_copy(file, name, contents, error);
    struct writer elf;
    fw_status status = macho_as_elf(name, contents, &elf, error);
    if (status == FW_OK)
        status = elf_file_open_copy(file, name, writer_bytes(&elf), error);
    writer_deinit(&elf);
    return status;
}

static fw_status check_object(const char *name, bool is_path, struct bytes contents,
                              const struct check_listener *listener, struct check_totals *totals,
                              fw_error *error)
{
    struct object object = {.listener = listener, .totals = totals};
    TRY(open_object(&object.file, name, is_path, contents, error));
    fw_status status = check_opened(&object, error);
    vector_deinit(&object.code);
    vector_deinit(&object.extabs);
    range_map_deinit(&object.covered);
    elf_file_close(&object.file);
    return status;
}

static void check_member(const char *archive, Elf *member, const struct check_listener *listener,
                         struct check_totals *totals)
{
    const Elf_Arhdr *header = elf_getarhdr(member);
    if (!header || header->ar_name[0] == '/') /* the archive's own tables */
        return;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s(%s)", archive, header->ar_name);
    struct bytes contents = {0};
    contents.data = (const uint8_t *)elf_rawfile(member, &contents.size);
    fw_error error;
    if (!bytes_start_with(contents, ELFMAG) && !is_macho(contents)) {
        listener->skipped(listener->context, name, "neither an ELF nor a Mach-O file");
    } else if (check_object(name, false, contents, listener, totals, &error) != FW_OK) {
        totals->faults++;
        listener->fault(listener->context, error.message);
    }
}

static fw_status check_archive(const char *name, struct bytes contents,
                               const struct check_listener *listener, struct check_totals *totals,
                               fw_error *error)
{
    elf_version(EV_CURRENT);
    Elf *archive = elf_memory((char *)contents.data, contents.size);
    size_t end = SARMAG;
    Elf *member;
    for (Elf_Cmd command = ELF_C_READ_MMAP; (member = elf_begin(-1, command, archive));) {
        size_t size = 0;
        elf_rawfile(member, &size);
        end = (size_t)elf_getbase(member) + size;
        check_member(name, member, listener, totals);
        command = elf_next(member);
        elf_end(member);
    }
    elf_end(archive);
    if (end + 1 < contents.size) /* members are padded to even sizes */
        return FAIL_AT(error, end, "%s: offset 0x%zx: the archive is corrupt", name, end);
    return FW_OK;
}

fw_status check_contents(const char *name, bool is_path, struct bytes contents,
                         const struct check_listener *listener, struct check_totals *totals,
                         fw_error *error)
{
    static const char *const script_starts[] = {"/*", "INPUT", "GROUP", "OUTPUT_FORMAT"};
    for (size_t i = 0; i < COUNT_OF(script_starts); i++) {
        if (bytes_start_with(contents, script_starts[i])) {
            listener->skipped(listener->context, name, "a linker script; check the files it names");
            return FW_OK;
        }
    }
    if (bytes_start_with(contents, "!<thin>\n"))
        return FAIL(error, FW_ERROR_UNSUPPORTED, "%s: a thin archive; check the files it names",
                    name);
    return bytes_start_with(contents, ARMAG)
               ? check_archive(name, contents, listener, totals, error)
               : check_object(name, is_path, contents, listener, totals, error);
}
