/* Cache keys for code that can be unloaded. Signal-safe.
 *
 * dlclose tells nobody, so a cache keyed by address would serve a library's rules to its successor.
 * Instead each such library gets a range of keys that is never given out again. A walk that enters
 * it checks its build ID, and so reaches only the entries that were made for this very code. */
#ifndef CODEMAP_CODE_KEYS_H
#define CODEMAP_CODE_KEYS_H

#include "codemap/local.h"

enum { CODE_KEY_BITS = 47 };

/* Libraries have the keys below this, and generated code (generated.h) those from it. Its lower
 * bits keep the first keys of the two apart in caches. */
#define FIRST_GENERATED_KEY (((uint64_t)1 << (CODE_KEY_BITS - 1)) + (128 << 20))

/* The key of an address in [start, start + size) is the address + delta. */
struct code_keys {
    uint64_t start;
    uint64_t size;
    uint64_t delta;
};

/* The quick way, for a library in which a walk has met an address near this one before. */
bool code_keys_recall(struct local_memory *memory, uint64_t address, struct code_keys *keys);

/* For the module around `address`. False if its rules cannot be cached: it has no build ID. */
bool code_keys_assign(const struct module *module, uint64_t address, struct code_keys *keys);

#endif
