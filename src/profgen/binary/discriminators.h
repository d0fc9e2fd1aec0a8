/* A DWARF discriminator from LLVM packs a base, a duplication factor and a copy's number, or else
 * the probe of a call. A flow-sensitive one is a plain number. */
#ifndef PROFGEN_BINARY_DISCRIMINATORS_H
#define PROFGEN_BINARY_DISCRIMINATORS_H

#include "profgen/binary/code.h"
#include "profgen/common/names.h"

enum { PROBE_MARK = 7, PROBE_HAS_BASE = 1 << 28 };

/* The lowest number in `packed`: one bit for 0, or else 7 or 14. */
static inline uint32_t first_component(uint32_t packed)
{
    uint32_t high = packed & 0x40 ? packed >> 7 & 0x7f : 0;
    return packed & 1 ? 0 : high << 5 | (packed >> 1 & 0x1f);
}

static inline uint32_t probe_index_in(location at)
{
    uint32_t packed = location_discriminator(at);
    return packed >> 3 & (packed & PROBE_HAS_BASE ? 0x1fff : 0xffff);
}

static inline location base_location(const struct code *code, location at)
{
    uint32_t packed = location_discriminator(at);
    if (packed == 0 || code->has_fs_discriminators)
        return at;
    if ((packed & PROBE_MARK) != PROBE_MARK || packed == PROBE_MARK)
        return location_of(location_line(at), first_component(packed));
    return location_of(location_line(at),
                       packed & PROBE_HAS_BASE ? packed >> 16 & 7 : probe_index_in(at));
}

/* How many runs of the source line one run of the instruction stands for, after unrolling. */
static inline uint32_t duplication_factor(const struct code *code, location at)
{
    uint32_t packed = location_discriminator(at);
    unsigned base_width = packed & 1 ? 1 : packed & 0x40 ? 14 : 7;
    return code->has_fs_discriminators ? 1 : first_component(packed >> base_width) ?: 1;
}

#endif
