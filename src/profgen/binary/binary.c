#include "profgen/binary/binary.h"

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "symbols/locate.h"

static fw_status read_segments(struct binary *binary, fw_error *error)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(binary->file.elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        /* As in llvm-profgen, a segment at 0 is passed over. */
        binary->first_base = binary->first_base ?: page_start(header.p_vaddr);
        if (header.p_flags & PF_X)
            PUSH(&binary->code_segments,
                 (struct segment){header.p_vaddr, header.p_offset, header.p_filesz});
    }
    if (binary->code_segments.count == 0)
        return FAIL(error, FW_ERROR_FORMAT,
                    "%s has no executable segment; it must be a linked program or library",
                    binary->file.name);
    binary->code_base = page_start(binary->code_segments.items[0].address);
    return FW_OK;
}

static void pass_on_warning(void *options, const char *message)
{
    profgen_warn(options, "%s", message);
}

static fw_status open_debug_file(struct binary *binary, fw_error *error)
{
    const struct profgen_options *options = binary->options;
    if (!options->debug_binary) {
        fw_symbols_options search = {.warn = pass_on_warning, .context = (void *)options};
        if (!elf_file_section(&binary->file, ".debug_info"))
            need(locate_debug_file(&search, &binary->file, &binary->debug_file) == FW_OK);
        return FW_OK;
    }
    TRY(elf_file_open(&binary->debug_file, options->debug_binary, error));
    struct bytes id = elf_file_build_id(&binary->debug_file);
    if (id.size > 0 && binary->build_id.size > 0 && !bytes_equal(id, binary->build_id))
        return FAIL(error, FW_ERROR_MISMATCH, "%s does not belong to %s: its build ID differs",
                    options->debug_binary, options->binary);
    return FW_OK;
}

static void read_symbols(struct binary *binary)
{
    struct code *code = &binary->code;
    code_add_symbols(code, &binary->file);
    if (code->symbols.count == 0 && binary->debug_file.elf)
        code_add_symbols(code, &binary->debug_file);
    if (code->symbols.count == 0) {
        FOR_EACH (part, &binary->functions.parts)
            PUSH(&code->symbols,
                 (struct code_symbol){part->start, names_text(&binary->names, part->function)});
    }
    code_sort_symbols(code);
}

fw_status binary_open(struct binary *binary, const struct profgen_options *options, fw_error *error)
{
    binary->options = options;
    TRY(elf_file_open(&binary->file, options->binary, error));
    binary->real_path = realpath(options->binary, NULL);
    if (!binary->real_path)
        return FAIL_ERRNO(error, "%s", options->binary);
    binary->build_id = elf_file_build_id(&binary->file);
    binary->has_probes = !options->ignores_probes &&
                         elf_file_section(&binary->file, ".pseudo_probe") &&
                         elf_file_section(&binary->file, ".pseudo_probe_desc");
    TRY(read_segments(binary, error));
    TRY(code_open(&binary->code, &binary->file, error));
    TRY(open_debug_file(binary, error));

    const struct elf_file *debug = binary->debug_file.elf ? &binary->debug_file : &binary->file;
    TRY(dwarf_open(&binary->dwarf, debug, options, error));
    functions_read(&binary->functions, &binary->dwarf, &binary->code, &binary->names, options);
    if (binary->functions.parts.count == 0)
        return FAIL(error, FW_ERROR_FORMAT,
                    "%s has no debug information on any function; compile "
                    "with -g, or name a file in --debug-binary or --dwp",
                    debug->name);
    read_symbols(binary);
    return FW_OK;
}

void binary_close(struct binary *binary)
{
    functions_deinit(&binary->functions);
    dwarf_close(&binary->dwarf);
    code_close(&binary->code);
    names_deinit(&binary->names);
    vector_deinit(&binary->code_segments);
    free(binary->real_path);
    elf_file_close(&binary->debug_file);
    elf_file_close(&binary->file);
}

bool binary_has_name(const struct binary *binary, struct bytes path)
{
    if (binary->options->is_kernel) {
        static const char *const names[] = {"[kernel.kallsyms]", "[kernel.kallsyms]_text",
                                            "[kernel.kallsyms]_stext"};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (bytes_equal(path, bytes_of_string(names[i])))
                return true;
        }
        return false;
    }
    const uint8_t *slash = path.size > 0 ? memrchr(path.data, '/', path.size) : NULL;
    if (slash)
        path = (struct bytes){slash + 1, (size_t)(path.data + path.size - slash - 1)};
    return bytes_equal(path, bytes_of_string(path_base_name(binary->options->binary))) ||
           bytes_equal(path, bytes_of_string(path_base_name(binary->real_path)));
}

place binary_place_of_offset(const struct binary *binary, uint64_t offset)
{
    FOR_EACH (segment, &binary->code_segments) {
        if (offset - segment->offset < segment->size)
            return code_place(&binary->code, offset - segment->offset + segment->address);
    }
    return OUTSIDE;
}

bool binary_is_in_prologue_or_epilogue(const struct binary *binary, place at)
{
    const struct code *code = &binary->code;
    if (code_flow(code, at) == FLOW_RETURN || code_flow(code, code_next(code, at)) == FLOW_RETURN)
        return true;
    size_t after = vector_upper_bound(&binary->functions.parts, start, at);
    return after > 0 &&
           binary->functions.parts.items[after - 1].start >= (code_previous(code, at) ?: at);
}

/* Of a function in several parts, the one that holds its symbol is the entry. */
static bool is_entry(const struct binary *binary, const struct part *part)
{
    bool is_only = binary->functions.by_name.items[part->function].range_count == 1;
    struct bytes name = binary->names.texts.keys.items[part->function];
    const struct code_symbol *symbols = binary->code.symbols.items;
    for (size_t i = vector_upper_bound(&binary->code.symbols, start, part->start - 1);
         i < binary->code.symbols.count && symbols[i].start < part->end; i++) {
        if (is_only || bytes_equal(canonical_name(symbols[i].name), name))
            return true;
    }
    return false;
}

name_id binary_callee_at(struct binary *binary, place target)
{
    const struct part *part = functions_part_at(&binary->functions, target);
    if (!part || part->start != target || !is_entry(binary, part))
        return NO_INDEX;
    const char *name = names_text(&binary->names, part->function);
    struct bytes canonical = canonical_name(name);
    return name[canonical.size] == '\0' ? part->function : names_add(&binary->names, canonical);
}
