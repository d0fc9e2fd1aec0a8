/* From a raw profile to a profile whose locations have no names yet. */
#ifndef REPORT_LOAD_H
#define REPORT_LOAD_H

#include "report/profile.h"
#include "report/raw_profile.h"

struct load_options {
    bool with_timeline;
    bool with_arguments; /* of the commands; they can hold secrets */
};

/* Fills an empty profile. A stream with a torn tail loads as far as it goes, with a note. */
fw_status profile_load(struct profile *profile, const struct raw_profile *raw,
                       struct load_options options, fw_error *error);

#endif
