/* Finds the objects in a file. */
#include <ar.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "check/macho.h"
#include "check/object.h"
#include "object/relocatable.h"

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
    fw_status status = check_elf(&object, error);
    vector_deinit(&object.code);
    vector_deinit(&object.extabs);
    range_map_deinit(&object.covered);
    elf_file_close(&object.file);
    return status;
}

/* In the archives of BSD and macOS, "#1/N" says that the name is the first N bytes. */
static struct bytes take_name(const Elf_Arhdr *header, struct bytes *contents)
{
    if (!text_starts_with(header->ar_rawname, "#1/"))
        return bytes_of_string(header->ar_name);
    struct reader reader = reader_of(*contents);
    struct bytes name = read_bytes(&reader, strtoul(header->ar_rawname + 3, NULL, 10) % PATH_MAX);
    *contents = read_bytes(&reader, reader_left(&reader));
    return name.data ? name : bytes_of_string("");
}

static void check_member(const char *archive, Elf *member, const struct check_listener *listener,
                         struct check_totals *totals)
{
    const Elf_Arhdr *header = elf_getarhdr(member);
    if (!header || header->ar_name[0] == '/') /* the archive's own tables */
        return;
    struct bytes contents = {0};
    contents.data = (const uint8_t *)elf_rawfile(member, &contents.size);
    struct bytes own_name = take_name(header, &contents);
    if (bytes_start_with(own_name, "__.SYMDEF"))
        return;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s(%.*s)", archive, (int)own_name.size, own_name.data);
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
