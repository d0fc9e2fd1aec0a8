#include "symbols/relocate.h"

#include <inttypes.h>

#include "base/error.h"
#include "symbols/elf_entries.h"

enum { SECTION_GAP = 0x1000 };

/* Those that tables and debug information use. One of size 0 is left alone. */
static const struct relocation_kind {
    uint16_t machine, type;
    uint8_t size;
    bool is_relative;
} kinds[] = {
    {EM_X86_64, R_X86_64_NONE, 0, false},
    {EM_X86_64, R_X86_64_64, 8, false},
    {EM_X86_64, R_X86_64_32, 4, false},
    {EM_X86_64, R_X86_64_32S, 4, false},
    {EM_X86_64, R_X86_64_PC32, 4, true},
    {EM_X86_64, R_X86_64_PLT32, 4, true},
    {EM_X86_64, R_X86_64_GOTPCREL, 4, true},
    {EM_X86_64, R_X86_64_PC64, 8, true},
    {EM_X86_64, R_X86_64_DTPOFF32, 0, false},
    {EM_X86_64, R_X86_64_DTPOFF64, 0, false},
    {EM_386, R_386_NONE, 0, false},
    {EM_386, R_386_32, 4, false},
    {EM_386, R_386_PC32, 4, true},
    {EM_386, R_386_TLS_LDO_32, 0, false},
    {EM_AARCH64, R_AARCH64_NONE, 0, false},
    {EM_AARCH64, R_AARCH64_ABS64, 8, false},
    {EM_AARCH64, R_AARCH64_ABS32, 4, false},
    {EM_AARCH64, R_AARCH64_PREL64, 8, true},
    {EM_AARCH64, R_AARCH64_PREL32, 4, true},
    {EM_ARM, R_ARM_NONE, 0, false},
    {EM_ARM, R_ARM_ABS32, 4, false},
    {EM_ARM, R_ARM_REL32, 4, true},
    {EM_ARM, R_ARM_PREL31, 4, true},
    {EM_ARM, R_ARM_TLS_LDO32, 0, false},
};

bool relocate_is_placed(const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (section_is_code(&header) && header.sh_addr != 0)
            return true;
    }
    return false;
}

void relocate_place_sections(const struct elf_file *file)
{
    uint64_t address = SECTION_GAP;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (!(header.sh_flags & SHF_ALLOC))
            continue;
        header.sh_addr = address;
        gelf_update_shdr(section, &header);
        address += (header.sh_size / SECTION_GAP + 2) * SECTION_GAP;
    }
}

static const struct relocation_kind *find_kind(uint16_t machine, uint64_t type)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].machine == machine && kinds[i].type == type)
            return &kinds[i];
    }
    return NULL;
}

/* The section that a list of relocations changes. */
struct target {
    Elf_Data *data;
    uint64_t address;
    bool holds_addends;
};

/* NULL, or why it cannot be applied. */
static const char *apply(const struct target *target, const struct elf_symbols *symbols,
                         const GElf_Rela *relocation)
{
    const struct relocation_kind *kind =
        find_kind(symbols->file->header.e_machine, GELF_R_TYPE(relocation->r_info));
    struct elf_symbol symbol;
    struct bytes field;
    if (!kind)
        return "a relocation of an unknown type";
    if (!elf_symbols_get(symbols, GELF_R_SYM(relocation->r_info), &symbol))
        return "a relocation names a symbol that does not exist";
    if (!bytes_slice(bytes_of_data(target->data), relocation->r_offset, kind->size, &field))
        return "a relocation lies outside its section";
    uint64_t value = (uint64_t)relocation->r_addend;
    if (target->holds_addends)
        memcpy(&value, field.data, field.size);
    value += symbol.address - (kind->is_relative ? target->address + relocation->r_offset : 0);
    if (kind->machine == EM_ARM && kind->type == R_ARM_PREL31)
        value = (value & INT32_MAX) | (uint64_t)(field.data[3] >> 7) << 31;
    memcpy((uint8_t *)target->data->d_buf + relocation->r_offset, &value, field.size);
    return NULL;
}

fw_status relocate_sections(const struct elf_file *file, bool (*is_wanted)(const char *name),
                            fw_error *error)
{
    GElf_Shdr list;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &list));) {
        Elf_Scn *changed = elf_getscn(file->elf, list.sh_info);
        GElf_Shdr header;
        if ((list.sh_type != SHT_RELA && list.sh_type != SHT_REL) ||
            !gelf_getshdr(changed, &header) || !is_wanted(elf_file_section_name(file, &header)))
            continue;
        struct target target = {elf_file_contents(file, changed), header.sh_addr,
                                list.sh_type == SHT_REL};
        struct elf_symbols symbols = elf_symbols_of(file, elf_getscn(file->elf, list.sh_link));
        Elf_Data *entries = elf_file_contents(file, section);
        GElf_Rela relocation;
        for (size_t i = 0; target.data && elf_relocation_get(entries, i, &relocation); i++) {
            const char *cause = apply(&target, &symbols, &relocation);
            if (cause)
                return FAIL_AT(error, header.sh_offset + relocation.r_offset,
                               "%s: %s+0x%" PRIx64 ": %s", file->name,
                               elf_file_section_name(file, &header), relocation.r_offset, cause);
        }
    }
    return FW_OK;
}
