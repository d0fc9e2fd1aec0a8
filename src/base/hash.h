/* Hashes for tables in memory. The registry, which core files hold, depends on the values of
 * hash_add. Signal-safe. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/reader.h"

static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    hash = (hash ^ value) * golden_ratio;
    hash = (hash ^ (hash >> 32)) * golden_ratio;
    return hash ^ (hash >> 29);
}

static inline uint64_t hash_bytes(uint64_t hash, struct bytes bytes)
{
    struct reader reader = reader_of(bytes);
    while (reader_left(&reader) >= sizeof(uint64_t))
        hash = hash_add(hash, read_u64(&reader));
    uint64_t tail = bytes.size;
    while (reader_left(&reader) > 0)
        tail = tail << 8 | read_u8(&reader);
    return hash_add(hash, tail);
}

#endif
