/* Tells a program's name from its arguments, which can hold secrets. A command is its words, with a
 * zero byte between them. */
#ifndef REPORT_ARGUMENTS_H
#define REPORT_ARGUMENTS_H

#include "base/interner.h"

/* The part of a command that names the program. That is its first word, unless the word has blanks:
 * then it is either a path with blanks, or a title into which the program has joined its arguments,
 * as setproctitle does. It counts as a path only if it leads to one of `module_names`, which are
 * the base names of the loaded files. */
struct bytes command_program(struct bytes command, const struct interner *module_names);

/* A program that sets its title often gives its thread the first 15 bytes of it as a name. Returns
 * the name's first word if a later word repeats an argument of `command`, and else all of it. */
struct bytes thread_name_without_arguments(struct bytes name, struct bytes command);

/* What follows the last slash. */
struct bytes bytes_base_name(struct bytes path);

#endif
