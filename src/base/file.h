/* Input files. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <framewright/status.h>

#include "base/reader.h"

/* Opens a regular file for reading. Anything else is refused: a FIFO would block. */
fw_status file_open(const char *path, int *fd, size_t *size, fw_error *error);

/* Maps a whole regular file read-only, and keeps no descriptor. */
fw_status file_map(const char *path, struct bytes *contents, fw_error *error);

/* False, with errno, if the system refuses. */
bool file_map_descriptor(int fd, struct bytes *contents);
void file_unmap(struct bytes contents);

bool paths_are_one_file(const char *path, const char *other);

/* What follows the last slash. */
const char *path_base_name(const char *path);

#endif
