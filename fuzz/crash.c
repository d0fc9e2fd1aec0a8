/* `framewright report` on the input as a raw crash report. */
#include "crash.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    print_crash((struct bytes){data, size}, &(struct module_files){0});
    return 0;
}
