/* Turns the pcs of a sample into module ids and file addresses, and writes a record for each module
 * when a sample first meets it. So nothing has to watch dlopen and dlclose. Signal-safe. */
#ifndef SAMPLE_MODULES_H
#define SAMPLE_MODULES_H

#include <limits.h>

#include "sample/generated.h"

enum { KNOWN_MODULE_COUNT = 16 };

struct known_module {
    uint64_t start, size, bias;
    uint32_t id;
    bool is_permanent; /* otherwise it is known for one sample only */
};

/* One handler at a time uses it. All zeroes is an empty one. */
struct module_finder {
    unsigned count;
    unsigned next_victim;
    struct known_module known[KNOWN_MODULE_COUNT];
    char path[PATH_MAX + 1];
};

/* `marks` are a trace's. Sets `*has_foreign_code` if a pc lies in unknown code. False if the
 * record of a module or a function found no room. */
bool frames_encode(struct module_finder *finder, struct announcer announcer, void *const *pcs,
                   const uint8_t *marks, int count, struct writer *out, bool *has_foreign_code);

/* Makes the next sample in each module write its record again. No handler may be running. */
void modules_forget(void);

#endif
