#include "inspect/page_cache.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compiler.h"

struct page_cache *page_cache_create(int fd)
{
    struct page_cache *cache = calloc(1, sizeof *cache);
    if (!cache) {
        close(fd);
        return NULL;
    }
    cache->fd = fd;
    cache->generation = 1;
    return cache;
}

void page_cache_destroy(struct page_cache *cache)
{
    if (cache)
        close(cache->fd);
    free(cache);
}

static size_t read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
    ssize_t count = offset > INT64_MAX ? 0 : pread(fd, buffer, size, (off_t)offset);
    return count < 0 ? 0 : (size_t)count;
}

bool page_cache_read(void *context, uint64_t offset, void *buffer, size_t size)
{
    struct page_cache *cache = context;
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t number = (offset + done) / MIN_PAGE_SIZE;
        size_t inside = (offset + done) % MIN_PAGE_SIZE;
        struct cached_page *page = &cache->pages[number % CACHED_PAGES];
        uint8_t *bytes = cache->bytes[number % CACHED_PAGES];
        if (page->number != number || page->generation != cache->generation)
            *page = (struct cached_page){
                number, cache->generation,
                read_at(cache->fd, number * MIN_PAGE_SIZE, bytes, MIN_PAGE_SIZE)};
        part = MIN(size - done, MIN_PAGE_SIZE - inside);
        if (inside + part > page->size)
            return false;
        memcpy((uint8_t *)buffer + done, bytes + inside, part);
    }
    return true;
}

bool page_cache_read_past(void *context, uint64_t offset, void *buffer, size_t size)
{
    const struct page_cache *cache = context;
    return read_at(cache->fd, offset, buffer, size) == size;
}
