/* A target other than this process: its architecture, its memory and its modules. */
#ifndef CODEMAP_TARGET_H
#define CODEMAP_TARGET_H

#include "arch/arch.h"
#include "codemap/remote.h"

const struct arch *target_arch(const fw_target *target);

/* What is left of a return address without its signature. */
uint64_t target_address_mask(const fw_target *target);

/* The `read` of a struct memory whose context is a target. Read-only bytes that the target's own
 * reader lacks, as a core file lacks code, come from the modules' files. */
bool target_read(void *context, uint64_t address, void *buffer, size_t size);

/* NULL if no module holds `address`. */
const struct module *target_find_module(const fw_target *target, uint64_t address);

/* Its `find` is called through the pointer, so that a walk of this process links no allocator. */
struct remote_registry *target_registry(const fw_target *target);

/* Adds a module from its first page alone. A walk reaches its frames, but has no table there. */
bool target_add_headers(fw_target *target, uint64_t address);

/* Forgets the modules that overlap [start, end). */
void target_remove_modules(fw_target *target, uint64_t start, uint64_t end);

#endif
