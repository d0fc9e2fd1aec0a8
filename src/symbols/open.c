/* Gathers a module's files and tables. */
#include "base/error.h"
#include "base/file.h"
#include "symbols/locate.h"
#include "symbols/mini_debug.h"
#include "symbols/plt.h"
#include "symbols/relocate.h"
#include "symbols/symbols.h"
#include "symbols/warn.h"
#include "symbols/wasm_image.h"

struct origin {
    const char *name;
    const char *path; /* NULL for an image */
    struct bytes image;
};

static fw_status check_build_id(fw_symbols *symbols, fw_error *error)
{
    struct bytes wanted = {symbols->options.build_id, symbols->options.build_id_size};
    if (wanted.size == 0 || bytes_equal(wanted, elf_file_build_id(&symbols->module)))
        return FW_OK;
    fw_status status = FAIL(error, FW_ERROR_MISMATCH, "%s has changed: its build ID differs",
                            symbols->module.name);
    elf_file_close(&symbols->module);
    return status;
}

/* For a file that is not ELF. Unless it is WebAssembly, that error stands. */
static fw_status open_wasm(fw_symbols *symbols, const struct origin *origin, fw_error *error)
{
    struct bytes bytes = origin->image;
    if (origin->path)
        TRY(file_map(origin->path, &bytes, error));
    fw_status status = FW_ERROR_FORMAT;
    if (is_wasm_module(bytes)) {
        struct writer image = wasm_image_of(bytes);
        status = image.failed ? FW_ERROR_MEMORY
                              : elf_file_open_copy(&symbols->module, origin->name,
                                                   writer_bytes(&image), error);
        writer_deinit(&image);
    }
    if (origin->path)
        file_unmap(bytes);
    return status;
}

static fw_status open_module(fw_symbols *symbols, const struct origin *origin, fw_error *error)
{
    const char *name = origin->name;
    fw_status status = origin->path
                           ? elf_file_open_as(&symbols->module, name, origin->path, error)
                           : elf_file_open_copy(&symbols->module, name, origin->image, error);
    if (status == FW_ERROR_FORMAT)
        status = open_wasm(symbols, origin, error);
    status = status ?: check_build_id(symbols, error);
    if (status == FW_OK || status == FW_ERROR_MEMORY || symbols->options.build_id_size == 0)
        return status;
    TRY(locate_copy(&symbols->options, name, &symbols->module));
    return symbols->module.elf ? FW_OK : status;
}

static bool is_debug_section(const char *name)
{
    return strstr(name, "debug_") != NULL;
}

static fw_status open_debug_info(fw_symbols *symbols, fw_error *error)
{
    struct elf_file *file = &symbols->module;
    if (file->header.e_type == ET_REL) {
        symbols->is_moved = !relocate_is_placed(file);
        if (symbols->is_moved)
            relocate_place_sections(file);
        TRY(relocate_sections(file, is_debug_section, error));
    } else if (!elf_file_section(file, ".debug_info")) {
        TRY(locate_debug_file(&symbols->options, file, &symbols->debug));
        file = &symbols->debug;
    }
    return file->elf && elf_file_section(file, ".debug_info")
               ? debug_info_create(file, &symbols->options, &symbols->debug_info)
               : FW_OK;
}

static fw_status read_symbol_tables(fw_symbols *symbols)
{
    fw_error error;
    fw_status status =
        symbols->debug.elf ? FW_OK : mini_debug_open(&symbols->module, &symbols->mini, &error);
    if (status == FW_ERROR_MEMORY)
        return status;
    if (status != FW_OK)
        symbols_warn(&symbols->options, "%s", error.message);

    /* llvm-symbolizer prefers only the module's own symbols to DWARF's names. */
    bool is_plain = symbols->options.flags & FW_SYMBOLS_PLAIN_NAMES;
    struct symbol_table *others = is_plain ? &symbols->first : &symbols->second;
    symbols->first.prefers_plain_names = symbols->second.prefers_plain_names = is_plain;
    bool has_memory = symbol_table_add_file(&symbols->first, &symbols->module) &&
                      symbol_table_add_file(others, &symbols->debug) &&
                      symbol_table_add_file(others, &symbols->mini) &&
                      symbol_table_finish(&symbols->first) && symbol_table_finish(&symbols->second);
    if (has_memory && is_plain)
        has_memory = plt_add_stubs(&symbols->stubs, &symbols->module, &symbols->first) &&
                     symbol_table_finish(&symbols->stubs);
    return has_memory ? FW_OK : FW_ERROR_MEMORY;
}

static fw_status read_unwind_entries(fw_symbols *symbols)
{
    struct elf_image image;
    struct fault fault;
    if (symbols->module.header.e_type == ET_REL ||
        !elf_parse(elf_file_bytes(&symbols->module), &image, &fault))
        return FW_OK;
    return file_module_init(&symbols->unwind, &image) ? FW_OK : FW_ERROR_MEMORY;
}

static fw_status open_all(fw_symbols *symbols, const struct origin *origin,
                          const fw_symbols_options *options, fw_error *error)
{
    TRY(options_copy(options, &symbols->options, sizeof symbols->options, error));
    if (symbols->options.flags & ~(unsigned)(FW_SYMBOLS_MANGLED | FW_SYMBOLS_PLAIN_NAMES))
        return FAIL(error, FW_ERROR_UNSUPPORTED, "the options have flags of a later version");
    TRY(open_module(symbols, origin, error));
    /* Before libelf changes the headers of the sections that it unpacks. */
    TRY(read_unwind_entries(symbols));
    TRY(open_debug_info(symbols, error));
    TRY(read_symbol_tables(symbols));
    symbols->options.build_id = NULL;
    symbols->options.debug_dirs = NULL;
    return FW_OK;
}

static fw_status create(const struct origin *origin, const fw_symbols_options *options,
                        fw_symbols **symbols, fw_error *error)
{
    *symbols = calloc(1, sizeof **symbols);
    fw_status status = *symbols ? open_all(*symbols, origin, options, error) : FW_ERROR_MEMORY;
    if (status != FW_OK) {
        fw_symbols_destroy(*symbols);
        *symbols = NULL;
    }
    return status == FW_ERROR_MEMORY ? FAIL_MEMORY(error) : status;
}

fw_status fw_symbols_create(const char *path, const fw_symbols_options *options,
                            fw_symbols **symbols, fw_error *error)
{
    return symbols_create_as(path, path, options, symbols, error);
}

fw_status symbols_create_as(const char *name, const char *path, const fw_symbols_options *options,
                            fw_symbols **symbols, fw_error *error)
{
    return create(&(struct origin){.name = name, .path = path}, options, symbols, error);
}

fw_status fw_symbols_create_from_image(const char *name, const void *bytes, size_t size,
                                       const fw_symbols_options *options, fw_symbols **symbols,
                                       fw_error *error)
{
    return create(&(struct origin){name, NULL, {bytes, size}}, options, symbols, error);
}

void fw_symbols_destroy(fw_symbols *symbols)
{
    if (!symbols)
        return;
    debug_info_destroy(symbols->debug_info);
    symbol_table_deinit(&symbols->first);
    symbol_table_deinit(&symbols->second);
    symbol_table_deinit(&symbols->stubs);
    file_module_deinit(&symbols->unwind);
    arena_deinit(&symbols->names);
    elf_file_close(&symbols->mini);
    elf_file_close(&symbols->debug);
    elf_file_close(&symbols->module);
    free(symbols);
}
