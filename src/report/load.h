/* From a raw profile to a profile whose locations have no names yet. */
#ifndef REPORT_LOAD_H
#define REPORT_LOAD_H

#include "report/profile.h"

struct raw_profile {
    const char *name;      /* for messages */
    struct bytes contents; /* must outlive the profile */
    bool is_mapped;        /* from a file, so pages that have been read can be given back */
};

struct load_options {
    bool with_timeline;
    bool with_arguments; /* of the commands; they can hold secrets */
};

/* Fills an empty profile. A stream that is cut short loads as far as it goes, with a note. */
fw_status profile_load(struct profile *profile, const struct raw_profile *raw,
                       struct load_options options, fw_error *error);

#endif
