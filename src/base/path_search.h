/* Finds a command as execvp does. It opens no descriptor and allocates nothing. */
#ifndef BASE_PATH_SEARCH_H
#define BASE_PATH_SEARCH_H

#include <limits.h>
#include <stdbool.h>

/* For a name without a slash. */
bool path_search(const char *name, char path[PATH_MAX]);

#endif
