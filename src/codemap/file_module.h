/* A module whose tables come from the bytes of its file. Not signal-safe. */
#ifndef CODEMAP_FILE_MODULE_H
#define CODEMAP_FILE_MODULE_H

#include "codemap/module.h"

struct file_module {
    struct module module;
    struct fde_pair *indexes[TABLE_KIND_COUNT];
};

/* Finds and indexes the tables of `image`, whose bytes must outlive it. False if memory ran out;
 * it needs file_module_deinit either way. A compressed .debug_frame is left out. */
bool file_module_init(struct file_module *file, const struct elf_image *image);
void file_module_deinit(struct file_module *file);

#endif
