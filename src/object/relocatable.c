#include "object/relocatable.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_USES_OF_NAMES = 16 };

void relocatable_deinit(struct relocatable *object)
{
    vector_deinit(&object->sections);
    vector_deinit(&object->symbols);
    vector_deinit(&object->relocations);
    free(object->section_names);
}

void object_error(const struct relocatable *object, uint64_t offset, const char *format, ...)
{
    char cause[sizeof object->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(object->error, offset, "%s: offset 0x%" PRIx64 ": %s", object->name, offset, cause);
}

fw_status relocatable_claim(struct relocatable *object, uint64_t field, const char *what,
                            uint64_t offset, uint64_t size, struct bytes *part)
{
    *part = (struct bytes){0};
    if (size > 0 && !bytes_slice(object->file, offset, size, part))
        return CORRUPT(object, field,
                       "%.100s: 0x%" PRIx64 " bytes at 0x%" PRIx64
                       " run past the end of the file, which has 0x%zx; is it cut short?",
                       what, size, offset, object->file.size);
    object->bytes_claimed += size;
    return object->bytes_claimed > 2 * (uint64_t)object->file.size
               ? CORRUPT(object, field, "%.100s overlaps other parts of the file", what)
               : FW_OK;
}

fw_status relocatable_claim_name(struct relocatable *object, uint64_t field, struct bytes strings,
                                 uint64_t offset, const char **name)
{
    const uint8_t *end = offset < strings.size
                             ? memchr(strings.data + offset, 0, strings.size - (size_t)offset)
                             : NULL;
    *name = end ? (const char *)strings.data + offset : "";
    if (!end)
        return offset == 0 ? FW_OK : CORRUPT(object, field, "a name lies outside the string table");
    object->name_bytes_claimed += (uint64_t)(end - strings.data) - offset;
    return object->name_bytes_claimed > MAX_USES_OF_NAMES * (uint64_t)object->file.size
               ? CORRUPT(object, field, "too many names share their text")
               : FW_OK;
}

fw_status relocatable_add_symbol(struct relocatable *object, struct object_symbol symbol)
{
    if (symbol.place == SYMBOL_IN_SECTION) {
        if (symbol.section == 0 || symbol.section >= object->sections.count)
            return CORRUPT(object, symbol.entry, "the section of symbol \"%.200s\" does not exist",
                           symbol.name);
        const struct object_section *section = &object->sections.items[symbol.section];
        symbol.is_weak |= symbol.is_global && section->is_comdat;
        symbol.is_function &= section->kind == SECTION_CODE;
        if (symbol.is_function &&
            (symbol.value > section->size || symbol.size > section->size - symbol.value))
            return CORRUPT(object, symbol.entry, "function \"%.200s\" lies outside %.100s",
                           symbol.name, section->name);
    } else {
        symbol.is_function = false;
    }
    return vector_push(&object->symbols, symbol) ? FW_OK : FAIL_MEMORY(object->error);
}
