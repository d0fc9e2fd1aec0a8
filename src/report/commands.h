/* Makes the texts that come from commands: the profile's title, and the names of its processes. */
#ifndef REPORT_COMMANDS_H
#define REPORT_COMMANDS_H

#include "report/profile.h"

/* For a profile whose modules, processes and threads are all known. Unless `with_arguments`, the
 * texts name only the programs, and threads that are named after a command lose its arguments too.
 * False if memory ran out. */
bool profile_name_commands(struct profile *profile, bool with_arguments);

#endif
