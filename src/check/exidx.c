/* The entries of .ARM.exidx, with what they have in .ARM.extab. */
#include "tables/exidx.h"

#include <inttypes.h>

#include "check/object.h"
#include "object/elf.h"

/* From `address` to the end of its segment, or in an object file of its section. */
static struct bytes data_at(const struct object *object, uint64_t address)
{
    const struct elf_file *file = &object->file;
    struct elf_image image;
    struct fault fault;
    if (file->header.e_type != ET_REL)
        return elf_parse(elf_file_bytes(file), &image, &fault) ? elf_bytes_at(&image, address)
                                                               : (struct bytes){0};
    size_t count = vector_upper_bound(&object->extabs, address, address);
    const struct part *part = count > 0 ? &object->extabs.items[count - 1] : NULL;
    struct bytes rest = {0};
    if (part)
        bytes_slice(part->bytes, address - part->address,
                    part->bytes.size - (address - part->address), &rest);
    return rest;
}

static enum exidx_verdict judge(const struct object *object, const struct exidx_entry *entry,
                                const char **cause)
{
    struct bytes data = entry->data ? data_at(object, entry->data) : (struct bytes){0};
    struct exidx_program program;
    *cause = exidx_open(entry, data, &program);
    uint64_t routine = exidx_personality(entry, data);
    if (!*cause && routine && object->file.header.e_type != ET_REL &&
        !object_code_around(object, routine))
        *cause = "its personality routine lies outside the code";
    return *cause ? EXIDX_CORRUPT : exidx_judge(program, cause);
}

bool check_exidx(struct object *object, const struct part *part)
{
    struct exidx_table table = {part->bytes, part->address};
    size_t count = part->bytes.size / EXIDX_ENTRY_SIZE;
    if (part->bytes.size % EXIDX_ENTRY_SIZE != 0)
        object_fault(object, part, count * EXIDX_ENTRY_SIZE, "the section ends inside an entry");
    object->totals->entries += count;
    for (size_t i = 0; i < count; i++) {
        size_t offset = i * EXIDX_ENTRY_SIZE;
        struct exidx_entry entry = exidx_entry_at(table, i);
        const struct part *code = object_code_around(object, entry.start);
        const char *cause;
        enum exidx_verdict verdict = judge(object, &entry, &cause);
        if (part->bytes.data[offset + 3] & 0x80)
            object_fault(object, part, offset, "bit 31 of the function's offset is set");
        else if (!code)
            object_fault(object, part, offset,
                         "its function at 0x%" PRIx64 " lies outside the code", entry.start);
        else if (entry.end < entry.start)
            object_fault(object, part, offset + EXIDX_ENTRY_SIZE, "the index is not sorted");
        else if (verdict == EXIDX_CORRUPT)
            object_fault(object, part, offset + sizeof(uint32_t), "%s", cause);
        else if (verdict == EXIDX_USABLE &&
                 !range_map_add(&object->covered, entry.start,
                                entry.end == UINT64_MAX ? code->address + code->size : entry.end,
                                0))
            return false;
    }
    return true;
}
