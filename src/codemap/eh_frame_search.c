/* Finds a module's .eh_frame by its contents. Signal-safe. */
#include "codemap/module.h"

/* The offset of the next CIE id, version 1 and "z" at or after `offset`, less the length field. */
static UNSANITIZED size_t next_cie_like(struct bytes bytes, size_t offset)
{
    typedef uint32_t __attribute__((aligned(1), may_alias)) word;
    for (; bytes.size - offset >= 3 * sizeof(word); offset += sizeof(word)) {
        const word *words = (const word *)(bytes.data + offset);
        if (words[1] == 0 && (words[2] & 0xffff) == (1 | 'z' << 8) && words[0] != 0)
            return offset;
    }
    return bytes.size;
}

/* The size of the run of records that starts the section and describes this module's code. */
static size_t measure_records(const struct module *module, const struct cfi_section *section)
{
    struct fde fde = {0};
    struct fault fault;
    size_t size = 0;
    for (uint64_t offset = 0; cfi_next_fde(section, &offset, &fde, &fault);) {
        if (size == 0 && !module_is_code(module, fde.start))
            break;
        size = fde.end;
    }
    return size;
}

/* The last run wins: an ELF file that is embedded as data lies before .eh_frame. */
static void search_segment(struct module *module, uint64_t address)
{
    struct bytes bytes = elf_bytes_at(&module->image, address);
    struct unwind_table *table = &module->tables[TABLE_EH_FRAME];
    for (size_t at = next_cie_like(bytes, 0); at < bytes.size; at = next_cie_like(bytes, at)) {
        struct unwind_table earlier = *table;
        module_set_table(module, TABLE_EH_FRAME, (struct bytes){bytes.data + at, bytes.size - at},
                         address + at);
        size_t size = measure_records(module, &table->section);
        table->section.bytes.size = size;
        if (size == 0)
            *table = earlier;
        at += MAX(size & ~(size_t)3, 4);
    }
}

bool module_search_eh_frame(struct module *module)
{
    /* Its usual place is read-only data. Code is searched only if the two share a segment. */
    static const uint32_t places[] = {PF_R, PF_R | PF_X};
    const struct bytes *found = &module->tables[TABLE_EH_FRAME].section.bytes;
    if (module_exidx(module).bytes.size > 0)
        return false;
    for (size_t place = 0; place < COUNT_OF(places) && found->size == 0; place++) {
        for (size_t i = 0; i < elf_segment_count(&module->image); i++) {
            struct elf_segment segment = elf_segment(&module->image, i);
            if (segment.type == PT_LOAD && segment.flags == places[place])
                search_segment(module, (segment.address + 3) & ~(uint64_t)3);
        }
    }
    return found->size > 0;
}
