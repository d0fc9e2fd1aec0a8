/* Joins what DWARF, symbol tables and unwind entries say of an address. */

#include "arch/arm/rewind.h"
#include "base/error.h"
#include "symbols/names.h"
#include "symbols/symbols.h"

static bool find_unwind_entry(fw_symbols *symbols, uint64_t address, uint64_t *start, uint64_t *end)
{
    struct fde fde;
    enum table_kind kind;
    if (module_find_fde(&symbols->unwind.module, address, &fde, &kind) != FDE_FOUND)
        return false;
    *start = fde.start;
    *end = fde.start + fde.size;
    return true;
}

static bool read_image(void *image, uint64_t address, void *buffer, size_t size)
{
    struct bytes bytes = elf_bytes_at(image, address);
    return bytes.size >= size && memcpy(buffer, bytes.data, size);
}

/* On ARM no table tells functions apart, but most begin with a push. A leaf is then taken for a
 * part of the function before it, back to the end of a symbol. */
uint64_t symbols_function_start(fw_symbols *symbols, uint64_t address)
{
    struct elf_image *image = &symbols->unwind.module.image;
    struct memory memory = {read_image, image};
    uint64_t start;
    uint64_t end;
    if (find_unwind_entry(symbols, address, &start, &end))
        return start;
    if (image->machine != EM_ARM)
        return address;
    start = MAX(arm_previous_push(&memory, (address + 4) & ~(uint64_t)3),
                arm_previous_push(&memory, (address + 2) | 1) & ~(uint64_t)1);
    const struct range_map *named = &symbols->first.map;
    size_t count = vector_upper_bound(&named->ranges, start, address);
    if (count > 0 && named->ranges.items[count - 1].end <= address)
        start = MAX(start, named->ranges.items[count - 1].end);
    return start ?: address;
}

/* Unwind entries show where a symbol without a size ends. Where they say nothing it reaches the
 * next symbol, unless the ones between may have been stripped. */
static bool reaches(fw_symbols *symbols, const struct symbol *symbol, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    if (symbol->size > 0 || address == symbol->start)
        return true;
    if (find_unwind_entry(symbols, symbol->start, &start, &end))
        return address < end;
    return !symbol->is_export && !find_unwind_entry(symbols, address, &start, &end);
}

static const char *stub_name(struct arena *arena, const char *callee)
{
    return callee ? arena_format(arena, "%s@plt", callee) : NULL;
}

static fw_status find_in(fw_symbols *symbols, const struct symbol_table *table, uint64_t address,
                         const struct symbol **found)
{
    struct symbol *symbol = symbol_table_find(table, address);
    *found = symbol && reaches(symbols, symbol, address) ? symbol : NULL;
    if (!*found || symbol->shown_name)
        return FW_OK;
    const char *name = name_to_show(&symbols->names, symbol->name, symbols->options.flags);
    symbol->shown_name = table == &symbols->stubs ? stub_name(&symbols->names, name) : name;
    return symbol->shown_name ? FW_OK : FW_ERROR_MEMORY;
}

/* What the sections of an object file have been moved by. Each begins at 0 in the file, so an
 * address is taken to be in the first code that is long enough. */
static uint64_t placement(const fw_symbols *symbols, uint64_t address)
{
    const struct elf_file *file = &symbols->module;
    if (!symbols->is_moved)
        return 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (section_is_code(&header) && address < header.sh_size)
            return header.sh_addr;
    }
    return -address; /* to 0, where nothing lies */
}

fw_status symbols_find(fw_symbols *symbols, uint64_t address, const struct symbol **symbol,
                       uint64_t *start)
{
    uint64_t moved_by = placement(symbols, address);
    TRY(find_in(symbols, &symbols->first, address + moved_by, symbol));
    *start = *symbol ? (*symbol)->start - moved_by : 0;
    return FW_OK;
}

static fw_status name_by_symbol(fw_symbols *symbols, uint64_t address, fw_source_frame *frame)
{
    const struct symbol *symbol;
    TRY(find_in(symbols, &symbols->first, address, &symbol));
    if (!symbol && !frame->function)
        TRY(find_in(symbols, &symbols->second, address, &symbol));
    if (!symbol && !frame->function)
        TRY(find_in(symbols, &symbols->stubs, address, &symbol));
    if (symbol) {
        frame->function = symbol->shown_name;
        frame->function_address = symbol->start;
        frame->file = frame->file ?: symbol->file;
    }
    return FW_OK;
}

fw_status fw_symbols_lookup(fw_symbols *symbols, uint64_t address, const fw_source_frame **frame,
                            fw_error *error)
{
    uint64_t moved_by = placement(symbols, address);
    address += moved_by;
    fw_source_frame *frames = NULL;
    size_t count = 0;
    if (symbols->debug_info && debug_info_lookup(symbols->debug_info, address, &frames, &count))
        return FAIL_MEMORY(error);
    if (count == 0) {
        frames = &symbols->bare_frame;
        frames[count++] = (fw_source_frame){0};
    }
    if (name_by_symbol(symbols, address, &frames[count - 1]) != FW_OK)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        frames[i].inlined_into = i + 1 < count ? &frames[i + 1] : NULL;
        frames[i].function_address -= frames[i].function_address ? moved_by : 0;
    }
    *frame = frames;
    return FW_OK;
}
