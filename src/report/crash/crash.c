#include "report/crash/crash.h"

#include <stdarg.h>
#include <stdio.h>

void crash_deinit(struct crash *crash)
{
    vector_deinit(&crash->threads);
    vector_deinit(&crash->frames);
    vector_deinit(&crash->places);
    vector_deinit(&crash->sources);
    vector_deinit(&crash->phases);
    vector_deinit(&crash->registers);
    vector_deinit(&crash->modules);
    vector_deinit(&crash->memory);
    vector_deinit(&crash->mappings);
    vector_deinit(&crash->code);
    vector_deinit(&crash->events);
    vector_deinit(&crash->annotations);
    vector_deinit(&crash->sections);
    vector_deinit(&crash->agents);
    vector_deinit(&crash->arguments);
    vector_deinit(&crash->variables);
    vector_deinit(&crash->files);
    vector_deinit(&crash->notes);
    interner_deinit(&crash->texts);
    interner_deinit(&crash->addresses);
}

struct bytes crash_keep_bytes(struct crash *crash, struct bytes bytes)
{
    uint32_t index = interner_add(&crash->texts, bytes);
    crash->is_out_of_memory |= index == NO_INDEX;
    return index == NO_INDEX ? bytes_of_string("") : crash->texts.keys.items[index];
}

const char *crash_keep(struct crash *crash, const char *text)
{
    return text ? (const char *)crash_keep_bytes(crash, bytes_of_string(text)).data : NULL;
}

const char *crash_format(struct crash *crash, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    crash->is_out_of_memory |= length < 0;
    if (length < 0)
        return "";
    const char *kept = crash_keep(crash, text);
    free(text);
    return kept;
}

const char *crash_keep_written(struct crash *crash, struct writer *written)
{
    crash->is_out_of_memory |= written->failed;
    const char *text =
        written->size > 0 ? (const char *)crash_keep_bytes(crash, writer_bytes(written)).data : "";
    writer_deinit(written);
    return text;
}

const char *crash_build_id(struct crash *crash, const struct crash_module *module)
{
    if (module->build_id.size == 0)
        return NULL;
    struct writer hex = writer_growing();
    write_hex_bytes(&hex, module->build_id);
    return crash_keep_written(crash, &hex);
}

uint32_t crash_add_place(struct crash *crash, uint64_t address)
{
    uint32_t index = vector_reserve(&crash->places, crash->places.count + 1)
                         ? interner_add(&crash->addresses, KEY_OF(address))
                         : NO_INDEX;
    if (index == crash->places.count)
        crash->places.items[crash->places.count++] = (struct crash_place){.address = address};
    crash->is_out_of_memory |= index == NO_INDEX;
    return index;
}

const struct crash_place *crash_place_at(const struct crash *crash, uint64_t address)
{
    uint32_t index = interner_find(&crash->addresses, KEY_OF(address));
    return index == NO_INDEX ? NULL : &crash->places.items[index];
}

const struct crash_module *crash_module_at(const struct crash *crash, uint64_t address)
{
    size_t count = vector_upper_bound(&crash->modules, start, address);
    return count > 0 && address < crash->modules.items[count - 1].end
               ? &crash->modules.items[count - 1]
               : NULL;
}

/* No piece of memory lies inside another. */
size_t crash_read(const struct crash *crash, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    for (size_t count;
         done < size && (count = vector_upper_bound(&crash->memory, address, address + done));) {
        const struct crash_memory *piece = &crash->memory.items[count - 1];
        uint64_t offset = address + done - piece->address;
        if (offset >= piece->bytes.size)
            break;
        size_t part = MIN(piece->bytes.size - (size_t)offset, size - done);
        memcpy((uint8_t *)buffer + done, piece->bytes.data + offset, part);
        done += part;
    }
    return done;
}

bool crash_stack_word(const struct crash *crash, unsigned index, uint64_t *address, uint64_t *value)
{
    const struct arch *arch = crash->arch;
    for (size_t i = 0; arch && i < MIN(crash->registers.count, FW_REGISTER_COUNT + 1); i++) {
        if (strcmp(crash->registers.items[i].name, arch->register_names[arch->sp]) != 0)
            continue;
        *address = crash->registers.items[i].value + (uint64_t)index * arch->address_size;
        *value = 0;
        return crash_read(crash, *address, value, arch->address_size) == arch->address_size;
    }
    return false;
}
