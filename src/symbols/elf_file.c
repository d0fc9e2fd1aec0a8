#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

static fw_status read_header(struct elf_file *file, const char *name, fw_error *error)
{
    if (!file->elf && errno == ENOMEM)
        return FAIL_MEMORY(error);
    if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header) ||
        file->header.e_type == ET_NONE)
        return FAIL_AT(error, 0, "%s: offset 0: not an ELF file, or one that is cut short", name);
    if (file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "%s: big-endian files are not supported", name);
    /* libelf takes such a file for one without sections. */
    size_t count = 0;
    if (file->header.e_shoff != 0 && (elf_getshdrnum(file->elf, &count) != 0 || count == 0))
        return FAIL_AT(error, file->header.e_shoff,
                       "%s: offset 0x%" PRIx64 ": the file ends before its section headers do",
                       name, file->header.e_shoff);
    file->name = strdup(name);
    return file->name ? FW_OK : FAIL_MEMORY(error);
}

static fw_status finish_opening(struct elf_file *file, const char *name, fw_error *error)
{
    fw_status status = read_header(file, name, error);
    if (status != FW_OK) {
        if (!file->elf && !file->image)
            close(file->fd);
        elf_file_close(file);
    }
    return status;
}

fw_status elf_file_open(struct elf_file *file, const char *path, fw_error *error)
{
    return elf_file_open_as(file, path, path, error);
}

fw_status elf_file_open_as(struct elf_file *file, const char *name, const char *path,
                           fw_error *error)
{
    size_t size;
    *file = (struct elf_file){0};
    TRY(file_open(path, &file->fd, &size, error));
    elf_version(EV_CURRENT);
    errno = 0;
    file->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    return finish_opening(file, name, error);
}

fw_status elf_file_open_copy(struct elf_file *file, const char *name, struct bytes image,
                             fw_error *error)
{
    *file = (struct elf_file){.image = malloc(image.size + 1)};
    if (!file->image)
        return FAIL_MEMORY(error);
    if (image.size > 0)
        memcpy(file->image, image.data, image.size);
    elf_version(EV_CURRENT);
    errno = 0;
    file->elf = elf_memory(file->image, image.size);
    return finish_opening(file, name, error);
}

void elf_file_close(struct elf_file *file)
{
    if (file->elf && !file->image && file->fd >= 0)
        close(file->fd);
    elf_end(file->elf);
    for (size_t i = 0; i < file->unpacked.count; i++)
        free(file->unpacked.items[i]);
    vector_deinit(&file->unpacked);
    free(file->image);
    free(file->name);
    *file = (struct elf_file){0};
}

void elf_file_drop_descriptor(struct elf_file *file)
{
    if (!file->image && elf_cntl(file->elf, ELF_C_FDREAD) == 0) {
        close(file->fd);
        file->fd = -1;
    }
}

struct bytes elf_file_bytes(const struct elf_file *file)
{
    size_t size = 0;
    const char *data = elf_rawfile(file->elf, &size);
    return (struct bytes){(const uint8_t *)data, size};
}

struct bytes elf_file_build_id(const struct elf_file *file)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    return size > 0 ? (struct bytes){id, (size_t)size} : (struct bytes){0};
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *previous, GElf_Shdr *header)
{
    Elf_Scn *section = elf_nextscn(file->elf, previous);
    return section && gelf_getshdr(section, header) ? section : NULL;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names = SHN_UNDEF;
    elf_getshdrstrndx(file->elf, &names);
    return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

static bool is_gnu_compressed(const char *name)
{
    return text_starts_with(name, ".zdebug");
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        const char *own = elf_file_section_name(file, &header);
        bool is_named = is_gnu_compressed(own) ? !strcmp(own + 2, name + 1) : !strcmp(own, name);
        if (is_named && header.sh_type != SHT_NOBITS && header.sh_size > 0)
            return section;
    }
    return NULL;
}

Elf_Data *elf_file_contents(const struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return NULL;
    if ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0)
        return NULL;
    /* The name stays after the first time, so a second attempt fails and does no harm. */
    if (is_gnu_compressed(elf_file_section_name(file, &header)))
        elf_compress_gnu(section, 0, 0);
    return elf_getdata(section, NULL);
}
