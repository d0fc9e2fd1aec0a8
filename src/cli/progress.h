/* A progress bar on standard error, for a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

/* In bytes; `size` is 0 if it is unknown. It draws ten times a second at most. */
void progress_show(const char *name, uint64_t done, uint64_t size);

/* While symbols are read. */
void progress_show_module(const char *module, size_t done, size_t count);

/* Before any other message. */
void progress_clear(void);

#endif
