/* The input as `perf script` text and as an unsymbolized profile, of the program in FUZZ_BINARY. */
#include "base/hash.h"
#include "profgen.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t variety = hash_bytes(0, (struct bytes){data, size});
    const char *path = as_file(data, size);
    convert(setting("FUZZ_BINARY"), NULL, (struct input){INPUT_PERF_SCRIPT, path}, variety);
    convert(setting("FUZZ_BINARY"), NULL, (struct input){INPUT_UNSYMBOLIZED, path}, variety);
    return 0;
}
