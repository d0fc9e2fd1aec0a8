#include "profgen/common/names.h"

#include <md5.h>

static int compare_names(const void *a, const void *b, void *names)
{
    return names_compare(names, *(const name_id *)a, *(const name_id *)b);
}

void names_sort(const struct names *names, id_list *list)
{
    if (list->count > 1)
        qsort_r(list->items, list->count, sizeof *list->items, compare_names, (void *)names);
}

uint64_t guid_of(struct bytes text)
{
    MD5_CTX state;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&state);
    MD5Update(&state, text.data, text.size);
    MD5Final(digest, &state);
    struct reader reader = reader_of((struct bytes){digest, sizeof digest});
    return read_u64(&reader);
}

uint64_t names_guid(struct names *names, name_id name)
{
    EXTEND_TO(&names->guids, name);
    if (names->guids.items[name] == 0)
        names->guids.items[name] = guid_of(names->texts.keys.items[name]);
    return names->guids.items[name];
}

struct bytes canonical_name(const char *name)
{
    static const char *const endings[] = {".llvm.", ".part."};
    size_t size = strlen(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *dot = memrchr(name, '.', size);
        size_t end = dot ? (size_t)(dot + 1 - name) : 0;
        size_t length = strlen(endings[i]);
        if (end >= length && memcmp(name + end - length, endings[i], length) == 0)
            size = end - length;
    }
    return (struct bytes){(const uint8_t *)name, size};
}

uint32_t names_site(struct names *names, name_id function, location at)
{
    struct entry *entry = table_get(&names->site_numbers, key_of_wide(at, function, 0));
    if (entry->link == NO_INDEX) {
        entry->link = (uint32_t)names->sites.count;
        PUSH(&names->sites, (struct site){function, at});
    }
    return entry->link;
}

void names_deinit(struct names *names)
{
    interner_deinit(&names->texts);
    vector_deinit(&names->guids);
    vector_deinit(&names->sites);
    table_deinit(&names->site_numbers);
}
