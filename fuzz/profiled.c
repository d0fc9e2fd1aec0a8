/* The input as the program of the capture in FUZZ_CAPTURE or, if FUZZ_BINARY names that program,
 * as its package of split DWARF. */
#include "base/hash.h"
#include "profgen.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = as_file(data, size);
    const char *binary = getenv("FUZZ_BINARY");
    convert(binary ?: path, binary ? path : NULL,
            (struct input){INPUT_PERF_SCRIPT, setting("FUZZ_CAPTURE")},
            hash_bytes(0, (struct bytes){data, size}));
    return 0;
}
