/* Finds a module's thread-local variables as a debugger does, since __tls_get_addr may allocate and
 * dl_iterate_phdr takes a lock. Signal-safe. */
#ifndef CRASH_MODULE_TLS_H
#define CRASH_MODULE_TLS_H

#include "capture/snapshot.h"
#include "codemap/linker.h"

/* The calling thread's block of a module that linker_find gave. It is empty if the module has none,
 * if the thread has never used it, and for a library unless the libc is glibc. Read it with care: a
 * thread that has not used a library may still list the block of one that was unloaded. */
struct address_range module_tls_block(struct local_memory *memory, const struct elf_image *image,
                                      const struct linker_entry *entry);

#endif
