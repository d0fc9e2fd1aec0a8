#include "symbols/elf_entries.h"

#include <limits.h>

struct elf_symbols elf_symbols_of(const struct elf_file *file, Elf_Scn *table)
{
    struct elf_symbols symbols = {.file = file, .entries = elf_file_contents(file, table)};
    GElf_Shdr header;
    if (!symbols.entries || !symbols.entries->d_buf || !gelf_getshdr(table, &header))
        return symbols;
    symbols.count = symbols.entries->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
    symbols.strings = header.sh_link;
    int extension = elf_scnshndx(table);
    if (extension > 0)
        symbols.extended_indices = elf_getdata(elf_getscn(file->elf, (size_t)extension), NULL);
    return symbols;
}

bool elf_symbols_get(const struct elf_symbols *symbols, size_t index, struct elf_symbol *symbol)
{
    Elf *elf = symbols->file->elf;
    Elf32_Word section = SHN_UNDEF;
    *symbol = (struct elf_symbol){0};
    if (index >= MIN(symbols->count, INT_MAX) ||
        !gelf_getsymshndx(symbols->entries, symbols->extended_indices, (int)index, &symbol->entry,
                          &section))
        return false;
    if (symbol->entry.st_shndx != SHN_XINDEX)
        section = symbol->entry.st_shndx < SHN_LORESERVE ? symbol->entry.st_shndx : SHN_UNDEF;
    if (section != SHN_UNDEF)
        gelf_getshdr(elf_getscn(elf, section), &symbol->section);
    symbol->name = elf_strptr(elf, symbols->strings, symbol->entry.st_name) ?: "";
    symbol->address = symbol->entry.st_value;
    if (symbols->file->header.e_type == ET_REL)
        symbol->address += symbol->section.sh_addr;
    return true;
}

bool elf_relocation_get(Elf_Data *entries, size_t index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (!entries || index >= INT_MAX)
        return false;
    if (entries->d_type == ELF_T_RELA)
        return gelf_getrela(entries, (int)index, relocation) != NULL;
    if (!gelf_getrel(entries, (int)index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}
