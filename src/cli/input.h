/* Inputs that may be standard input. Those that return int print their failure, and return an exit
 * status. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "base/file.h"

/* TMPDIR, unless that is unset or empty. */
const char *temporary_folder(const char *otherwise);

/* Copies standard input to a file without a name. */
int input_keep_stdin(int *fd);

/* For file_unmap. `name` is for messages, and the path "-" is standard input. */
int input_map_descriptor(int fd, const char *name, struct bytes *contents);
int input_map(const char *path, const char **name, struct bytes *contents);

#endif
