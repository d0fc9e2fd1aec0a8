#include "jit/symbol_file.h"

#include "arch/native.h"
#include "jit/debug_info.h"
#include "object/write.h"

struct symbol_file {
    struct elf_writer elf;
    struct writer symbols, names;
    struct debug_sections debug;
};

/* gdb drops a section that overlaps another. In our range a gap under a page hides none. Elsewhere
 * any gap may hold the code of another JIT. */
static size_t count_in_section(const fw_jit *jit, const function_pointer *functions, size_t count)
{
    uint64_t slack = jit_owns(jit, functions[0]->start) ? MIN_PAGE_SIZE - 1 : 0;
    size_t end = 1;
    while (end < count && functions[end]->start - function_padded_end(functions[end - 1]) <= slack)
        end++;
    return end;
}

static void add_code(struct symbol_file *file, const function_pointer *functions, size_t count)
{
    uint64_t start = functions[0]->start;
    uint32_t section = elf_writer_add(
        &file->elf, ".text",
        (ElfW(Shdr)){.sh_type = SHT_NOBITS,
                     .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                     .sh_addr = (uintptr_t)start,
                     .sh_size = (size_t)(function_end(functions[count - 1]) - start)});
    for (size_t i = 0; i < count; i++) {
        ElfW(Sym) symbol = {.st_name = (uint32_t)file->names.size,
                            .st_info = ELF32_ST_INFO(STB_GLOBAL, STT_FUNC),
                            .st_shndx = (uint16_t)section,
                            .st_value = (size_t)(functions[i]->start - start),
                            .st_size = functions[i]->size};
        write_bytes(&file->symbols, &symbol, sizeof symbol);
        write_string(&file->names, function_name(functions[i]));
    }
    debug_write_unit(&file->debug, functions, count);
}

static void add_tables(struct elf_writer *elf, const fw_jit *jit, const function_pointer *functions,
                       size_t count)
{
    struct cfi_writer tables = {.out = &elf->file};
    for (size_t i = 0; i < count; i++) {
        if (functions[i]->fde) {
            struct cfi_entry entry = function_cfi_entry(jit, functions[i]);
            cfi_write_entry(&tables, &entry);
        }
    }
    cfi_write_terminator(&tables);
    elf_writer_add(elf, ".eh_frame", (ElfW(Shdr)){.sh_type = SHT_PROGBITS});
}

/* Frees the contents. */
static uint32_t add_section(struct elf_writer *elf, const char *name, ElfW(Shdr) header,
                            struct writer *contents)
{
    write_bytes(&elf->file, contents->data, contents->size);
    elf->file.failed |= contents->failed;
    uint32_t index = contents->size > 0 ? elf_writer_add(elf, name, header) : 0;
    writer_deinit(contents);
    return index;
}

struct writer symbol_file_write(const fw_jit *jit, const function_pointer *functions, size_t count)
{
    const struct writer empty = writer_growing();
    struct symbol_file file = {.symbols = empty, .names = empty, {empty, empty, empty, empty}};
    struct elf_writer *elf = &file.elf;
    elf_writer_init(elf);
    write_zeroes(&file.symbols, sizeof(ElfW(Sym)));
    write_u8(&file.names, 0);
    for (size_t first = 0, size; first < count; first += size) {
        size = count_in_section(jit, functions + first, count - first);
        add_code(&file, functions + first, size);
    }
    add_tables(elf, jit, functions, count);

    const ElfW(Shdr) plain = {.sh_type = SHT_PROGBITS};
    uint32_t names = add_section(elf, ".strtab", (ElfW(Shdr)){.sh_type = SHT_STRTAB}, &file.names);
    add_section(
        elf, ".symtab",
        (ElfW(Shdr)){
            .sh_type = SHT_SYMTAB, .sh_link = names, .sh_info = 1, .sh_entsize = sizeof(ElfW(Sym))},
        &file.symbols);
    add_section(elf, ".debug_abbrev", plain, &file.debug.abbrev);
    add_section(elf, ".debug_info", plain, &file.debug.info);
    add_section(elf, ".debug_line", plain, &file.debug.line);
    add_section(elf, ".debug_ranges", plain, &file.debug.ranges);
    return elf_writer_finish(elf, ET_REL, NATIVE_ARCH->elf_machine);
}
