/* Nothing is stored about a usual module: its program headers say all, quickly. Only the tables
 * that need an index of ours are kept, in a list that only grows. They are stored relative to the
 * module and found by its build ID, so a library that is loaded again finds its own. */
#include "codemap/local.h"

#include "base/hash.h"
#include "base/kernel.h"

enum { MAX_KEPT_TABLES = 4096 };

struct kept_table {
    const struct kept_table *next;
    unsigned position; /* how many follow it */
    uint64_t identity;
    enum table_kind kind;
    struct bytes contents; /* its data is NULL for .eh_frame, which moves with the module */
    uint64_t offset;       /* of .eh_frame in the module */
    size_t count;
    struct fde_pair pairs[];
};

static WARM_DATA _Atomic(const struct kept_table *) kept_tables;

/* 0 if the module has none. */
static uint64_t identity_of(const struct local_view *view, const struct module *module)
{
    if (view->entry.is_permanent)
        return module->start;
    struct bytes build_id = elf_build_id(&module->image);
    return build_id.size > 0 ? hash_bytes(module->end - module->start, build_id) | 1 : 0;
}

static void use_kept_table(const struct kept_table *kept, struct module *module)
{
    uint64_t address = module->start + kept->offset;
    struct bytes contents = kept->contents;
    if (kept->kind == TABLE_EH_FRAME &&
        !bytes_slice(elf_bytes_at(&module->image, address), 0, contents.size, &contents))
        contents = (struct bytes){0};
    module_set_table(module, kept->kind, contents, address);
    unwind_table_set_index(&module->tables[kept->kind], kept->pairs, kept->count, module->start);
}

bool local_module_keep_table(const struct local_view *view, struct module *module,
                             enum table_kind kind)
{
    uint64_t identity = identity_of(view, module);
    const struct kept_table *first = atomic_load(&kept_tables);
    if (identity == 0 || (first && first->position >= MAX_KEPT_TABLES))
        return false;
    const struct cfi_section *section = &module->tables[kind].section;
    size_t count = fde_pairs_collect(section, module->start, module->end, NULL, 0);
    struct kept_table *kept = kernel_allocate(sizeof *kept + count * sizeof kept->pairs[0]);
    if (!kept)
        return false;

    kept->identity = identity;
    kept->kind = kind;
    kept->contents = section->bytes;
    if (kind == TABLE_EH_FRAME) {
        kept->contents.data = NULL;
        kept->offset = section->address - module->start;
    }
    kept->count = fde_pairs_collect(section, module->start, module->end, kept->pairs, count);
    do {
        kept->next = first;
        kept->position = first ? first->position + 1 : 0;
    } while (!atomic_compare_exchange_strong(&kept_tables, &first, kept));
    use_kept_table(kept, module);
    return true;
}

static void add_missing_tables(const struct local_view *view, struct module *module)
{
    const struct kept_table *kept = atomic_load_explicit(&kept_tables, memory_order_acquire);
    for (uint64_t identity = kept ? identity_of(view, module) : 0; kept; kept = kept->next) {
        if (kept->identity == identity)
            use_kept_table(kept, module);
    }
    struct unwind_table *table = &module->tables[TABLE_EH_FRAME];
    if (table->index.pairs || module->has_corrupt_header)
        return;
    /* That a module has no table is worth keeping too. */
    if (table->section.bytes.size == 0 && !module_search_eh_frame(module))
        module_set_table(module, TABLE_EH_FRAME, (struct bytes){0}, module->start);
    local_module_keep_table(view, module, TABLE_EH_FRAME);
}

bool local_module_find(struct local_view *view, uint64_t address, struct module *module)
{
    if (!linker_find(&view->memory, address, !view->met_foreign_code, &module->image,
                     &view->entry)) {
        view->met_foreign_code = true;
        module->start = module->end = 0;
        return false;
    }
    module_init(module);
    add_missing_tables(view, module);
    return true;
}
