#include "report/crash/redact.h"

#include "report/arguments.h"

static const char *keep_text(struct crash *crash, struct bytes text)
{
    return crash_format(crash, "%.*s", (int)text.size, text.size ? (const char *)text.data : "");
}

static void drop_arguments(struct crash *crash, const struct interner *module_names)
{
    if (crash->arguments.count == 0)
        return;
    struct bytes first = bytes_of_string(crash->arguments.items[0]);
    crash->arguments.items[0] = keep_text(crash, command_program(first, module_names));
    crash->arguments.count = 1;
}

static void shorten_thread_names(struct crash *crash)
{
    struct writer command = writer_growing();
    for (size_t i = 0; i < crash->arguments.count; i++)
        write_bytes(&command, crash->arguments.items[i], strlen(crash->arguments.items[i]) + 1);
    crash->is_out_of_memory |= command.failed;
    for (size_t i = 0; !command.failed && i < crash->threads.count; i++) {
        struct crash_thread *thread = &crash->threads.items[i];
        if (thread->name)
            thread->name =
                keep_text(crash, thread_name_without_arguments(bytes_of_string(thread->name),
                                                               writer_bytes(&command)));
    }
    writer_deinit(&command);
}

void crash_redact(struct crash *crash)
{
    struct interner module_names = {0};
    for (size_t i = 0; i < crash->modules.count; i++)
        crash->is_out_of_memory |=
            interner_add(&module_names, bytes_of_string(crash->modules.items[i].name)) == NO_INDEX;
    shorten_thread_names(crash);
    drop_arguments(crash, &module_names);
    interner_deinit(&module_names);
    crash->is_redacted = true;
}
