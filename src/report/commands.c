#include "report/commands.h"

#include "report/arguments.h"

static uint32_t add_whole_command(struct profile *profile, struct bytes words)
{
    uint8_t line[MAX_COMMAND_SIZE];
    size_t size = MIN(words.size, sizeof line);
    for (size_t i = 0; i < size; i++)
        line[i] = words.data[i] == '\0' ? ' ' : words.data[i];
    return profile_add_text(profile, (struct bytes){line, size});
}

static bool name_with_arguments(struct profile *profile)
{
    profile->command = add_whole_command(profile, profile->start.command);
    bool has_memory = profile->command != NO_INDEX;
    for (size_t i = 0; has_memory && i < profile->processes.count; i++) {
        struct profile_process *process = &profile->processes.items[i];
        process->name = add_whole_command(profile, process->command);
        has_memory = process->name != NO_INDEX;
    }
    return has_memory;
}

static bool name_programs(struct profile *profile, const struct interner *module_names)
{
    profile->command =
        profile_add_text(profile, command_program(profile->start.command, module_names));
    bool has_memory = profile->command != NO_INDEX;
    for (size_t i = 0; has_memory && i < profile->processes.count; i++) {
        struct profile_process *process = &profile->processes.items[i];
        struct bytes program = command_program(process->command, module_names);
        process->name = profile_add_text(profile, bytes_base_name(program));
        has_memory = process->name != NO_INDEX;
    }
    for (size_t i = 0; has_memory && i < profile->threads.count; i++) {
        struct profile_thread *thread = &profile->threads.items[i];
        struct bytes name = bytes_of_string(profile_text(profile, thread->name));
        struct bytes command = profile->processes.items[thread->process].command;
        thread->name = profile_add_text(profile, thread_name_without_arguments(name, command));
        has_memory = thread->name != NO_INDEX;
    }
    return has_memory;
}

bool profile_name_commands(struct profile *profile, bool with_arguments)
{
    if (with_arguments)
        return name_with_arguments(profile);
    struct interner module_names = {0};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < profile->modules.count; i++) {
        struct bytes name = bytes_base_name(profile->modules.items[i].record.path);
        has_memory = name.size == 0 || interner_add(&module_names, name) != NO_INDEX;
    }
    has_memory = has_memory && name_programs(profile, &module_names);
    interner_deinit(&module_names);
    return has_memory;
}
