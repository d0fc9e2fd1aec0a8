#include "report/module_files.h"

#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/interner.h"
#include "base/kernel.h"
#include "object/elf.h"
#include "report/early_symbols.h"
#include "symbols/symbols.h"

#define UNKNOWN_PATH "a module whose path was not recorded"

/* That the empty path names no file says nothing about the module's own file. */
static void describe_lack_of_path(struct bytes build_id, fw_error *error)
{
    char digits[2 * MAX_BUILD_ID_SIZE];
    struct writer out = writer_of(digits, sizeof digits);
    write_hex_bytes(&out, build_id);
    if (build_id.size == 0)
        error_set(error, FW_NO_OFFSET, UNKNOWN_PATH " has no build ID either");
    else
        error_set(error, FW_NO_OFFSET, UNKNOWN_PATH " was not found by its build ID, %.*s",
                  (int)out.size, digits);
}

/* Whether another file has taken the place of one without a build ID. A copy has another time. */
static bool is_replaced(const char *path, struct file_stamp stamp)
{
    struct file_status status;
    if (stamp.size == 0 || !kernel_file_status(path, &status) ||
        (status.size == stamp.size && status.modified == stamp.modified))
        return false;
    struct bytes contents = {0};
    bool is_same = stamp.hash != 0 && file_map(path, &contents, NULL) == FW_OK &&
                   hash_bytes(0, contents) == stamp.hash;
    file_unmap(contents);
    return !is_same;
}

static const char *find_held_file(const struct module_files *files,
                                  const struct module_record *module, const char *path)
{
    if (!files->held_file)
        return NULL;
    return files->held_file(files->context, path,
                            module->stamp.size > 0 ? KEY_OF(module->stamp) : module->build_id);
}

bool module_files_open(const struct module_files *files, const struct module_record *module,
                       void (*note)(void *context, const char *message), void *context,
                       fw_symbols **symbols)
{
    if (files->early && early_symbols_take(files->early, module, note, context, symbols))
        return true;
    fw_symbols_options options = {.size = sizeof options,
                                  .flags = FW_SYMBOLS_PLAIN_NAMES,
                                  .build_id = module->build_id.data,
                                  .build_id_size = module->build_id.size,
                                  .debug_dirs = files->debug_dirs,
                                  .warn = note,
                                  .context = context};
    char path[PATH_MAX] = "";
    if (module->path.size > 0)
        memcpy(path, module->path.data, MIN(module->path.size, sizeof path - 1));
    const char *held = find_held_file(files, module, path);
    *symbols = NULL;
    fw_error error;
    if (!held && is_replaced(path, module->stamp)) {
        error_set(&error, FW_NO_OFFSET,
                  "%s: it is not the file that was loaded, which had no build ID; its frames have "
                  "no names",
                  path);
        note(context, error.message);
        return true;
    }
    if (files->held_file && !held && module->build_id.size == 0 && module->image.size == 0 &&
        module->stamp.size == 0) {
        error_set(&error, FW_NO_OFFSET,
                  "%s: the file that was loaded is gone or out of reach, and it has no build ID; "
                  "its frames have no names",
                  *path ? path : UNKNOWN_PATH);
        note(context, error.message);
        return true;
    }
    fw_status status =
        module->image.size > 0
            ? fw_symbols_create_from_image(path, module->image.data, module->image.size, &options,
                                           symbols, &error)
            : symbols_create_as(path, held ?: path, &options, symbols, &error);
    if (status == FW_OK || status == FW_ERROR_MEMORY)
        return status == FW_OK;
    if (!*path && module->image.size == 0)
        describe_lack_of_path(module->build_id, &error);
    char text[sizeof error.message + 64];
    snprintf(text, sizeof text, "%s; its frames have no names (see --debug-dir)", error.message);
    note(context, text);
    return true;
}
