/* fw_unwind_load_debug_frames: brings .debug_frame from the files of loaded modules into memory. */
#include <framewright/unwind.h>

#include <link.h>

#include "base/error.h"
#include "base/file.h"
#include "base/kernel.h"
#include "codemap/local.h"
#include "codemap/local_files.h"

struct loading {
    fw_status status; /* of the first failure */
    fw_error *error;
};

static bool is_file_of(const struct elf_image *file, const struct module *module)
{
    return bytes_equal(file->segments, module->image.segments) &&
           bytes_equal(elf_build_id(file), elf_build_id(&module->image));
}

/* Keeps a copy: the file may be overwritten while the process runs. */
static fw_status keep_section(const struct local_view *view, struct module *module,
                              const char *path, struct bytes contents, fw_error *error)
{
    if (!view->entry.is_permanent && elf_build_id(&module->image).size == 0)
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s: a library that can be unloaded needs a build ID for its .debug_frame to "
                    "be used; link it with --build-id",
                    path);
    uint8_t *copy = kernel_allocate(contents.size);
    if (!copy)
        return FAIL_MEMORY(error);
    memcpy(copy, contents.data, contents.size);
    module_set_table(module, TABLE_DEBUG_FRAME, (struct bytes){copy, contents.size}, 0);
    if (local_module_keep_table(view, module, TABLE_DEBUG_FRAME))
        return FW_OK;
    kernel_unmap(copy, contents.size);
    return FAIL_MEMORY(error);
}

static fw_status load_from_file(const struct local_view *view, struct module *module,
                                const char *path, struct bytes file, fw_error *error)
{
    struct elf_image image;
    struct elf_section section;
    struct fault fault;
    if (!elf_parse(file, &image, &fault) || !is_file_of(&image, module))
        return FAIL(error, FW_ERROR_MISMATCH, "%s: the file has changed since it was loaded", path);
    if (!elf_find_section(&image, ".debug_frame", &section) || section.contents.size == 0)
        return FW_OK;
    if (section.flags & SHF_COMPRESSED)
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s: .debug_frame is compressed; run objcopy --decompress-debug-sections on it",
                    path);
    return keep_section(view, module, path, section.contents, error);
}

static fw_status load_from_path(const struct local_view *view, struct module *module,
                                const char *path, fw_error *error)
{
    struct bytes file;
    TRY(file_map(path, &file, error));
    fw_status status = load_from_file(view, module, path, file, error);
    file_unmap(file);
    return status;
}

static fw_status load_module(uint64_t address, const char *name, fw_error *error)
{
    struct local_view view;
    struct module module;
    local_view_init(&view, (uintptr_t)__builtin_frame_address(0));
    if (!local_module_find(&view, address, &module) || view.entry.kind == LOADED_VDSO ||
        module.tables[TABLE_DEBUG_FRAME].index.pairs)
        return FW_OK;
    fw_status status = load_from_path(
        &view, &module, view.entry.kind == LOADED_PROGRAM ? "/proc/self/exe" : name, error);
    if (status != FW_ERROR_SYSTEM && status != FW_ERROR_MISMATCH)
        return status;
    /* The program may have left the folder of a relative name, or have been started by ld.so. */
    char path[PATH_MAX + 1];
    path[local_module_path(&view, &module.image, path).size] = '\0';
    return *path ? load_from_path(&view, &module, path, error) : status;
}

static int visit_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loading *loading = context;
    for (unsigned i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type != PT_LOAD)
            continue;
        bool is_first = loading->status == FW_OK;
        fw_status status = load_module(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr,
                                       info->dlpi_name, is_first ? loading->error : NULL);
        loading->status = is_first ? status : loading->status;
        break;
    }
    return 0;
}

fw_status fw_unwind_load_debug_frames(fw_error *error)
{
    struct loading loading = {FW_OK, error};
    dl_iterate_phdr(visit_module, &loading);
    return loading.status;
}
