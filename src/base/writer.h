/* The counterpart of reader.h: fills a buffer, and sets `failed` for good once it is full.
 * Signal-safe, unless the buffer is one that grows. */
#ifndef BASE_WRITER_H
#define BASE_WRITER_H

#include "base/reader.h"

struct writer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
    bool (*grow)(struct writer *writer, size_t size); /* NULL for a fixed buffer */
};

/* An empty one that grows on the heap, and so fails only if memory runs out. */
struct writer writer_growing(void);
void writer_deinit(struct writer *writer);

static inline void writer_clear(struct writer *writer)
{
    writer->size = 0;
    writer->failed = false;
}

static inline struct writer writer_of(void *buffer, size_t capacity)
{
    return (struct writer){.data = buffer, .capacity = capacity};
}

static inline struct bytes writer_bytes(const struct writer *writer)
{
    return (struct bytes){writer->data, writer->size};
}

static inline bool writer_has_room(struct writer *writer, size_t size)
{
    if (LIKELY(size <= writer->capacity - writer->size) ||
        (writer->grow && writer->grow(writer, size)))
        return true;
    writer->failed = true;
    return false;
}

static inline void write_bytes(struct writer *writer, const void *data, size_t size)
{
    if (writer_has_room(writer, size) && size > 0) {
        memcpy(writer->data + writer->size, data, size);
        writer->size += size;
    }
}

static inline void write_zeroes(struct writer *writer, size_t size)
{
    if (writer_has_room(writer, size) && size > 0) {
        memset(writer->data + writer->size, 0, size);
        writer->size += size;
    }
}

/* `alignment` is a power of two. */
static inline void write_padding(struct writer *writer, size_t alignment)
{
    write_zeroes(writer, -writer->size & (alignment - 1));
}

/* Replaces bytes that have been written. */
static inline void write_over(struct writer *writer, size_t offset, const void *data, size_t size)
{
    if (!writer->failed)
        memcpy(writer->data + offset, data, size);
}

#define DEFINE_WRITE(name, type)                                                                   \
    static inline void name(struct writer *writer, type value)                                     \
    {                                                                                              \
        write_bytes(writer, &value, sizeof value);                                                 \
    }
DEFINE_WRITE(write_u8, uint8_t)
DEFINE_WRITE(write_u16, uint16_t)
DEFINE_WRITE(write_u32, uint32_t)
DEFINE_WRITE(write_u64, uint64_t)
DEFINE_WRITE(write_address, uintptr_t)
#undef DEFINE_WRITE

/* For a field of four bytes that counts the bytes after it: begin, write them, and end. */
static inline size_t write_length_begin(struct writer *writer)
{
    write_u32(writer, 0);
    return writer->size;
}

static inline void write_length_end(struct writer *writer, size_t begin)
{
    uint32_t length = (uint32_t)(writer->size - begin);
    write_over(writer, begin - sizeof length, &length, sizeof length);
}

static inline void write_uleb(struct writer *writer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        write_u8(writer, (uint8_t)(value | 0x80));
    write_u8(writer, (uint8_t)value);
}

static inline void write_sleb(struct writer *writer, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        write_u8(writer, (uint8_t)(value | 0x80));
    write_u8(writer, (uint8_t)(value & 0x7f));
}

static inline void write_string(struct writer *writer, const char *text)
{
    write_bytes(writer, text, strlen(text) + 1);
}

/* Without the terminator. */
static inline void write_text(struct writer *writer, const char *text)
{
    write_bytes(writer, text, strlen(text));
}

static inline void write_decimal(struct writer *writer, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while ((value /= 10) > 0);
    write_bytes(writer, digits + first, sizeof digits - first);
}

/* Lower case, with leading zeroes up to `width` digits. */
static inline void write_hex(struct writer *writer, uint64_t value, unsigned width)
{
    unsigned digits = value ? (unsigned)(67 - __builtin_clzll(value)) / 4 : 1;
    for (unsigned i = MAX(digits, width); i-- > 0;)
        write_u8(writer, (uint8_t)"0123456789abcdef"[(value >> (4 * i)) & 15]);
}

static inline void write_hex_bytes(struct writer *writer, struct bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        write_hex(writer, bytes.data[i], 2);
}

#endif
