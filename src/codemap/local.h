/* The modules of this process, with all their tables. Signal-safe unless it says otherwise. */
#ifndef CODEMAP_LOCAL_H
#define CODEMAP_LOCAL_H

#include "codemap/linker.h"
#include "codemap/module.h"

/* One walk's view of this process. */
struct local_view {
    struct local_memory memory;
    struct linker_entry entry; /* of the module found last */
    bool met_foreign_code;
    bool has_doubtful_pc; /* it began with a context that no running handler was given */
};

static inline void local_view_init(struct local_view *view, uint64_t own_sp)
{
    local_memory_init(&view->memory, own_sp);
    view->met_foreign_code = false;
    view->has_doubtful_pc = false;
}

/* On failure the module is left empty. */
bool local_module_find(struct local_view *view, uint64_t address, struct module *module);

/* Indexes a table that has been set on a module, and keeps it for later calls of local_module_find.
 * The table's bytes must last as long as the module. False if the module has no identity, because
 * it can be unloaded and lacks a build ID, or if memory ran out. */
bool local_module_keep_table(const struct local_view *view, struct module *module,
                             enum table_kind kind);

#endif
