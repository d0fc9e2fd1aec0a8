/* Fetches files from the servers of DEBUGINFOD_URLS, if that is set.
 *
 * A profile has dozens of modules, and a server that is dead or slow would cost its whole delay for
 * each. So after one failure the process asks nothing for some minutes, and uses only the files
 * that the client has cached. */
#ifndef SYMBOLS_DEBUGINFOD_H
#define SYMBOLS_DEBUGINFOD_H

#include <framewright/symbols.h>
#include <limits.h>

#include "base/reader.h"

enum debuginfod_kind { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUGINFO };

/* Gives the path of the file in the client's cache, or returns false. `owner` is for messages. */
bool debuginfod_fetch(const fw_symbols_options *options, enum debuginfod_kind kind, struct bytes id,
                      const char *owner, char path[PATH_MAX]);

/* For a program, before it starts threads. `tell` then gets the messages about waiting and about
 * failures, in place of each `warn`, which may only collect its messages for later. */
void debuginfod_set_listener(void (*tell)(const char *message));

#endif
