/* From mappings to modules. */
#include "inspect/module_file.h"

enum { MAX_MAPPINGS_OF_MODULE = 64, MAX_VDSO_SIZE = 128 << 10 };

void subject_remove_module(struct subject *subject, const struct subject_module *module)
{
    size_t index = (size_t)(module - subject->modules.items);
    target_remove_modules(subject->target, module->facts.start, module->facts.end);
    vector_splice(&subject->modules, index, 1, 0);
}

static void insert(struct subject *subject, const struct subject_module *module)
{
    if (!vector_reserve(&subject->modules, subject->modules.count + 1)) {
        subject->is_out_of_memory = true;
        return;
    }
    size_t index = vector_upper_bound(&subject->modules, facts.start, module->facts.start);
    vector_splice(&subject->modules, index, 0, 1);
    subject->modules.items[index] = *module;
}

void subject_add_module(struct subject *subject, const struct mapping *first, uint64_t dynamic)
{
    struct subject_module module = {
        {first->start, first->end, first->start, .path = bytes_of_string(first->path)},
        .first = *first};
    struct header header;
    fw_error failure;
    if (header_in_memory(subject, first->start, &header))
        module_describe(subject, &header.image, &module.facts);
    bool has_file = module_find_file(subject, dynamic, &module, &failure);
    if (!has_file && fw_target_add_module(subject->target, NULL, first->start, NULL) != FW_OK) {
        subject_note(subject, "%s; stacks may end in it%s", failure.message,
                     subject->files.may_vanish ? "" : " (see --exe and --sysroot)");
        target_add_headers(subject->target, first->start);
    }
    insert(subject, &module);
}

void subject_add_vdso(struct subject *subject, uint64_t address)
{
    struct subject_module module = {.facts.path = bytes_of_string("[vdso]"),
                                    .first = {.start = address, .path = "[vdso]"}};
    struct header header;
    if (subject_module_at(subject, address) || !header_in_memory(subject, address, &header) ||
        fw_target_add_module(subject->target, NULL, address, NULL) != FW_OK)
        return;
    module_describe(subject, &header.image, &module.facts);
    const struct mapping *mapping = subject_mapping_at(subject, address);
    module.facts.image_size = mapping ? MIN(mapping->end - address, MAX_VDSO_SIZE) : 0;
    insert(subject, &module);
}

/* A program may also map a library to read it. Only a loader gives its data a mapping of its own.
 */
static bool is_loaded(const struct subject *subject, const struct mapping *first,
                      const struct elf_image *image)
{
    struct elf_segment head = {0};
    struct elf_segment last = {0};
    for (size_t i = 0; i < elf_segment_count(image); i++) {
        struct elf_segment segment = elf_segment(image, i);
        if (segment.type == PT_LOAD && segment.file_size > 0) {
            head = head.type == PT_LOAD ? head : segment;
            last = segment;
        }
    }
    const struct mapping *mapping = subject_mapping_at(subject, last.address);
    return last.type == PT_LOAD && mapping && mapping->path == first->path &&
           mapping->offset + (last.address - mapping->start) == last.offset &&
           (mapping != first || last.flags == head.flags);
}

/* The end of the mappings of the same file that follow. */
static uint64_t end_of_run(const struct subject *subject, size_t index, char *execution)
{
    const struct mapping *first = &subject->mappings.items[index];
    uint64_t end = first->end;
    *execution = '-';
    for (size_t i = index; i < MIN(subject->mappings.count, index + MAX_MAPPINGS_OF_MODULE); i++) {
        const struct mapping *mapping = &subject->mappings.items[i];
        if (*mapping->path && mapping->path != first->path)
            break;
        if (!*mapping->path)
            continue;
        end = mapping->end;
        if (*execution != 'x' && mapping->access[2] != '-')
            *execution = mapping->access[2];
    }
    return end;
}

static void consider(struct subject *subject, size_t index)
{
    const struct mapping *first = &subject->mappings.items[index];
    if (strcmp(first->path, "[vdso]") == 0)
        subject_add_vdso(subject, first->start);
    if (first->offset != 0 || first->path[0] != '/' || subject_module_at(subject, first->start))
        return;
    char execution;
    uint64_t end = end_of_run(subject, index, &execution);
    struct header header;
    if (execution == '-')
        return;
    bool has_page = memory_read(&subject->memory, first->start, header.page, 1);
    if (has_page ? header_in_memory(subject, first->start, &header)
                 : header_in_file(subject, first, &header)) {
        if (is_loaded(subject, first, &header.image))
            subject_add_module(subject, first, 0);
    } else if (!has_page && execution == 'x') {
        struct mapping whole = *first;
        whole.end = end;
        subject_add_module(subject, &whole, 0);
    }
}

bool subject_module_is_there(const struct subject *subject, const struct subject_module *module)
{
    const struct module *tables = target_find_module(subject->target, module->facts.start);
    struct elf_note id =
        tables ? elf_find_note(&tables->image, "GNU", NT_GNU_BUILD_ID) : (struct elf_note){0};
    uint8_t now[MAX_BUILD_ID_SIZE];
    size_t size = MIN(id.description.size, sizeof now);
    return size == 0 ||
           (memory_read(&target_registry(subject->target)->changing, id.address, now, size) &&
            memcmp(now, id.description.data, size) == 0);
}

void subject_find_modules(struct subject *subject)
{
    for (size_t i = subject->modules.count; i-- > 0;) {
        const struct subject_module *module = &subject->modules.items[i];
        const struct mapping *now = subject_mapping_at(subject, module->first.start);
        if (!now || now->start != module->first.start || now->inode != module->first.inode ||
            !subject_module_is_there(subject, module))
            subject_remove_module(subject, module);
    }
    for (size_t i = 0; i < subject->mappings.count; i++)
        consider(subject, i);
}
