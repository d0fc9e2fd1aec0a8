#include "symbols/locate.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/writer.h"
#include "object/elf.h"
#include "symbols/debuginfod.h"
#include "symbols/warn.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct search {
    const fw_symbols_options *options;
    const char *owner; /* the path of the file that the wanted one belongs to */
    struct bytes id;
    GElf_Word crc; /* counts if there is no id */
    bool wants_debug_info;
    struct elf_file *found;
    fw_status status;
};

/* DWARF 5's link to a shared file. In the shared file itself it has no name. */
static const char *read_debug_sup(const struct elf_file *file, struct bytes *id)
{
    enum { VERSION_AND_FLAG_SIZE = 3 };
    struct reader reader =
        reader_of(bytes_of_data(elf_file_contents(file, elf_file_section(file, ".debug_sup"))));
    reader_skip(&reader, VERSION_AND_FLAG_SIZE);
    const char *name = read_string(&reader);
    *id = read_bytes(&reader, read_uleb(&reader));
    return name;
}

static bool is_the_one(const struct search *search, const struct elf_file *file)
{
    if (search->id.size == 0) {
        struct bytes contents = elf_file_bytes(file);
        return crc32_z(0, contents.data, contents.size) == search->crc;
    }
    struct bytes id = elf_file_build_id(file);
    if (id.size == 0)
        read_debug_sup(file, &id);
    return bytes_equal(id, search->id);
}

static bool has_debug_info(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".debug_str") ||
           elf_file_section(file, ".symtab");
}

static bool is_over(const struct search *search)
{
    return search->found->elf || search->status != FW_OK;
}

/* Paths cannot be compared: one through /proc/PID/root has no other spelling. */
static bool is_other_file(const char *path, const char *owner)
{
    return access(path, F_OK) == 0 && !paths_are_one_file(path, owner);
}

static PRINTF_LIKE(2, 3) void try_path(struct search *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (is_over(search) || length >= PATH_MAX || !is_other_file(path, search->owner))
        return;
    fw_error error;
    fw_status status = elf_file_open(search->found, path, &error);
    if (status == FW_ERROR_MEMORY) {
        search->status = status;
    } else if (status != FW_OK) {
        symbols_warn(search->options, "%s", error.message);
    } else if (!is_the_one(search, search->found)) {
        symbols_warn(search->options, "%s is not used for %s: its %s differs", path, search->owner,
                     search->id.size > 0 ? "build ID" : "checksum");
        elf_file_close(search->found);
    } else if (search->wants_debug_info && !has_debug_info(search->found)) {
        elf_file_close(search->found);
    }
}

/* The user's folders, the system's, and then NULL. */
static const char *debug_dir(const struct search *search, size_t index)
{
    const char *const *dirs = search->options->debug_dirs;
    size_t count = 0;
    while (dirs && dirs[count])
        count++;
    return index < count ? dirs[index] : index == count ? SYSTEM_DEBUG_DIR : NULL;
}

static void try_build_id(struct search *search, const char *ending)
{
    char hex[2 * MAX_BUILD_ID_SIZE + 1];
    if (search->id.size < 2 || search->id.size > MAX_BUILD_ID_SIZE)
        return;
    struct writer out = writer_of(hex, sizeof hex);
    write_hex_bytes(&out, search->id);
    write_u8(&out, 0);
    for (size_t i = 0; debug_dir(search, i); i++)
        try_path(search, "%s/.build-id/%.2s/%s%s", debug_dir(search, i), hex, hex + 2, ending);
}

/* Each debug folder may hold the file itself, or a tree that mirrors the owner's path. */
static void try_name(struct search *search, const char *name, const char *ending)
{
    int folder = (int)(path_base_name(search->owner) - search->owner);
    for (size_t i = 0; debug_dir(search, i); i++) {
        try_path(search, "%s/%s%s", debug_dir(search, i), name, ending);
        try_path(search, "%s/%.*s%s%s", debug_dir(search, i), folder, search->owner, name, ending);
    }
}

static void try_beside_owner(struct search *search, const char *subfolder, const char *name)
{
    int folder = name[0] == '/' ? 0 : (int)(path_base_name(search->owner) - search->owner);
    try_path(search, "%.*s%s%s", folder, search->owner, subfolder, name);
}

static void try_debuginfod(struct search *search, enum debuginfod_kind kind)
{
    char path[PATH_MAX];
    if (!is_over(search) &&
        debuginfod_fetch(search->options, kind, search->id, search->owner, path))
        try_path(search, "%s", path);
}

fw_status locate_copy(const fw_symbols_options *options, const char *path, struct elf_file *found)
{
    struct search search = {.options = options,
                            .owner = path,
                            .id = {options->build_id, options->build_id_size},
                            .found = found};
    try_build_id(&search, "");
    try_name(&search, path_base_name(path), "");
    try_debuginfod(&search, DEBUGINFOD_EXECUTABLE);
    /* A debug file has all but the unwind entries. */
    try_build_id(&search, ".debug");
    try_name(&search, path_base_name(path), ".debug");
    try_debuginfod(&search, DEBUGINFOD_DEBUGINFO);
    return search.status;
}

fw_status locate_debug_file(const fw_symbols_options *options, const struct elf_file *module,
                            struct elf_file *found)
{
    char real[PATH_MAX];
    struct search search = {.options = options,
                            .owner = realpath(module->name, real) ?: module->name,
                            .id = elf_file_build_id(module),
                            .wants_debug_info = true,
                            .found = found};
    const char *link = dwelf_elf_gnu_debuglink(module->elf, &search.crc);
    try_build_id(&search, ".debug");
    if (link) {
        try_beside_owner(&search, "", link);
        try_beside_owner(&search, ".debug/", link);
        try_name(&search, link, "");
    }
    if (search.id.size > 0) {
        char name[NAME_MAX + sizeof ".debug"];
        snprintf(name, sizeof name, "%.*s.debug", NAME_MAX, path_base_name(search.owner));
        if (!link || strcmp(link, name) != 0)
            try_name(&search, name, "");
        try_name(&search, path_base_name(search.owner), "");
    }
    try_debuginfod(&search, DEBUGINFOD_DEBUGINFO);
    return search.status;
}

fw_status locate_shared_file(const fw_symbols_options *options, const struct elf_file *debug,
                             const char **name, struct elf_file *found)
{
    char real[PATH_MAX];
    struct search search = {
        .options = options, .owner = realpath(debug->name, real) ?: debug->name, .found = found};
    struct reader link = reader_of(
        bytes_of_data(elf_file_contents(debug, elf_file_section(debug, ".gnu_debugaltlink"))));
    *name = read_string(&link);
    search.id = read_bytes(&link, reader_left(&link));
    if (search.id.size == 0)
        *name = read_debug_sup(debug, &search.id);
    if (search.id.size == 0 || **name == '\0') {
        *name = NULL;
        return FW_OK;
    }
    try_build_id(&search, ".debug");
    try_beside_owner(&search, "", *name);
    const char *inside = strstr(*name, "/.dwz/");
    try_name(&search, inside ? inside + 1 : path_base_name(*name), "");
    try_debuginfod(&search, DEBUGINFOD_DEBUGINFO);
    return search.status;
}
