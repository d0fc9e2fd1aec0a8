/* An ELF file, opened with libelf. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include <framewright/status.h>
#include <gelf.h>

#include "base/reader.h"
#include "base/vector.h"

/* All zeroes is a closed one. Its contents are a private copy, which may be changed. */
struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    char *name;
    void *image;             /* if it is in memory */
    int fd;                  /* otherwise; -1 once it is dropped */
    VECTOR(void *) unpacked; /* the contents of sections */
};

fw_status elf_file_open(struct elf_file *file, const char *path, fw_error *error);
fw_status elf_file_open_as(struct elf_file *file, const char *name, const char *path,
                           fw_error *error);
fw_status elf_file_open_copy(struct elf_file *file, const char *name, struct bytes image,
                             fw_error *error);
void elf_file_close(struct elf_file *file);

/* The file stays readable. For those who keep more files open than a process has descriptors. */
void elf_file_drop_descriptor(struct elf_file *file);

struct bytes elf_file_bytes(const struct elf_file *file);

/* Empty if it has none. */
struct bytes elf_file_build_id(const struct elf_file *file);

/* The section after `previous`, which is NULL for the first, and its header. */
Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *previous, GElf_Shdr *header);

/* Never NULL. */
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);

/* The first with this name and with contents, or NULL. ".debug_x" also finds ".zdebug_x". */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);

/* Uncompressed. NULL if `section` is, or if the contents cannot be read: see elf_errmsg. */
Elf_Data *elf_file_contents(const struct elf_file *file, Elf_Scn *section);

static inline struct bytes bytes_of_data(const Elf_Data *data)
{
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

static inline bool section_is_code(const GElf_Shdr *header)
{
    return (header->sh_flags & SHF_ALLOC) && (header->sh_flags & SHF_EXECINSTR);
}

#endif
