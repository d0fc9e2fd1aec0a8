#include "check/object.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void object_fault(struct object *object, const struct part *part, uint64_t offset,
                  const char *format, ...)
{
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    char place[48] = "";
    if (part->file_offset != FW_NO_OFFSET)
        snprintf(place, sizeof place, " (file offset 0x%" PRIx64 ")", part->file_offset + offset);
    char message[PATH_MAX + 512];
    snprintf(message, sizeof message, "%s: %s+0x%" PRIx64 "%s: %s", object->file.name, part->name,
             offset, place, cause);
    object->totals->faults++;
    object->listener->fault(object->listener->context, message);
}

const struct part *object_code_around(const struct object *object, uint64_t address)
{
    size_t count = vector_upper_bound(&object->code, address, address);
    const struct part *code = count > 0 ? &object->code.items[count - 1] : NULL;
    return code && address - code->address <= code->size ? code : NULL;
}
