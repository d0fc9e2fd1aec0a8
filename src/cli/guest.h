/* Running a WebAssembly module, for `run` and `bisect`. */
#ifndef CLI_GUEST_H
#define CLI_GUEST_H

#include <framewright/wasm.h>

#include "base/reader.h"
#include "base/vector.h"
#include "base/writer.h"
#include "cli/cli.h"

struct guest {
    const struct command *command;
    fw_wasm_options options;
    VECTOR(const char *) folders, environment;
    struct writer jit;
    const char *invoked;
    char **arguments; /* the module's path is the first */
    struct writer module;
    bool is_quiet;          /* of a trap, only the cause is printed, and on standard output */
    bool has_lacked_memory; /* the engine has, so the run shows nothing of the module */
    bool spares_files;      /* it ends instead of changing anything in its folders */
    bool has_tried_to_change_files; /* and that has happened */
    bool has_run;                   /* it has not been refused at the start */
};

/* Reads the options and the module. It gives an exit status unless the guest can run. */
enum { GUEST_IS_READY = -1 };
int guest_init(struct guest *guest, const struct command *command, int argc, char **argv);
void guest_deinit(struct guest *guest);

extern const char *const guest_tiers[FW_WASM_TIER_JIT + 1];

/* Returns the exit status. */
int guest_run(struct guest *guest);

#define GUEST_OPTIONS_HELP                                                                         \
    "      --tier TIER          auto (the default), interp, or jit: compile before each first "    \
    "call\n"                                                                                       \
    "      --dir HOST[::GUEST]  let it use the files under a folder; it sees no others\n"          \
    "      --env KEY=VALUE      give it a variable; KEY alone passes on yours\n"                   \
    "      --invoke NAME        call this export with the arguments, and print its results\n"      \
    "      --jit OPTION,...     see 'framewright replay --help'\n"

#endif
