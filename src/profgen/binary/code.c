#include "profgen/binary/code.h"

#include "base/error.h"
#include "profgen/common/counts.h"
#include "profgen/common/sort.h"
#include "symbols/elf_entries.h"

/* A place, and one instruction more, must fit its type. */
#define MAX_CODE_SPAN (UINT32_MAX - 2 * MAX_INSTRUCTION_SIZE)

static bool is_decoded(const struct elf_file *file, const GElf_Shdr *header)
{
    return section_is_code(header) && header->sh_type != SHT_NOBITS && header->sh_size > 0 &&
           strcmp(elf_file_section_name(file, header), ".plt") != 0;
}

static fw_status find_span(struct code *code, const struct elf_file *file, fw_error *error)
{
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (is_decoded(file, &header)) {
            start = MIN(start, header.sh_addr);
            end = MAX(end, count_sum(header.sh_addr, header.sh_size));
        }
    }
    if (end == 0)
        return FAIL(error, FW_ERROR_FORMAT,
                    "%s has no code; a file of debug information goes in --debug-binary",
                    file->name);
    if (end - start > MAX_CODE_SPAN || end == UINT64_MAX)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "%s: its code spans more than 4 GB", file->name);
    code->origin = start - 1;
    code->end = (place)(end - code->origin);
    return FW_OK;
}

fw_status code_open(struct code *code, const struct elf_file *file, fw_error *error)
{
    code->decode = decoder_for(file->header.e_machine);
    if (!code->decode || file->header.e_ident[EI_CLASS] != ELFCLASS64)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "%s is neither for x86-64 nor for AArch64",
                    file->name);
    TRY(find_span(code, file, error));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        struct bytes bytes;
        if (!is_decoded(file, &header))
            continue;
        if (!bytes_slice(elf_file_bytes(file), header.sh_offset, header.sh_size, &bytes))
            return FAIL_AT(error, header.sh_offset, "%s: the file ends before %s does", file->name,
                           elf_file_section_name(file, &header));
        place start = code_place(code, header.sh_addr);
        PUSH(&code->sections, (struct code_section){start, start + (place)bytes.size, bytes.data});
    }
    SORT_BY_FIRST_FIELD(&code->sections);
    for (size_t i = 1; i < code->sections.count; i++) {
        if (code->sections.items[i].start < code->sections.items[i - 1].end)
            return FAIL(error, FW_ERROR_FORMAT, "%s: two sections of code overlap", file->name);
    }
    code->facts = NEW_ARRAY(_Atomic uint8_t, (size_t)code->end + 1);
    return FW_OK;
}

void code_add_symbols(struct code *code, const struct elf_file *file)
{
    struct elf_symbols table = elf_symbols_of(file, elf_file_section(file, ".symtab"));
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbols_get(&table, i, &symbol); i++) {
        place start = code_place(code, symbol.address);
        if (section_is_code(&symbol.section) && start != OUTSIDE)
            PUSH(&code->symbols, (struct code_symbol){start, symbol.name});
        else if (symbol.section.sh_size > 0 &&
                 strcmp(symbol.name, "__llvm_fs_discriminator__") == 0)
            code->has_fs_discriminators = true;
    }
}

void code_sort_symbols(struct code *code)
{
    SORT_BY_FIRST_FIELD(&code->symbols);
}

void code_close(struct code *code)
{
    vector_deinit(&code->sections);
    vector_deinit(&code->symbols);
    free((void *)code->facts);
}

/* From one symbol to the next, within a section. */
struct block {
    const struct code_section *section; /* NULL between blocks */
    place start, end;
};

static struct block block_around(const struct code *code, place at)
{
    size_t sections = vector_upper_bound(&code->sections, start, at);
    size_t symbols = vector_upper_bound(&code->symbols, start, at);
    struct block block = {.end = symbols < code->symbols.count ? code->symbols.items[symbols].start
                                                               : code->end};
    if (sections == 0 || symbols == 0)
        return block;
    const struct code_section *section = &code->sections.items[sections - 1];
    block.start = code->symbols.items[symbols - 1].start;
    if (block.start >= section->start && at < section->end) {
        block.section = section;
        block.end = MIN(block.end, section->end);
    }
    return block;
}

static void set_fact(const struct code *code, place at, unsigned fact)
{
    atomic_store_explicit(&code->facts[at], (uint8_t)fact, memory_order_relaxed);
}

/* Threads that meet in a block store the same facts, so they need no lock. */
uint8_t code_decode_around(const struct code *code, place at)
{
    struct block block = block_around(code, at);
    if (!block.section)
        set_fact(code, at, FACT_FOREIGN);
    for (place next = block.start; block.section && next < block.end;) {
        const struct code_section *section = block.section;
        struct decoded decoded = code->decode(
            (struct bytes){section->bytes + (next - section->start), section->end - next});
        place end = MIN(next + decoded.size, block.end);
        set_fact(code, next,
                 decoded.size ? FACT_START | decoded.flow << FACT_FLOW_SHIFT | decoded.size
                              : FACT_WITHIN);
        while (++next < end)
            set_fact(code, next, FACT_WITHIN);
    }
    return atomic_load_explicit(&code->facts[at], memory_order_relaxed);
}

place code_round_up(const struct code *code, place at)
{
    for (uint8_t fact; at < code->end && !((fact = code_fact(code, at)) & FACT_START);)
        at = fact == FACT_FOREIGN ? block_around(code, at).end : at + 1;
    return at;
}

place code_previous(const struct code *code, place at)
{
    for (place distance = 1; distance <= MIN(at, MAX_INSTRUCTION_SIZE); distance++) {
        if (code_is_instruction(code, at - distance))
            return at - distance;
    }
    return OUTSIDE;
}

place code_call_before(const struct code *code, place at)
{
    enum { USUAL_SIZE = 5, USUAL_CALL = FACT_START | FLOW_CALL << FACT_FLOW_SHIFT | USUAL_SIZE };
    if (at > USUAL_SIZE && code_fact(code, at - USUAL_SIZE) == USUAL_CALL)
        return at - USUAL_SIZE;
    place previous = code_previous(code, at);
    return code_flow(code, previous) == FLOW_CALL ? previous : OUTSIDE;
}

/* As in llvm-profgen, an indirect jump is no obstacle. */
bool code_is_straight(const struct code *code, place first, place last)
{
    place at = first;
    while (at < last && code_flow(code, at) < FLOW_JUMP)
        at = code_next(code, at);
    return at == last;
}
