#include "symbols/symbol_table.h"

#include "symbols/elf_entries.h"
#include "symbols/names.h"

static Elf_Scn *section_of_type(const struct elf_file *file, uint32_t type)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    while ((section = elf_file_next_section(file, section, &header)) && header.sh_type != type) {
    }
    return section;
}

static bool names_a_place(const struct elf_symbol *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->entry.st_info);
    /* ARM marks the starts of code and data with names such as $x and $d. */
    bool is_label = type == STT_NOTYPE && symbol->name[0] != '$';
    return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT || is_label) &&
           symbol->name[0] != '\0' && (symbol->section.sh_flags & SHF_ALLOC) &&
           (symbol->entry.st_size > 0 || section_is_code(&symbol->section));
}

static uint32_t plain_rank(const struct elf_symbol *symbol, bool is_export)
{
    enum { LOCAL = 1 << 28, HIDDEN_VERSION_UNKNOWN = 1 << 27 };
    /* .dynsym does not say in a name that its version is an old one, as .symtab does. */
    return UINT32_MAX - name_obscurity(symbol->name) - (is_export ? HIDDEN_VERSION_UNKNOWN : 0) -
           (GELF_ST_BIND(symbol->entry.st_info) == STB_LOCAL ? LOCAL : 0);
}

bool symbol_table_add_file(struct symbol_table *table, const struct elf_file *file)
{
    if (!file->elf)
        return true;
    Elf_Scn *full = section_of_type(file, SHT_SYMTAB);
    struct elf_symbols symbols = elf_symbols_of(file, full ?: section_of_type(file, SHT_DYNSYM));
    const char *source = NULL;
    struct elf_symbol entry;
    for (size_t i = 0; elf_symbols_get(&symbols, i, &entry); i++) {
        unsigned type = GELF_ST_TYPE(entry.entry.st_info);
        if (type == STT_FILE)
            source = entry.name[0] ? entry.name : NULL;
        if (!names_a_place(&entry))
            continue;
        bool is_thumb = file->header.e_machine == EM_ARM && type == STT_FUNC && entry.address % 2;
        struct symbol symbol = {
            .start = entry.address - is_thumb,
            .size = entry.entry.st_size,
            .limit = entry.section.sh_addr + entry.section.sh_size,
            .name = entry.name,
            .file = GELF_ST_BIND(entry.entry.st_info) == STB_LOCAL ? source : NULL,
            .rank = table->prefers_plain_names ? plain_rank(&entry, !full) : (uint32_t)i,
            .is_export = !full};
        if (!vector_push(&table->symbols, symbol))
            return false;
    }
    return true;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->start != b->start)
        return THREE_WAY(a->start, b->start);
    return THREE_WAY(a->size, b->size) ?: THREE_WAY(a->rank, b->rank);
}

bool symbol_table_finish(struct symbol_table *table)
{
    vector_sort(&table->symbols, compare_symbols);
    uint64_t covered = 0; /* by the symbols with sizes so far */
    for (uint32_t i = 0; i < table->symbols.count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        uint64_t next = i + 1 < table->symbols.count ? symbol[1].start : UINT64_MAX;
        uint64_t end = symbol->size > 0 ? symbol->start + symbol->size : MIN(symbol->limit, next);
        /* A label inside a function is not a function to a person. */
        if (symbol->size == 0 && table->prefers_plain_names && symbol->start < covered)
            continue;
        covered = MAX(covered, symbol->start + symbol->size);
        if (!range_map_add(&table->map, symbol->start, end, i))
            return false;
    }
    return range_map_finish(&table->map);
}

struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    uint32_t index = range_map_find(&table->map, address);
    return index == NO_INDEX ? NULL : &table->symbols.items[index];
}

void symbol_table_deinit(struct symbol_table *table)
{
    vector_deinit(&table->symbols);
    range_map_deinit(&table->map);
}
