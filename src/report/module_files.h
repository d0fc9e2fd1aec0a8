/* Opens the symbols of a module that a profile or a crash report names. */
#ifndef REPORT_MODULE_FILES_H
#define REPORT_MODULE_FILES_H

#include <framewright/symbols.h>

#include "capture/record.h"

struct module_files {
    const char *const *debug_dirs; /* NULL, or ends with NULL */
    /* Where the file that a process or core has used can be opened, or NULL. `identity` is its
     * build ID, or else its stamp, if it has one. May be NULL. */
    const char *(*held_file)(void *context, const char *path, struct bytes identity);
    void *context;
    struct early_symbols *early; /* or NULL */
};

/* Sets `*symbols` to NULL, with a note, if there is no usable file. False if memory ran out. */
bool module_files_open(const struct module_files *files, const struct module_record *module,
                       void (*note)(void *context, const char *message), void *context,
                       fw_symbols **symbols);

#endif
