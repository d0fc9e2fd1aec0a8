#include "codemap/description.h"

static uint64_t site_offset(uint64_t index)
{
    return sizeof(struct description_header) + index * sizeof(struct stored_site);
}

static uint64_t position_offset(const struct description *description, uint64_t index)
{
    return site_offset(description->header.site_count) + index * sizeof(struct stored_position);
}

bool description_open(struct bytes bytes, struct description *description)
{
    if (bytes.size < sizeof description->header)
        return false;
    description->bytes = bytes;
    memcpy(&description->header, bytes.data, sizeof description->header);
    return position_offset(description, description->header.position_count) <= bytes.size;
}

struct stored_site description_site(const struct description *description, uint32_t number)
{
    struct stored_site site = {0};
    if (number == 0)
        site.callee = description->header.function;
    else if (number <= description->header.site_count)
        memcpy(&site, description->bytes.data + site_offset(number - 1), sizeof site);
    return site;
}

/* `index` is below the count. */
static struct stored_position description_position(const struct description *description,
                                                   uint32_t index)
{
    struct stored_position position;
    memcpy(&position, description->bytes.data + position_offset(description, index),
           sizeof position);
    return position;
}

const char *description_string(const struct description *description, uint32_t string)
{
    struct bytes bytes = description->bytes;
    /* The last string ends the description, so one terminator bounds them all. */
    bool is_sound = string != 0 && string < bytes.size && bytes.data[bytes.size - 1] == 0;
    return is_sound ? (const char *)bytes.data + string : NULL;
}

struct stored_source description_source_at(const struct description *description, uint64_t offset)
{
    uint32_t low = 0;
    for (uint32_t high = description->header.position_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (description_position(description, middle).offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const struct stored_callee *function = &description->header.function;
    return low > 0 ? description_position(description, low - 1).source
                   : (struct stored_source){0, function->file, function->line, 0};
}

bool description_leave_site(const struct description *description, struct stored_source *source)
{
    struct stored_source call = description_site(description, source->site).call;
    if (call.site >= source->site)
        return false;
    *source = call;
    return true;
}

struct source_spans source_spans_of(const struct description *description, uint32_t code_size)
{
    return (struct source_spans){description, code_size,
                                 .next.source = description_source_at(description, 0)};
}

bool source_spans_next(struct source_spans *spans)
{
    do {
        spans->current = spans->next;
        if (spans->current.offset >= spans->code_size)
            return false;
        if (spans->index < spans->description->header.position_count)
            spans->next = description_position(spans->description, spans->index++);
        else
            spans->next.offset = spans->code_size;
    } while (spans->next.offset == spans->current.offset);
    return true;
}
