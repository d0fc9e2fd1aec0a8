/* The counterpart of reader.h: fills a fixed buffer, and sets `failed` for good once it is full.
 * Signal-safe. */
#ifndef BASE_WRITER_H
#define BASE_WRITER_H

#include "base/reader.h"

struct writer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

static inline struct writer writer_of(void *buffer, size_t capacity)
{
    return (struct writer){.data = buffer, .capacity = capacity};
}

static inline struct bytes writer_bytes(const struct writer *writer)
{
    return (struct bytes){writer->data, writer->size};
}

static inline void write_bytes(struct writer *writer, const void *data, size_t size)
{
    if (UNLIKELY(size > writer->capacity - writer->size)) {
        writer->failed = true;
    } else if (size > 0) {
        memcpy(writer->data + writer->size, data, size);
        writer->size += size;
    }
}

static inline void write_u8(struct writer *writer, uint8_t value)
{
    write_bytes(writer, &value, sizeof value);
}

static inline void write_uleb(struct writer *writer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        write_u8(writer, (uint8_t)(value | 0x80));
    write_u8(writer, (uint8_t)value);
}

/* Without the terminator. */
static inline void write_text(struct writer *writer, const char *text)
{
    write_bytes(writer, text, strlen(text));
}

/* Lower case, with leading zeroes up to `width` digits. */
static inline void write_hex(struct writer *writer, uint64_t value, unsigned width)
{
    unsigned digits = value ? (unsigned)(67 - __builtin_clzll(value)) / 4 : 1;
    for (unsigned i = MAX(digits, width); i-- > 0;)
        write_u8(writer, (uint8_t)"0123456789abcdef"[(value >> (4 * i)) & 15]);
}

#endif
