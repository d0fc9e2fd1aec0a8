/* Reads a file, or a process's memory, through a cache of a fixed size. */
#ifndef INSPECT_PAGE_CACHE_H
#define INSPECT_PAGE_CACHE_H

#include "base/memory.h"

enum { CACHED_PAGES = 251 };

struct page_cache {
    int fd;
    uint64_t generation; /* from 1 */
    struct cached_page {
        uint64_t number, generation;
        size_t size; /* of what could be read */
    } pages[CACHED_PAGES];
    uint8_t bytes[CACHED_PAGES][MIN_PAGE_SIZE];
};

/* It takes over `fd`, even if memory runs out, which gives NULL. */
struct page_cache *page_cache_create(int fd);
void page_cache_destroy(struct page_cache *cache);

static inline void page_cache_forget(struct page_cache *cache)
{
    cache->generation++;
}

/* Each is the `read` of a struct memory. */
bool page_cache_read(void *cache, uint64_t offset, void *buffer, size_t size);
bool page_cache_read_past(void *cache, uint64_t offset, void *buffer, size_t size);

#endif
