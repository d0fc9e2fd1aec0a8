#include "symbols/plt.h"

#include "arch/arch.h"
#include "symbols/elf_entries.h"

/* A word that the dynamic linker fills with the address of `name`. */
struct slot {
    uint64_t address;
    const char *name;
};

typedef VECTOR(struct slot) slot_vector;

static bool add_slots(slot_vector *slots, const struct elf_file *file, Elf_Scn *section,
                      const GElf_Shdr *header, const struct symbol_table *functions)
{
    struct elf_symbols symbols = elf_symbols_of(file, elf_getscn(file->elf, header->sh_link));
    Elf_Data *entries = elf_file_contents(file, section);
    bool is_for_plt = strstr(elf_file_section_name(file, header), "plt") != NULL;
    GElf_Rela relocation;
    for (size_t i = 0; elf_relocation_get(entries, i, &relocation); i++) {
        struct elf_symbol symbol;
        const struct symbol *resolver;
        const char *name = NULL;
        if (GELF_R_SYM(relocation.r_info) != STN_UNDEF) {
            if (elf_symbols_get(&symbols, GELF_R_SYM(relocation.r_info), &symbol))
                name = symbol.name;
        } else if (is_for_plt && (resolver = symbol_table_find(functions, relocation.r_addend))) {
            name = resolver->name;
        }
        if (name && *name && !vector_push(slots, (struct slot){relocation.r_offset, name}))
            return false;
    }
    return true;
}

static int compare_slots(const void *left, const void *right)
{
    return THREE_WAY(((const struct slot *)left)->address, ((const struct slot *)right)->address);
}

static const char *name_of_slot(const slot_vector *slots, uint64_t slot)
{
    size_t count = vector_upper_bound(slots, address, slot);
    return count > 0 && slots->items[count - 1].address == slot ? slots->items[count - 1].name
                                                                : NULL;
}

/* A stub may start at any word, and reaches to the next. */
static bool add_uneven_stubs(struct symbol_table *stubs, const struct arch *arch, struct bytes code,
                             uint64_t address, const slot_vector *slots)
{
    const size_t word = 4, longest = 24;
    size_t end = code.size;
    for (size_t offset = code.size / word * word; offset > 0;) {
        offset -= word;
        struct bytes stub = {code.data + offset, MIN(end - offset, longest)};
        const char *name = name_of_slot(slots, arch->plt_slot(stub, address + offset));
        struct symbol symbol = {.start = address + offset, .size = stub.size, .name = name};
        if (name && !vector_push(&stubs->symbols, symbol))
            return false;
        end = name ? offset : end;
    }
    return true;
}

static bool add_section(struct symbol_table *stubs, const struct arch *arch, struct bytes code,
                        const GElf_Shdr *header, const slot_vector *slots)
{
    if (arch->plt_stub_size == 0)
        return add_uneven_stubs(stubs, arch, code, header->sh_addr, slots);
    size_t size = header->sh_entsize ?: arch->plt_stub_size;
    struct bytes stub;
    for (size_t offset = 0; bytes_slice(code, offset, size, &stub); offset += size) {
        uint64_t start = header->sh_addr + offset;
        const char *name = name_of_slot(slots, arch->plt_slot(stub, start));
        if (name && !vector_push(&stubs->symbols,
                                 (struct symbol){.start = start, .size = size, .name = name}))
            return false;
    }
    return true;
}

bool plt_add_stubs(struct symbol_table *stubs, const struct elf_file *file,
                   const struct symbol_table *functions)
{
    const struct arch *arch = arch_by_machine(file->header.e_machine);
    slot_vector slots = {0};
    bool has_memory = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         arch && (section = elf_file_next_section(file, section, &header));) {
        if ((header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
            (header.sh_flags & SHF_ALLOC))
            has_memory = has_memory && add_slots(&slots, file, section, &header, functions);
    }
    vector_sort(&slots, compare_slots);

    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; arch && has_memory && i < COUNT_OF(names); i++) {
        Elf_Scn *section = elf_file_section(file, names[i]);
        if (section && gelf_getshdr(section, &header))
            has_memory = add_section(stubs, arch, bytes_of_data(elf_file_contents(file, section)),
                                     &header, &slots);
    }
    vector_deinit(&slots);
    return has_memory;
}
