/* Function names and call sites, by number. The numbers depend on the order in which threads meet
 * them, so nothing that shows in a result may be sorted by them. All zeroes is empty. */
#ifndef PROFGEN_COMMON_NAMES_H
#define PROFGEN_COMMON_NAMES_H

#include "profgen/common/table.h"

typedef uint32_t name_id;

/* A line's distance from its function's line, or a probe's index, above a discriminator. */
typedef uint64_t location;

static inline location location_of(uint32_t line, uint32_t discriminator)
{
    return (uint64_t)line << 32 | discriminator;
}

static inline uint32_t location_line(location at)
{
    return (uint32_t)(at >> 32);
}

static inline uint32_t location_discriminator(location at)
{
    return (uint32_t)at;
}

/* One frame of a context. */
struct site {
    name_id function;
    location at;
};

struct names {
    struct interner texts;
    VECTOR(uint64_t) guids; /* 0 until one is wanted */
    VECTOR(struct site) sites;
    struct table site_numbers;
};

static inline name_id names_add(struct names *names, struct bytes text)
{
    return intern(&names->texts, text);
}

static inline const char *names_text(const struct names *names, name_id name)
{
    return interner_key(&names->texts, name);
}

static inline int names_compare(const struct names *names, name_id a, name_id b)
{
    return a == b ? 0 : strcmp(names_text(names, a), names_text(names, b));
}

void names_sort(const struct names *names, id_list *list);

/* LLVM's identifier of a name: the first half of its MD5. */
uint64_t guid_of(struct bytes text);
uint64_t names_guid(struct names *names, name_id name);

/* LLVM's, by which it orders the callees of a context. */
static inline uint64_t names_site_hash(struct names *names, name_id function, location at)
{
    return names_guid(names, function) + 33 * (at << 32 | at >> 32);
}

/* Without the endings that ThinLTO and partial inlining add. */
struct bytes canonical_name(const char *name);

uint32_t names_site(struct names *names, name_id function, location at);

void names_deinit(struct names *names);

#endif
