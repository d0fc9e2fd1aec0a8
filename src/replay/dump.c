/* The container of a compile dump. In memory it is the file, which docs/formats.md defines. */
#include <errno.h>
#include <fcntl.h>
#include <framewright/replay.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/kernel.h"
#include "base/writer.h"
#include "codemap/local.h"

#define MAGIC "FWDUMP\r\n"
enum { VERSION = 1, HEADER_SIZE = 16, END_SIZE = 16, ALIGNMENT = 8, MAX_NAME = 255 };

struct fw_replay {
    struct writer file;
    char path[PATH_MAX];
};

struct section {
    struct bytes name, contents; /* the last has no name */
};

static struct bytes read_padded(struct reader *reader, uint64_t size)
{
    struct bytes bytes = {reader->data + reader->offset, (size_t)size};
    if (reader_skip(reader, size) && read_u8(reader) != 0)
        reader_fail(reader);
    reader_skip(reader, -reader->offset % ALIGNMENT);
    return bytes;
}

static bool next_section(struct reader *reader, struct section *section)
{
    uint64_t name_size = read_u64(reader);
    uint64_t size = read_u64(reader);
    if (name_size == 0)
        return false;
    section->name = read_padded(reader, name_size);
    section->contents = read_padded(reader, size);
    return !reader->failed;
}

const void *fw_replay_find(const fw_replay *dump, const char *section, size_t *size)
{
    struct reader reader = reader_between(writer_bytes(&dump->file), HEADER_SIZE, dump->file.size);
    for (struct section each; next_section(&reader, &each);) {
        if (!bytes_equal(each.name, bytes_of_string(section)))
            continue;
        if (size)
            *size = each.contents.size;
        return each.contents.data;
    }
    if (size)
        *size = 0;
    return NULL;
}

static void write_padded(struct writer *out, const void *bytes, size_t size)
{
    write_bytes(out, bytes, size);
    write_u8(out, 0);
    write_padding(out, ALIGNMENT);
}

fw_status fw_replay_add(fw_replay *dump, const char *section, const void *bytes, size_t size,
                        fw_error *error)
{
    size_t length = strlen(section);
    struct writer *out = &dump->file;
    if (length == 0 || length > MAX_NAME || fw_replay_find(dump, section, NULL))
        return FAIL(error, FW_ERROR_ARGUMENT, "'%.300s' is no name for a new section", section);
    if (size > SIZE_MAX / 2 || !writer_has_room(out, length + size + 2 * ALIGNMENT + END_SIZE)) {
        out->failed = false;
        return FAIL_MEMORY(error);
    }
    out->size -= END_SIZE;
    write_u64(out, length);
    write_u64(out, size);
    write_padded(out, section, length);
    write_padded(out, bytes, size);
    write_zeroes(out, END_SIZE);
    return FW_OK;
}

static struct bytes build_of(fw_compiler *compile)
{
    struct local_view view;
    struct elf_image image;
    local_view_init(&view, (uintptr_t)__builtin_frame_address(0));
    return linker_find(&view.memory, (uintptr_t)compile, false, &image, &view.entry)
               ? elf_build_id(&image)
               : (struct bytes){0};
}

bool fw_replay_is_same_build(const fw_replay *dump, fw_compiler *compile)
{
    struct bytes stored;
    stored.data = fw_replay_find(dump, "build", &stored.size);
    return stored.size > 0 && bytes_equal(stored, build_of(compile));
}

static fw_status start(fw_replay **dump, struct bytes contents, fw_error *error)
{
    *dump = malloc(sizeof **dump);
    if (!*dump)
        return FAIL_MEMORY(error);
    (*dump)->file = writer_growing();
    write_bytes(&(*dump)->file, contents.data, contents.size);
    return (*dump)->file.failed ? FAIL_MEMORY(error) : FW_OK;
}

static fw_status keep_if_whole(fw_status status, fw_replay **dump)
{
    if (status != FW_OK) {
        fw_replay_destroy(*dump);
        *dump = NULL;
    }
    return status;
}

fw_status fw_replay_create(const char *name, fw_compiler *compile, fw_replay **dump,
                           fw_error *error)
{
    uint8_t empty[HEADER_SIZE + END_SIZE] = MAGIC;
    empty[strlen(MAGIC)] = VERSION;
    struct bytes build = build_of(compile);
    fw_status status = start(dump, (struct bytes){empty, sizeof empty}, error);
    status = status ?: fw_replay_add(*dump, "compiler", name, strlen(name), error);
    return keep_if_whole(status ?: fw_replay_add(*dump, "build", build.data, build.size, error),
                         dump);
}

void fw_replay_destroy(fw_replay *dump)
{
    if (dump)
        writer_deinit(&dump->file);
    free(dump);
}

const void *fw_replay_bytes(const fw_replay *dump, size_t *size)
{
    *size = dump->file.size;
    return dump->file.data;
}

static fw_status check(const char *path, struct bytes contents, fw_error *error)
{
    if (!contents.data || !bytes_start_with(contents, MAGIC))
        return FAIL_AT(error, 0, "%s: offset 0: not a compile dump", path);
    struct reader reader = reader_between(contents, strlen(MAGIC), contents.size);
    uint64_t version = read_u64(&reader);
    if (version > VERSION)
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s: the dump has version %" PRIu64 ", and this program reads up to %d", path,
                    version, VERSION);
    size_t offset = reader.offset;
    for (struct section each; next_section(&reader, &each);)
        offset = reader.offset;
    if (reader.failed || reader_left(&reader) > 0)
        return FAIL_AT(error, offset, "%s: offset 0x%zx: the dump is cut short or corrupt", path,
                       offset);
    return FW_OK;
}

fw_status fw_replay_load(const char *path, const char *name, fw_replay **dump, fw_error *error)
{
    struct bytes contents;
    *dump = NULL;
    TRY(file_map(path, &contents, error));
    fw_status status = check(path, contents, error) ?: start(dump, contents, error);
    file_unmap(contents);
    const char *owner = status == FW_OK ? fw_replay_find(*dump, "compiler", NULL) ?: "" : name;
    if (strcmp(owner, name) != 0)
        status = FAIL(error, FW_ERROR_MISMATCH,
                      "%s: the dump is of the compiler '%.100s', not '%s'", path, owner, name);
    return keep_if_whole(status, dump);
}

static bool write_whole(int fd, struct bytes bytes)
{
    errno = -kernel_write_all(fd, bytes);
    return errno == 0 && fsync(fd) == 0;
}

fw_status fw_replay_save(fw_replay *dump, const char *folder, const char **path, fw_error *error)
{
    enum { UNIQUE_LETTERS = 6 };
    char draft[PATH_MAX - 32];
    folder = folder ?: ".";
    snprintf(draft, sizeof draft, "%s/.compile-XXXXXX", folder);
    int fd = mkostemp(draft, O_CLOEXEC);
    snprintf(dump->path, sizeof dump->path, "%s/compile-%d-%s.fwdump", folder, (int)getpid(),
             draft + strlen(draft) - UNIQUE_LETTERS);
    *path = dump->path;
    fw_status status =
        fd >= 0 && write_whole(fd, writer_bytes(&dump->file)) && rename(draft, *path) == 0
            ? FW_OK
            : FAIL_ERRNO(error, "cannot write a compile dump in %s", folder);
    if (fd >= 0 && status != FW_OK)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    return status;
}
