/* What the commands share. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <framewright/status.h>

#include "base/compiler.h"
#include "base/vector.h"

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

#define DEBUG_DIR_HELP                                                                             \
    "      --debug-dir DIR  look in DIR too for programs and debug files; may be repeated\n"

/* Its items are NULL, or end with NULL. */
typedef VECTOR(const char *) folder_list;

struct command {
    const char *name;
    const char *summary;
    const char *help;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name */
};

extern const struct command bisect_command, catch_command, check_command, profgen_command,
    record_command, replay_command, report_command, run_command, stack_command, symbolize_command;

/* One line on stderr, after the program's name. Control characters in it are escaped. */
PRINTF_LIKE(1, 2) void cli_message(const char *format, ...);

/* Each prints, and returns the exit status. */
int cli_fail(const fw_error *error);
int cli_out_of_memory(void);
int cli_check_folder(const char *path); /* silent if it is one */
int cli_add_folder(folder_list *folders, const char *path);
int cli_help(const struct command *command);
PRINTF_LIKE(2, 3) int cli_bad_usage(const struct command *command, const char *format, ...);

int cli_parse_pid(const struct command *command, const char *text, uint32_t *pid);

/* Or else a file of ours could become standard error. A command that we run still finds them
 * closed. */
void cli_occupy_closed_streams(void);

/* For getopt_long's '?' or ':', with opterr cleared and ':' leading the option string. */
int cli_bad_option(const struct command *command, int result, char **argv);

#endif
