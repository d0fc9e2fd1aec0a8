/* The strict reader of the binary format. Bad input leaves by longjmp, with the error filled. */
#ifndef WASM_MODULE_DECODER_H
#define WASM_MODULE_DECODER_H

#include <setjmp.h>

#include "wasm/module/module.h"

struct wasm_failure {
    jmp_buf target;
    fw_status status;
    fw_error *error;
    const struct wasm_module *module;
    uint32_t function; /* that is being read, or NO_INDEX */
};

struct wasm_decoder {
    const uint8_t *at, *end;
    struct wasm_failure *failure; /* NULL for bytes that are known to be valid */
};

/* Each is about the byte at `at`. */
_Noreturn PRINTF_LIKE(3, 4) void wasm_reject(struct wasm_failure *failure, const uint8_t *at,
                                             const char *format, ...);
_Noreturn void wasm_lack(struct wasm_failure *failure, const uint8_t *at, const char *feature);
_Noreturn void wasm_exceed(struct wasm_failure *failure, const uint8_t *at, const char *what,
                           uint32_t limit);

/* Leaves if memory ran out. */
void wasm_require(struct wasm_failure *failure, bool has_memory);

static ALWAYS_INLINE const uint8_t *wasm_take(struct wasm_decoder *decoder, size_t size)
{
    if (UNLIKELY(size > (size_t)(decoder->end - decoder->at)))
        wasm_reject(decoder->failure, decoder->at, "unexpected end");
    decoder->at += size;
    return decoder->at - size;
}

static ALWAYS_INLINE uint8_t wasm_read_byte(struct wasm_decoder *decoder)
{
    return *wasm_take(decoder, 1);
}

uint64_t wasm_read_leb(struct wasm_decoder *decoder, unsigned bits, bool is_signed);

static ALWAYS_INLINE uint32_t wasm_read_u32(struct wasm_decoder *decoder)
{
    if (LIKELY(decoder->at < decoder->end && *decoder->at < 0x80))
        return *decoder->at++;
    return (uint32_t)wasm_read_leb(decoder, 32, false);
}

/* The length of a vector, which is at most `limit` and fits in what is left. */
uint32_t wasm_read_count(struct wasm_decoder *decoder, const char *what, uint32_t limit);

/* An index below `count`. */
uint32_t wasm_read_index(struct wasm_decoder *decoder, const char *what, size_t count);

char wasm_read_type(struct wasm_decoder *decoder);
char wasm_read_reference_type(struct wasm_decoder *decoder);

/* Valid UTF-8, in place. */
struct bytes wasm_read_name(struct wasm_decoder *decoder);

#endif
