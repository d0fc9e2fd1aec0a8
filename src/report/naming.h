/* Gives each location of a profile its functions, files and lines. */
#ifndef REPORT_NAMING_H
#define REPORT_NAMING_H

#include "report/module_files.h"
#include "report/profile.h"

struct naming_options {
    struct module_files files;
    /* Called before each module is read. May be NULL. */
    void (*progress)(const char *module, size_t done, size_t count);
};

/* A module whose file is missing or has changed keeps its addresses, and gets a note. */
fw_status profile_name_locations(struct profile *profile, const struct naming_options *options,
                                 fw_error *error);

#endif
