/* The bounded cursor under every parser. All of it is signal-safe.
 *
 * A read past the end yields zero and sets `failed` for good, so a parser reads a group of fields
 * and checks once. Numbers are little-endian, as on every supported target. */
#ifndef BASE_READER_H
#define BASE_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct reader {
    const uint8_t *data;
    size_t offset;
    size_t end;
    bool failed;
};

/* What a signal-safe parser reports in place of an fw_error. */
struct fault {
    const char *cause; /* static text */
    uint64_t offset;
};

static inline bool fault_at(struct fault *fault, uint64_t offset, const char *cause)
{
    *fault = (struct fault){cause, offset};
    return false;
}

static inline bool bytes_slice(struct bytes whole, uint64_t offset, uint64_t size,
                               struct bytes *part)
{
    if (!whole.data || offset > whole.size || size > whole.size - offset)
        return false;
    *part = (struct bytes){whole.data + offset, (size_t)size};
    return true;
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline struct bytes bytes_of_string(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

/* Reads [offset, end) of `bytes`; offsets keep counting from the start of `bytes`. */
static inline struct reader reader_between(struct bytes bytes, uint64_t offset, uint64_t end)
{
    if (end > bytes.size || offset > end)
        return (struct reader){bytes.data, 0, 0, true};
    return (struct reader){bytes.data, (size_t)offset, (size_t)end, false};
}

static inline struct reader reader_of(struct bytes bytes)
{
    return reader_between(bytes, 0, bytes.size);
}

static inline size_t reader_left(const struct reader *reader)
{
    return reader->end - reader->offset;
}

static inline void reader_fail(struct reader *reader)
{
    reader->failed = true;
    reader->offset = reader->end;
}

static ALWAYS_INLINE bool reader_skip(struct reader *reader, uint64_t size)
{
    if (UNLIKELY(size > reader_left(reader))) {
        reader_fail(reader);
        return false;
    }
    reader->offset += (size_t)size;
    return true;
}

static inline struct bytes read_bytes(struct reader *reader, uint64_t size)
{
    if (size == 0 || !reader_skip(reader, size))
        return (struct bytes){0};
    return (struct bytes){reader->data + reader->offset - size, (size_t)size};
}

#define DEFINE_READ(name, type)                                                                    \
    static ALWAYS_INLINE type name(struct reader *reader)                                          \
    {                                                                                              \
        type value = 0;                                                                            \
        if (reader_skip(reader, sizeof value))                                                     \
            memcpy(&value, reader->data + reader->offset - sizeof value, sizeof value);            \
        return value;                                                                              \
    }
DEFINE_READ(read_u8, uint8_t)
DEFINE_READ(read_u16, uint16_t)
DEFINE_READ(read_u32, uint32_t)
DEFINE_READ(read_u64, uint64_t)
#undef DEFINE_READ

/* An address or size of a target whose words have 4 or 8 bytes. */
static inline uint64_t read_word(struct reader *reader, unsigned size)
{
    return size == 8 ? read_u64(reader) : read_u32(reader);
}

static ALWAYS_INLINE uint64_t read_leb(struct reader *reader, bool is_signed)
{
    if (LIKELY(!is_signed && reader_left(reader) > 0 && reader->data[reader->offset] < 0x80))
        return reader->data[reader->offset++];
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_u8(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (LIKELY(byte < 0x80)) {
            if (is_signed && (byte & 0x40) && shift + 7 < 64)
                value |= UINT64_MAX << (shift + 7);
            return value;
        }
    }
    reader_fail(reader);
    return 0;
}

static ALWAYS_INLINE uint64_t read_uleb(struct reader *reader)
{
    return read_leb(reader, false);
}

static ALWAYS_INLINE int64_t read_sleb(struct reader *reader)
{
    return (int64_t)read_leb(reader, true);
}

/* A terminated string, in place. It is "" if the terminator is missing. */
static inline const char *read_string(struct reader *reader)
{
    size_t start = reader->offset;
    while (read_u8(reader) != 0) {
    }
    return reader->failed ? "" : (const char *)reader->data + start;
}

#endif
