#include "object/elf.h"

#include "base/memory.h"

static size_t segment_header_size(const struct elf_image *image)
{
    return image->address_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

/* The fields of the ELF header that locate the two tables. */
struct header {
    uint64_t entry, segments_offset, sections_offset;
    uint16_t type, machine, segment_size, segment_count, section_size, section_count, names_index;
};

static bool read_header(struct bytes file, unsigned address_size, struct header *header)
{
    struct reader reader = reader_between(file, EI_NIDENT, file.size);
    header->type = read_u16(&reader);
    header->machine = read_u16(&reader);
    reader_skip(&reader, sizeof(Elf64_Word)); /* e_version */
    header->entry = read_word(&reader, address_size);
    header->segments_offset = read_word(&reader, address_size);
    header->sections_offset = read_word(&reader, address_size);
    reader_skip(&reader, sizeof(Elf64_Word) + sizeof(Elf64_Half)); /* e_flags, e_ehsize */
    header->segment_size = read_u16(&reader);
    header->segment_count = read_u16(&reader);
    header->section_size = read_u16(&reader);
    header->section_count = read_u16(&reader);
    header->names_index = read_u16(&reader);
    return !reader.failed;
}

bool elf_parse(struct bytes file, struct elf_image *image, struct fault *fault)
{
    if (file.size < EI_NIDENT || memcmp(file.data, ELFMAG, SELFMAG) != 0)
        return fault_at(fault, 0, "not an ELF file");
    if (file.data[EI_CLASS] != ELFCLASS64 && file.data[EI_CLASS] != ELFCLASS32)
        return fault_at(fault, EI_CLASS, "unknown ELF class");
    if (file.data[EI_DATA] != ELFDATA2LSB)
        return fault_at(fault, EI_DATA, "not a little-endian ELF file");

    *image = (struct elf_image){.file = file};
    image->address_size = file.data[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    struct header header;
    if (!read_header(file, image->address_size, &header))
        return fault_at(fault, file.size, "the file ends inside the ELF header");
    image->type = header.type;
    image->machine = header.machine;
    image->entry = header.entry;
    if (header.segment_count == 0)
        return true;
    if (header.segment_size != segment_header_size(image))
        return fault_at(fault, header.segments_offset, "the program headers have the wrong size");
    if (header.segment_count > MAX_SEGMENTS)
        return fault_at(fault, header.segments_offset, "there are more than 256 program headers");
    if (!bytes_slice(file, header.segments_offset,
                     (uint64_t)header.segment_count * header.segment_size, &image->segments))
        return fault_at(fault, header.segments_offset, "the program headers lie outside the file");
    return true;
}

size_t elf_segment_count(const struct elf_image *image)
{
    return image->address_size == 8 ? image->segments.size / sizeof(Elf64_Phdr)
                                    : image->segments.size / sizeof(Elf32_Phdr);
}

#define SEGMENT_FROM(header_type)                                                                  \
    __extension__({                                                                                \
        header_type header;                                                                        \
        memcpy(&header, image->segments.data + index * sizeof header, sizeof header);              \
        (struct elf_segment){                                                                      \
            header.p_type,   header.p_flags, header.p_offset, header.p_vaddr + image->bias,        \
            header.p_filesz, header.p_memsz, header.p_align};                                      \
    })

static ALWAYS_INLINE struct elf_segment segment_at(const struct elf_image *image, size_t index)
{
    return image->address_size == 8 ? SEGMENT_FROM(Elf64_Phdr) : SEGMENT_FROM(Elf32_Phdr);
}

struct elf_segment elf_segment(const struct elf_image *image, size_t index)
{
    return segment_at(image, index);
}

bool elf_find_segment(const struct elf_image *image, uint32_t type, struct elf_segment *segment)
{
    for (size_t i = 0, count = elf_segment_count(image); i < count; i++) {
        if (segment_at(image, i).type == type) {
            *segment = segment_at(image, i);
            return true;
        }
    }
    return false;
}

bool elf_load_segment_at(const struct elf_image *image, uint64_t address,
                         struct elf_segment *segment)
{
    for (size_t i = 0, count = elf_segment_count(image); i < count; i++) {
        struct elf_segment load = segment_at(image, i);
        if (load.type == PT_LOAD && address - load.address < load.memory_size) {
            *segment = load;
            return true;
        }
    }
    return false;
}

bool elf_place(struct elf_image *image, uint64_t address)
{
    struct elf_segment first;
    if (!elf_find_segment(image, PT_LOAD, &first))
        return false;
    image->bias += address - (first.address - first.offset);
    return true;
}

void elf_extent(const struct elf_image *image, uint64_t *start, uint64_t *end)
{
    *start = UINT64_MAX;
    *end = 0;
    for (size_t i = 0, count = elf_segment_count(image); i < count; i++) {
        struct elf_segment load = segment_at(image, i);
        if (load.type == PT_LOAD) {
            *start = MIN(*start, page_start(load.address));
            *end = MAX(*end, load.address + load.memory_size);
        }
    }
    *start = MIN(*start, *end);
}

struct bytes elf_bytes_at(const struct elf_image *image, uint64_t address)
{
    struct elf_segment load;
    if (!elf_load_segment_at(image, address, &load) || !(load.flags & PF_R) ||
        address - load.address >= load.file_size)
        return (struct bytes){0};
    uint64_t skipped = address - load.address;
    struct bytes bytes = {pointer_at(address), (size_t)(load.file_size - skipped)};
    if (image->file.data && !bytes_slice(image->file, load.offset + skipped, bytes.size, &bytes))
        return (struct bytes){0};
    return bytes;
}

bool elf_next_note(struct reader *notes, size_t alignment, struct elf_note *note)
{
    reader_skip(notes, -notes->offset % alignment);
    uint32_t name_size = read_u32(notes);
    uint32_t size = read_u32(notes);
    note->type = read_u32(notes);
    note->owner = read_bytes(notes, name_size);
    reader_skip(notes, -notes->offset % alignment);
    note->description = read_bytes(notes, size);
    return !notes->failed;
}

bool elf_string_is(struct bytes table, uint64_t offset, const char *text)
{
    const struct bytes wanted = {(const uint8_t *)text, strlen(text) + 1};
    struct bytes found;
    return bytes_slice(table, offset, wanted.size, &found) && bytes_equal(found, wanted);
}

struct elf_note elf_find_note(const struct elf_image *image, const char *owner, uint32_t type)
{
    const struct bytes name = {(const uint8_t *)owner, strlen(owner) + 1};
    for (size_t i = 0, count = elf_segment_count(image); i < count; i++) {
        struct elf_segment segment = segment_at(image, i);
        struct bytes bytes;
        /* A core file has only the first page of a module's file. */
        if (segment.type != PT_NOTE ||
            !(bytes_slice(elf_bytes_at(image, segment.address), 0, segment.file_size, &bytes) ||
              bytes_slice(image->file, segment.offset, segment.file_size, &bytes)))
            continue;
        struct reader notes = reader_of(bytes);
        for (struct elf_note note; elf_next_note(&notes, segment.alignment == 8 ? 8 : 4, &note);) {
            note.address = segment.address + notes.offset - note.description.size;
            if (note.type == type && bytes_equal(note.owner, name))
                return note;
        }
    }
    return (struct elf_note){0};
}

__attribute__((flatten)) struct bytes elf_build_id(const struct elf_image *image)
{
    struct bytes id = elf_find_note(image, ELF_NOTE_GNU, NT_GNU_BUILD_ID).description;
    return id.size <= MAX_BUILD_ID_SIZE ? id : (struct bytes){0};
}

struct section_header {
    uint32_t name, type, link;
    uint64_t flags, address, offset, size;
};

static bool read_section(const struct elf_image *image, const struct header *header, uint64_t index,
                         struct section_header *section)
{
    struct reader reader = reader_between(image->file, header->sections_offset, image->file.size);
    reader_skip(&reader, index * header->section_size);
    section->name = read_u32(&reader);
    section->type = read_u32(&reader);
    section->flags = read_word(&reader, image->address_size);
    section->address = read_word(&reader, image->address_size);
    section->offset = read_word(&reader, image->address_size);
    section->size = read_word(&reader, image->address_size);
    section->link = read_u32(&reader);
    return !reader.failed && header->sections_offset != 0 &&
           header->section_size >= sizeof(Elf32_Shdr);
}

bool elf_find_section(const struct elf_image *image, const char *name, struct elf_section *section)
{
    struct header header;
    struct section_header at;
    if (!read_header(image->file, image->address_size, &header) ||
        !read_section(image, &header, 0, &at))
        return false;

    /* Numbers that are too large for the ELF header stand in section 0. */
    uint64_t count = header.section_count ? header.section_count : at.size;
    uint64_t names_index = header.names_index == SHN_XINDEX ? at.link : header.names_index;
    struct bytes names;
    if (!read_section(image, &header, names_index, &at) ||
        !bytes_slice(image->file, at.offset, at.size, &names))
        return false;

    for (uint64_t i = 1; i < count && read_section(image, &header, i, &at); i++) {
        if (!elf_string_is(names, at.name, name))
            continue;
        *section = (struct elf_section){at.flags, at.address + image->bias, {0}};
        return at.type != SHT_NOBITS &&
               bytes_slice(image->file, at.offset, at.size, &section->contents);
    }
    return false;
}
