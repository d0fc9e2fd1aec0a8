/* The bytes of a raw profile, which are read from front to back several times. */
#ifndef REPORT_RAW_PROFILE_H
#define REPORT_RAW_PROFILE_H

#include <sys/mman.h>

#include "capture/record.h"

struct raw_profile {
    const char *name;      /* for messages */
    struct bytes contents; /* must outlive the profile */
    bool is_mapped;        /* from a file, so pages that have been read can be given back */
};

/* Gives back the pages that a pass has left behind at `offset`. `*released` starts at 0. */
static inline void raw_profile_release(const struct raw_profile *raw, size_t offset,
                                       size_t *released)
{
    const size_t step = 1 << 20;
    if (raw->is_mapped && offset - *released > step) {
        madvise((void *)(raw->contents.data + *released), step, MADV_DONTNEED);
        *released += step;
    }
}

static inline bool begins_another_profile(struct reader reader)
{
    return bytes_equal(read_bytes(&reader, PROFILE_MAGIC_SIZE), bytes_of_string(PROFILE_MAGIC));
}

#endif
