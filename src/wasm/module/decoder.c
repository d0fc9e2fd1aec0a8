#include "wasm/module/decoder.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

static _Noreturn void fail_at(struct wasm_failure *failure, const uint8_t *at, fw_status status,
                              const char *cause)
{
    const struct wasm_module *module = failure->module;
    size_t offset = (size_t)(at - module->bytes.data);
    error_set(failure->error, offset, "offset 0x%zx: %s", offset, cause);
    if (failure->function != NO_INDEX) {
        const char *name = module->functions.items[failure->function].name;
        error_prefix(failure->error, "function %u%s%.200s%s", failure->function, name ? " (" : "",
                     name ?: "", name ? ")" : "");
    }
    error_prefix(failure->error, "%s", module->name);
    failure->status = status;
    longjmp(failure->target, 1);
}

void wasm_reject(struct wasm_failure *failure, const uint8_t *at, const char *format, ...)
{
    char cause[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fail_at(failure, at, FW_ERROR_FORMAT, cause);
}

void wasm_lack(struct wasm_failure *failure, const uint8_t *at, const char *feature)
{
    char cause[200];
    snprintf(cause, sizeof cause, "the module needs %s, which this engine lacks", feature);
    fail_at(failure, at, FW_ERROR_UNSUPPORTED, cause);
}

void wasm_exceed(struct wasm_failure *failure, const uint8_t *at, const char *what, uint32_t limit)
{
    char cause[200];
    snprintf(cause, sizeof cause, "too many %s: the limit is %u", what, limit);
    fail_at(failure, at, FW_ERROR_UNSUPPORTED, cause);
}

void wasm_require(struct wasm_failure *failure, bool has_memory)
{
    if (has_memory)
        return;
    failure->status = FAIL_MEMORY(failure->error);
    longjmp(failure->target, 1);
}

uint64_t wasm_read_leb(struct wasm_decoder *decoder, unsigned bits, bool is_signed)
{
    const uint8_t *start = decoder->at;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < bits; shift += 7) {
        uint8_t byte = wasm_read_byte(decoder);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte >= 0x80)
            continue;
        if (shift + 7 > bits) {
            unsigned kept = bits - shift - is_signed;
            if (byte >> kept != 0 && !(is_signed && byte >> kept == 0x7f >> kept))
                wasm_reject(decoder->failure, start, "integer too large");
        }
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
    wasm_reject(decoder->failure, start, "integer representation too long");
}

uint32_t wasm_read_count(struct wasm_decoder *decoder, const char *what, uint32_t limit)
{
    const uint8_t *start = decoder->at;
    uint32_t count = wasm_read_u32(decoder);
    if (count > (size_t)(decoder->end - decoder->at))
        wasm_reject(decoder->failure, start, "unexpected end: there is no room for %u %s", count,
                    what);
    if (count > limit)
        wasm_exceed(decoder->failure, start, what, limit);
    return count;
}

uint32_t wasm_read_index(struct wasm_decoder *decoder, const char *what, size_t count)
{
    const uint8_t *start = decoder->at;
    uint32_t index = wasm_read_u32(decoder);
    if (index >= count)
        wasm_reject(decoder->failure, start, "unknown %s %u", what, index);
    return index;
}

char wasm_read_type(struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    switch (wasm_read_byte(decoder)) {
    case 0x7c ... 0x7f:
        return "FfIi"[*at - 0x7c];
    case 0x70:
        return 'r';
    case 0x6f:
        return 'e';
    case 0x7b:
        wasm_lack(decoder->failure, at, "SIMD");
    case 0x63:
    case 0x64:
        wasm_lack(decoder->failure, at, "typed function references");
    case 0x69:
    case 0x74:
        wasm_lack(decoder->failure, at, "exception handling");
    case 0x6a ... 0x6e:
    case 0x71 ... 0x73:
        wasm_lack(decoder->failure, at, "garbage collection");
    default:
        wasm_reject(decoder->failure, at, "malformed value type 0x%02x", *at);
    }
}

char wasm_read_reference_type(struct wasm_decoder *decoder)
{
    char type = wasm_read_type(decoder);
    if (!wasm_is_reference(type))
        wasm_reject(decoder->failure, decoder->at - 1, "malformed reference type");
    return type;
}

struct bytes wasm_read_name(struct wasm_decoder *decoder)
{
    uint32_t size = wasm_read_u32(decoder);
    const uint8_t *text = wasm_take(decoder, size);
    for (size_t i = 0, length; i < size; i += length) {
        length = text_character_length((struct bytes){text + i, size - i});
        if (length == 0)
            wasm_reject(decoder->failure, text + i, "malformed UTF-8 encoding");
    }
    return (struct bytes){text, size};
}
