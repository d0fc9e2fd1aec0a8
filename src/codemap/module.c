#include "codemap/module.h"

void module_set_table(struct module *module, enum table_kind kind, struct bytes contents,
                      uint64_t address)
{
    /* In memory, the dynamic linker has relocated the absolute addresses of .eh_frame. */
    bool is_debug_frame = kind == TABLE_DEBUG_FRAME;
    bool relocated = !is_debug_frame && !module->image.file.data;
    module->last_cie.end = 0;
    module->tables[kind] = (struct unwind_table){
        .section = {.bytes = contents,
                    .address = is_debug_frame ? 0 : address,
                    .bias = relocated ? 0 : module->image.bias,
                    .address_size = module->image.address_size,
                    .is_debug_frame = is_debug_frame},
    };
}

static bool read_header(struct module *module, const struct elf_segment *segment)
{
    const struct elf_image *image = &module->image;
    struct cfi_section hdr = {.address = segment->address,
                              .bias = image->file.data ? image->bias : 0,
                              .data_base = segment->address,
                              .address_size = image->address_size};
    struct eh_frame_hdr parsed;
    struct fault fault;
    struct bytes rest = elf_bytes_at(image, segment->address);
    if (!bytes_slice(rest, 0, segment->memory_size, &hdr.bytes) ||
        !eh_frame_hdr_parse(&hdr, &parsed, &fault))
        return false;
    uint64_t distance = parsed.eh_frame_address - segment->address; /* it mostly follows */
    struct bytes contents = distance < rest.size
                                ? (struct bytes){rest.data + distance, rest.size - (size_t)distance}
                                : elf_bytes_at(image, parsed.eh_frame_address);
    if (contents.size == 0)
        return false;
    module_set_table(module, TABLE_EH_FRAME, contents, parsed.eh_frame_address);
    module->tables[TABLE_EH_FRAME].index = parsed.index;
    return true;
}

void module_init(struct module *module)
{
    elf_extent(&module->image, &module->start, &module->end);
    for (enum table_kind kind = 0; kind < TABLE_KIND_COUNT; kind++) {
        module->tables[kind].section.bytes = (struct bytes){0};
        module->tables[kind].index.pairs = NULL;
    }
    struct elf_segment segment;
    module->is_generated = false;
    module->has_corrupt_header = elf_find_segment(&module->image, PT_GNU_EH_FRAME, &segment) &&
                                 segment.memory_size > 0 && !read_header(module, &segment);
}

struct exidx_table module_exidx(const struct module *module)
{
    struct elf_segment segment;
    struct exidx_table table = {0};
    if (module->image.address_size == 4 &&
        elf_find_segment(&module->image, PT_ARM_EXIDX, &segment) &&
        bytes_slice(elf_bytes_at(&module->image, segment.address), 0, segment.memory_size,
                    &table.bytes))
        table.address = segment.address;
    return table;
}

enum exidx_verdict module_find_exidx(const struct module *module, uint64_t address,
                                     struct exidx_entry *entry, struct exidx_program *program)
{
    if (!exidx_find(module_exidx(module), address, entry))
        return EXIDX_REFUSES;
    struct bytes data = entry->data ? elf_bytes_at(&module->image, entry->data) : (struct bytes){0};
    const char *cause = exidx_open(entry, data, program);
    entry->end = MIN(entry->end, module->end);
    return cause ? EXIDX_CORRUPT : exidx_judge(*program, &cause);
}

bool module_is_code(const struct module *module, uint64_t address)
{
    struct elf_segment segment;
    return module->is_generated ||
           (elf_load_segment_at(&module->image, address, &segment) && (segment.flags & PF_X));
}

static NOINLINE enum fde_search find_generated_fde(const struct module *module, uint64_t address,
                                                   struct fde *fde)
{
    if (module->generated_fde == 0)
        return FDE_ABSENT;
    fde->cie.end = 0;
    if (!cfi_read_fde_at(&module->tables[TABLE_EH_FRAME].section, module->generated_fde, fde))
        return FDE_CORRUPT;
    return fde_covers(fde, address) ? FDE_FOUND : FDE_ABSENT;
}

enum fde_search module_find_fde(struct module *module, uint64_t address, struct fde *fde,
                                enum table_kind *kind)
{
    if (UNLIKELY(module->is_generated)) {
        *kind = TABLE_EH_FRAME;
        return find_generated_fde(module, address, fde);
    }
    bool corrupt = module->has_corrupt_header;
    for (*kind = 0; *kind < TABLE_KIND_COUNT; ++*kind) {
        if (module->tables[*kind].section.bytes.size == 0)
            continue;
        bool is_kept = *kind == TABLE_EH_FRAME;
        fde->cie = is_kept ? module->last_cie : (struct cie){0};
        enum fde_search result = unwind_table_find(&module->tables[*kind], address, fde);
        if (is_kept && fde->cie.end != module->last_cie.end)
            module->last_cie = fde->cie;
        if (result == FDE_FOUND)
            return FDE_FOUND;
        corrupt |= result == FDE_CORRUPT;
    }
    return corrupt ? FDE_CORRUPT : FDE_ABSENT;
}
