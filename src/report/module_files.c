#include "report/module_files.h"

#include <limits.h>
#include <stdio.h>

#include "base/error.h"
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
    const char *held =
        files->held_file ? files->held_file(files->context, path, module->build_id) : NULL;
    *symbols = NULL;
    fw_error error;
    if (files->held_file && !held && module->build_id.size == 0 && module->image.size == 0) {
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
