#include "report/early_symbols.h"

#include "base/threads.h"
#include "symbols/symbols.h"

/* The owner of the held files may be changing its list meanwhile. */
static const char *held_file(void *early, const char *path, struct bytes build_id)
{
    (void)path, (void)build_id;
    return ((const struct early_symbols *)early)->held;
}

static void keep_note(void *context, const char *message)
{
    struct early_symbols *early = context;
    early->has_memory &= interner_add(&early->notes, bytes_of_string(message)) != NO_INDEX;
}

static void *open_symbols(void *context)
{
    struct early_symbols *early = context;
    if (!module_files_open(&early->files, &early->module, keep_note, early, &early->symbols))
        early->has_memory = false;
    return NULL;
}

void early_symbols_start(struct early_symbols *early, const struct module_files *files,
                         const char *path, struct bytes build_id)
{
    *early = (struct early_symbols){{files->debug_dirs, held_file, .context = early},
                                    {.path = bytes_of_string(path), .build_id = build_id},
                                    files->held_file(files->context, path, build_id),
                                    .has_memory = true};
    early->is_running = thread_start_masked(&early->thread, open_symbols, early) == 0;
}

static void await(struct early_symbols *early)
{
    if (early->is_running)
        pthread_join(early->thread, NULL);
    early->is_running = false;
}

bool early_symbols_take(struct early_symbols *early, const struct module_record *module,
                        void (*note)(void *context, const char *message), void *context,
                        fw_symbols **symbols)
{
    if (!early->is_running || !bytes_equal(module->path, early->module.path) ||
        !bytes_equal(module->build_id, early->module.build_id))
        return false;
    await(early);
    if (!early->has_memory || !early->symbols)
        return false;
    for (uint32_t i = 0; i < early->notes.keys.count; i++)
        note(context, interner_key(&early->notes, i));
    *symbols = early->symbols;
    (*symbols)->options.warn = note;
    (*symbols)->options.context = context;
    early->symbols = NULL;
    return true;
}

void early_symbols_deinit(struct early_symbols *early)
{
    await(early);
    fw_symbols_destroy(early->symbols);
    interner_deinit(&early->notes);
}
