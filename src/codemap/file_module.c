#include "codemap/file_module.h"

#include <stdlib.h>

static bool index_table(struct file_module *file, enum table_kind kind)
{
    struct module *module = &file->module;
    struct unwind_table *table = &module->tables[kind];
    if (table->section.bytes.size == 0 || table->index.pairs)
        return true;
    size_t count = fde_pairs_collect(&table->section, module->start, module->end, NULL, 0);
    if (count == 0)
        return true;
    struct fde_pair *pairs = calloc(count, sizeof *pairs);
    if (!pairs)
        return false;
    file->indexes[kind] = pairs;
    count = fde_pairs_collect(&table->section, module->start, module->end, pairs, count);
    unwind_table_set_index(table, pairs, count, module->start);
    return true;
}

static bool use_section(struct module *module, enum table_kind kind, const char *name)
{
    struct elf_section section;
    if (!elf_find_section(&module->image, name, &section) || (section.flags & SHF_COMPRESSED))
        return false;
    module_set_table(module, kind, section.contents, section.address);
    return true;
}

bool file_module_init(struct file_module *file, const struct elf_image *image)
{
    *file = (struct file_module){.module.image = *image};
    struct module *module = &file->module;
    module_init(module);
    if (module->tables[TABLE_EH_FRAME].section.bytes.size == 0 &&
        !use_section(module, TABLE_EH_FRAME, ".eh_frame") && !module->has_corrupt_header)
        module_search_eh_frame(module);
    use_section(module, TABLE_DEBUG_FRAME, ".debug_frame");
    return index_table(file, TABLE_EH_FRAME) && index_table(file, TABLE_DEBUG_FRAME);
}

void file_module_deinit(struct file_module *file)
{
    for (enum table_kind kind = 0; kind < TABLE_KIND_COUNT; kind++)
        free(file->indexes[kind]);
}
