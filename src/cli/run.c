#include <framewright/crash.h>

#include "cli/guest.h"

static void warn(void *context, const char *message)
{
    (void)context;
    cli_message("%s", message);
}

static int run(int argc, char **argv)
{
    struct guest guest;
    fw_error error;
    int status = guest_init(&guest, &run_command, argc, argv);
    if (status == GUEST_IS_READY) {
        if (guest.options.tier == FW_WASM_TIER_INTERP && *guest.options.jit)
            cli_message("--jit does nothing with --tier interp");
        guest.options.warn = warn;
        guest.options.replay_program = "/proc/self/exe";
        if (fw_crash_install(NULL, &error) != FW_OK)
            cli_message("a crash would leave no report: %s", error.message);
        status = guest_run(&guest);
    }
    guest_deinit(&guest);
    return status;
}

const struct command run_command = {
    "run", "run a WebAssembly module",
    "Usage: framewright run [OPTION...] MODULE.wasm [ARGUMENT...]\n"
    "\n"
    "Runs a module with WASI preview 1, and exits as it does. A trap prints its cause and the\n"
    "guest's stack, and gives status 134.\n"
    "\n" GUEST_OPTIONS_HELP "\n"
    "Examples:\n"
    "  framewright run --dir data::/data convert.wasm /data/in.csv\n"
    "  framewright record -o profile.html -- framewright run program.wasm\n",
    run};
