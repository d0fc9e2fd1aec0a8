#include "inspect/subject.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/proc.h"

fw_status subject_init(struct subject *subject, const struct arch *arch, struct memory memory,
                       unsigned address_bits, fw_error *error)
{
    subject->arch = arch;
    subject->memory = memory;
    fw_target_options options = {sizeof options, arch->id, memory.read, memory.context,
                                 address_bits};
    return fw_target_create(&options, &subject->target, error);
}

void subject_deinit(struct subject *subject)
{
    for (size_t i = 0; i < subject->held.count; i++) {
        if (subject->held.items[i].fd >= 0)
            close(subject->held.items[i].fd);
    }
    fw_target_destroy(subject->target);
    vector_deinit(&subject->mappings);
    vector_deinit(&subject->modules);
    vector_deinit(&subject->held);
    interner_deinit(&subject->texts);
    interner_deinit(&subject->notes);
}

struct bytes subject_keep(struct subject *subject, struct bytes text)
{
    uint32_t index = text.size > 0 ? interner_add(&subject->texts, text) : NO_INDEX;
    subject->is_out_of_memory |= text.size > 0 && index == NO_INDEX;
    return index == NO_INDEX ? bytes_of_string("") : subject->texts.keys.items[index];
}

void subject_note(struct subject *subject, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    subject->is_out_of_memory |= interner_add(&subject->notes, bytes_of_string(text)) == NO_INDEX;
}

void subject_add_mapping(struct subject *subject, struct mapping mapping, struct bytes path)
{
    size_t marked_size = path.size;
    path = proc_unmarked_path(path);
    mapping.is_deleted = path.size != marked_size;
    mapping.path = (const char *)subject_keep(subject, path).data;
    subject->is_out_of_memory |= !vector_push(&subject->mappings, mapping);
}

const struct mapping *subject_mapping_at(const struct subject *subject, uint64_t address)
{
    size_t count = vector_upper_bound(&subject->mappings, start, address);
    return count > 0 && address < subject->mappings.items[count - 1].end
               ? &subject->mappings.items[count - 1]
               : NULL;
}

struct subject_module *subject_module_at(const struct subject *subject, uint64_t address)
{
    size_t count = vector_upper_bound(&subject->modules, facts.start, address);
    return count > 0 && address < subject->modules.items[count - 1].facts.end
               ? &subject->modules.items[count - 1]
               : NULL;
}

const char *subject_held_file(void *context, const char *path, struct bytes build_id)
{
    const struct subject *subject = context;
    for (size_t i = 0; i < subject->held.count; i++) {
        const struct held_file *held = &subject->held.items[i];
        if (bytes_equal(held->build_id, build_id) && strcmp(held->path, path) == 0)
            return held->way;
    }
    return NULL;
}

bool thread_take_registers(const struct arch *arch, struct bytes words, struct thread_state *state)
{
    const struct kernel_registers *layout = arch->kernel_registers;
    uint64_t values[UINT8_MAX] = {0};
    struct reader reader = reader_of(words);
    for (unsigned i = 0; i < layout->count; i++)
        values[i] = read_word(&reader, arch->address_size);
    if (reader.failed)
        return false;
    state->registers = (fw_registers){.pc = values[layout->pc]};
    for (unsigned i = 0; i < FW_REGISTER_COUNT; i++) {
        if (arch->general & REGISTER_BIT(i))
            registers_set(&state->registers, i, values[layout->slots ? layout->slots[i] : i]);
    }
    if (layout->thread_pointer != 0)
        state->identity.pointer = values[layout->thread_pointer];
    return true;
}
