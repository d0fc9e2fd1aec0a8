/* Validates the unwind tables of a file, and finds the code that has none. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include <framewright/status.h>

#include "base/reader.h"

/* A stretch of code that no entry covers, without the padding around it. */
struct check_gap {
    const char *section;
    uint64_t address; /* in an object file, the offset in the section */
    uint64_t size;
    const char *symbol; /* the one that it begins in, or NULL */
};

struct check_totals {
    size_t objects; /* more than one in an archive */
    size_t entries, faults, gaps;
    uint64_t code_size, gap_size;
};

/* `name` is the file's, or "archive(member)". A fault's message begins with it. */
struct check_listener {
    void (*fault)(void *context, const char *message);
    void (*gap)(void *context, const char *name, const struct check_gap *gap);
    void (*skipped)(void *context, const char *name, const char *reason);
    void *context;
};

/* For an executable, a library, an object file or an archive of them. Fails if it cannot be read
 * at all; what is wrong inside it goes to the listener. With `is_path`, the contents are those of
 * the file `name`, and need no copy. */
fw_status check_contents(const char *name, bool is_path, struct bytes contents,
                         const struct check_listener *listener, struct check_totals *totals,
                         fw_error *error);

#endif
