#include "profgen/dwarf/dwarf.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "profgen/common/parallel.h"
#include "profgen/dwarf/package.h"

static void open_own_unit(void *context, size_t index)
{
    struct dwarf *dwarf = context;
    unit_open(&dwarf->own.units.items[index]);
}

/* Where the compiler left it, or else beside the binary. */
static void open_dwo(const struct dwarf *dwarf, struct split_file *file)
{
    const char *name = file->first_skeleton->split_name;
    const char *folder = name[0] == '/' ? "" : file->first_skeleton->folder ?: ".";
    int beside = (int)(path_base_name(dwarf->own.name) - dwarf->own.name);
    char paths[3][PATH_MAX];
    snprintf(paths[0], PATH_MAX, "%s/%s", folder, name);
    snprintf(paths[1], PATH_MAX, "%.*s%s", beside, dwarf->own.name, name);
    snprintf(paths[2], PATH_MAX, "%.*s%s", beside, dwarf->own.name, path_base_name(name));
    for (size_t i = 0; i < COUNT_OF(paths) && !file->elf.elf; i++)
        need(elf_file_open(&file->elf, paths[i], NULL) != FW_ERROR_MEMORY);
    if (!file->elf.elf)
        return;
    file->dwarf.name = file->elf.name;
    dwarf_file_find_sections(&file->dwarf, &file->elf, NULL);
    elf_file_drop_descriptor(&file->elf);
}

static void open_split_file(void *context, size_t index)
{
    struct dwarf *dwarf = context;
    struct split_file *file = &dwarf->split_files.items[index];
    if (!file->dwarf.name)
        open_dwo(dwarf, file);
    dwarf_file_list_units(&file->dwarf);
    FOR_EACH (unit, &file->dwarf.units)
        unit_open(unit);
}

static fw_status open_package(struct dwarf *dwarf, const struct profgen_options *options,
                              struct package *package, fw_error *error)
{
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%s.dwp", dwarf->own.name);
    if (access(beside, F_OK) != 0)
        snprintf(beside, sizeof beside, "%s.dwp", options->binary);
    if (!options->dwp && access(beside, F_OK) != 0)
        return FW_OK;
    TRY(elf_file_open(&dwarf->package, options->dwp ?: beside, error));
    return package_open(package, &dwarf->package, error);
}

/* With full LTO, many skeletons name one file. */
static void list_split_files(struct dwarf *dwarf, const struct package *package)
{
    struct interner paths = {0};
    FOR_EACH (unit, &dwarf->own.units) {
        if (!unit->split_name)
            continue;
        struct split_file file = {.dwarf.is_split = true, .first_skeleton = unit};
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", unit->folder ?: "", unit->split_name);
        size_t known = paths.keys.count;
        if (package_find(package, unit->split_id, &file.dwarf) ||
            intern(&paths, bytes_of_string(path)) == known)
            PUSH(&dwarf->split_files, file);
    }
    interner_deinit(&paths);
}

static void link_split_units(struct dwarf *dwarf, const struct profgen_options *options)
{
    struct table by_id = {0};
    FOR_EACH (file, &dwarf->split_files) {
        FOR_EACH (unit, &file->dwarf.units) {
            struct entry *entry = table_get(&by_id, key_of_wide(unit->split_id, 0, 0));
            entry->link = (uint32_t)(file - dwarf->split_files.items);
            entry->count = (uint64_t)(unit - file->dwarf.units.items);
        }
    }
    const char *first_missing = NULL;
    size_t missing = 0;
    FOR_EACH (skeleton, &dwarf->own.units) {
        if (!skeleton->split_name)
            continue;
        const struct entry *entry = table_find(&by_id, key_of_wide(skeleton->split_id, 0, 0));
        struct unit *split =
            entry ? &dwarf->split_files.items[entry->link].dwarf.units.items[entry->count] : NULL;
        if (!split) {
            first_missing = missing++ == 0 ? skeleton->split_name : first_missing;
        } else if (!split->skeleton) {
            split->skeleton = skeleton;
            PUSH(&dwarf->units, split);
        }
    }
    if (missing > 0)
        profgen_warn(options,
                     "%s: the split DWARF of %zu unit%s is missing or has changed, so the "
                     "profile lacks that code; the first is %s, and --dwp names a package",
                     dwarf->own.name, missing, missing == 1 ? "" : "s", first_missing);
    table_deinit(&by_id);
}

fw_status dwarf_open(struct dwarf *dwarf, const struct elf_file *elf,
                     const struct profgen_options *options, fw_error *error)
{
    if (elf_file_section(elf, ".gnu_debugaltlink") || elf_file_section(elf, ".debug_sup"))
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s: dwz has moved part of its DWARF to a shared file; use the linker's output",
                    elf->name);
    dwarf->own.name = elf->name;
    TRY(dwarf_file_find_sections(&dwarf->own, elf, error));
    dwarf_file_list_units(&dwarf->own);
    if (dwarf->own.is_cut)
        profgen_warn(options, "%s: .debug_info is corrupt after its first %zu units", elf->name,
                     dwarf->own.units.count);
    parallel_for((size_t)options->threads, dwarf->own.units.count, open_own_unit, dwarf);
    FOR_EACH (unit, &dwarf->own.units)
        PUSH(&dwarf->units, unit);

    struct package package = {0};
    TRY(open_package(dwarf, options, &package, error));
    list_split_files(dwarf, &package);
    package_deinit(&package);
    parallel_for((size_t)options->threads, dwarf->split_files.count, open_split_file, dwarf);
    link_split_units(dwarf, options);
    return FW_OK;
}

void dwarf_close(struct dwarf *dwarf)
{
    FOR_EACH (file, &dwarf->split_files) {
        dwarf_file_deinit(&file->dwarf);
        elf_file_close(&file->elf);
    }
    vector_deinit(&dwarf->split_files);
    vector_deinit(&dwarf->units);
    dwarf_file_deinit(&dwarf->own);
    elf_file_close(&dwarf->package);
}
