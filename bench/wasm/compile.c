/* Prints on stderr the milliseconds that decoding, validating, compiling and publishing all of a
 * module take. */
#include <err.h>
#include <framewright/wasm.h>
#include <stdio.h>

#include "../unwind/timing.h"
#include "base/file.h"

static void fail(void *context, const char *message)
{
    errx(1, "%s: %s", (const char *)context, message);
}

int main(int argc, char **argv)
{
    fw_wasm_options options = {sizeof options, FW_WASM_TIER_JIT, "all", fail, .context = argv[1]};
    fw_wasm *engine;
    fw_wasm_module *module;
    struct bytes file;
    fw_error error;
    if (argc != 2)
        errx(2, "usage: %s MODULE.wasm", *argv);
    if (file_map(argv[1], &file, &error) != FW_OK)
        errx(1, "%s", error.message);
    uint64_t start = now();
    if (fw_wasm_create(&options, &engine, &error) != FW_OK ||
        fw_wasm_load(engine, argv[1], file.data, file.size, &module, &error) != FW_OK)
        errx(1, "%s", error.message);
    fprintf(stderr, "%f\n", (double)(now() - start) / 1e6);
    return 0;
}
