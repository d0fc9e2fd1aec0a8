/* Opens one module's symbols on another thread, ahead of their use. */
#ifndef REPORT_EARLY_SYMBOLS_H
#define REPORT_EARLY_SYMBOLS_H

#include <pthread.h>

#include "base/interner.h"
#include "report/module_files.h"

/* All zeroes is one that has not been started. It must not move. */
struct early_symbols {
    struct module_files files;
    struct module_record module;
    const char *held;
    pthread_t thread;
    bool is_running, has_memory;
    fw_symbols *symbols;
    struct interner notes;
};

/* Does nothing if no thread can be started. The module's bytes and the files' folders last. */
void early_symbols_start(struct early_symbols *early, const struct module_files *files,
                         const char *path, struct bytes build_id);

/* False unless it has that module's. Their `warn` is then the new one. */
bool early_symbols_take(struct early_symbols *early, const struct module_record *module,
                        void (*note)(void *context, const char *message), void *context,
                        fw_symbols **symbols);

void early_symbols_deinit(struct early_symbols *early);

#endif
