#include "symbols/mini_debug.h"

#include <limits.h>
#include <lzma.h>
#include <stdio.h>

#include "base/error.h"
#include "base/vector.h"

enum { MAX_UNPACKED_SIZE = 256 << 20, STEP = 1 << 16 };

fw_status mini_debug_open(const struct elf_file *module, struct elf_file *mini, fw_error *error)
{
    struct bytes packed =
        bytes_of_data(elf_file_contents(module, elf_file_section(module, ".gnu_debugdata")));
    if (packed.size == 0)
        return FW_OK;
    VECTOR(uint8_t) image = {0};
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret result = lzma_stream_decoder(&stream, MAX_UNPACKED_SIZE, 0);
    while (result == LZMA_OK && image.count <= MAX_UNPACKED_SIZE) {
        if (!vector_reserve(&image, image.count + STEP)) {
            result = LZMA_MEM_ERROR;
            break;
        }
        stream.next_out = image.items + image.count;
        stream.avail_out = STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        image.count = stream.total_out;
    }
    lzma_end(&stream);

    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s: .gnu_debugdata", module->name);
    fw_status status;
    if (result == LZMA_STREAM_END)
        status = elf_file_open_copy(mini, name, (struct bytes){image.items, image.count}, error);
    else if (result == LZMA_MEM_ERROR)
        status = FAIL_MEMORY(error);
    else
        status = FAIL(error, FW_ERROR_FORMAT, "%s is corrupt, or unpacks to over 256 MB", name);
    vector_deinit(&image);
    return status;
}
