/* dlsym without its lock and its allocations. */
#include <link.h>

#include "object/elf.h"

struct export_tables {
    struct bytes hash, symbols, names;
};

/* glibc has added the bias to these entries, and musl has not. */
static struct bytes table_at(const struct elf_image *image, uint64_t value)
{
    struct bytes table = elf_bytes_at(image, value);
    return table.size > 0 ? table : elf_bytes_at(image, value + image->bias);
}

static struct export_tables find_tables(const struct elf_image *image)
{
    struct export_tables tables = {0};
    struct elf_segment dynamic;
    if (!elf_find_segment(image, PT_DYNAMIC, &dynamic))
        return tables;
    struct reader entries = reader_of(elf_bytes_at(image, dynamic.address));
    for (uint64_t tag; (tag = read_word(&entries, image->address_size)) != DT_NULL;) {
        uint64_t value = read_word(&entries, image->address_size);
        if (tag == DT_GNU_HASH)
            tables.hash = table_at(image, value);
        else if (tag == DT_SYMTAB)
            tables.symbols = table_at(image, value);
        else if (tag == DT_STRTAB)
            tables.names = table_at(image, value);
    }
    return tables;
}

/* 0 unless the symbol is that function or variable. */
static uint64_t value_if_named(const struct export_tables *tables, uint32_t index, const char *name)
{
    struct bytes found;
    ElfW(Sym) symbol;
    if (!bytes_slice(tables->symbols, (uint64_t)index * sizeof symbol, sizeof symbol, &found))
        return 0;
    memcpy(&symbol, found.data, sizeof symbol);
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    return symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_OBJECT) &&
                   elf_string_is(tables->names, symbol.st_name, name)
               ? symbol.st_value
               : 0;
}

uint64_t elf_find_export(const struct elf_image *image, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;

    struct export_tables tables = find_tables(image);
    struct reader table = reader_of(tables.hash);
    uint64_t bucket_count = read_u32(&table);
    uint32_t first_hashed = read_u32(&table);
    uint64_t filter_words = read_u32(&table);
    if (bucket_count == 0)
        return 0;
    uint64_t bucket = hash % bucket_count;
    reader_skip(&table, sizeof hash + filter_words * image->address_size + bucket * sizeof hash);
    uint32_t index = read_u32(&table);
    if (index < first_hashed)
        return 0;
    reader_skip(&table, (bucket_count - bucket - 1 + index - first_hashed) * sizeof hash);
    for (uint32_t link = 0; link % 2 == 0 && !table.failed; index++) {
        link = read_u32(&table);
        uint64_t value = (link | 1) == (hash | 1) ? value_if_named(&tables, index, name) : 0;
        if (value != 0)
            return value + image->bias;
    }
    return 0;
}
