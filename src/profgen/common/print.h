/* What the text formats share. printf would take most of the time of writing them. */
#ifndef PROFGEN_COMMON_PRINT_H
#define PROFGEN_COMMON_PRINT_H

#include "base/writer.h"
#include "profgen/common/names.h"

static inline void write_name(struct writer *out, const struct names *names, name_id name)
{
    write_bytes(out, names_text(names, name), names->texts.keys.items[name].size);
}

static inline void write_location(struct writer *out, location at)
{
    write_decimal(out, location_line(at));
    if (location_discriminator(at) != 0) {
        write_u8(out, '.');
        write_decimal(out, location_discriminator(at));
    }
}

#endif
