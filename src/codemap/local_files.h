/* What leads from a module of this process to its symbols. Signal-safe. */
#ifndef CODEMAP_LOCAL_FILES_H
#define CODEMAP_LOCAL_FILES_H

#include <limits.h>

#include "base/writer.h"
#include "codemap/local.h"

/* These two are for the module that the view found last. */
__attribute__((nonnull)) struct bytes
local_module_path(struct local_view *view, const struct elf_image *image, char buffer[PATH_MAX]);

/* Appends the name that the dynamic linker has for the library, which it may be freeing. */
void local_write_linker_name(struct local_view *view, struct writer *out);

/* The vDSO at [start, end) as a file, or nothing. */
struct bytes local_vdso_image(uint64_t start, uint64_t end);

#endif
