/* Looks up the first addresses of the input, as an ELF image. */
#include <framewright/symbols.h>
#include <string.h>

#include "fuzz.h"

static volatile size_t characters;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (unsigned flags = 0; flags <= FW_SYMBOLS_PLAIN_NAMES; flags += FW_SYMBOLS_PLAIN_NAMES) {
        fw_symbols_options options = {.size = sizeof options, .flags = flags};
        fw_symbols *symbols;
        if (fw_symbols_create_from_image("input", data, size, &options, &symbols, NULL) != FW_OK)
            return 0;
        for (uint64_t address = 0; address < 0x1000; address += 13) {
            const fw_source_frame *frame = NULL;
            for (fw_symbols_lookup(symbols, address, &frame, NULL); frame;
                 frame = frame->inlined_into)
                characters += strlen(frame->function ?: "") + strlen(frame->file ?: "");
        }
        fw_symbols_destroy(symbols);
    }
    return 0;
}
