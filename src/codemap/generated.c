#include "codemap/generated.h"

#include "codemap/code_keys.h"

/* A reading fails only if a whole change of the same page falls inside it. */
enum { MAX_READINGS = 1000 };

/* A JIT's functions are aligned and alike. The odd part spreads their keys over a cache's sets. */
enum { KEYS_PER_PAGE = MIN_PAGE_SIZE + 37 };

static struct bytes bytes_of_space(const struct space *space)
{
    return (struct bytes){(const uint8_t *)space, space->readable_size};
}

/* Copies whole words that a writer may be changing, or gives zeroes if they lie outside. */
static UNSANITIZED void read_racily(const struct space *space, uint64_t offset, void *to,
                                    size_t size)
{
    typedef uint32_t __attribute__((may_alias)) word;
    bool is_inside = offset % sizeof(word) == 0 && offset + size <= space->readable_size;
    const volatile word *from = space_at(space, is_inside ? (uint32_t)offset : 0);
    for (size_t i = 0; i < size / sizeof(word); i++)
        ((word *)to)[i] = is_inside ? from[i] : 0;
}

static struct page_entry entry_at(const struct space *space, uint32_t list, uint32_t index)
{
    struct page_entry entry;
    read_racily(space, (uint64_t)list + sizeof(struct page_list) + (uint64_t)index * sizeof entry,
                &entry, sizeof entry);
    return entry;
}

/* Finds the last function that starts at or before the address, or else the first. */
static void read_list(uint64_t address, struct generated *found)
{
    uint32_t list = (uint32_t)found->list;
    uint32_t count;
    read_racily(found->space, list, &count, sizeof count);
    uint32_t low = 0;
    for (uint32_t half; (half = count / 2) > 0; count -= half)
        low += entry_at(found->space, list, low + half).start <= address % MIN_PAGE_SIZE ? half : 0;
    found->offset = entry_at(found->space, list, low).function;
    read_racily(found->space, found->offset, &found->function, sizeof found->function);
}

static UNSANITIZED bool list_is_unchanged(const struct generated *found, uint64_t address)
{
    atomic_thread_fence(memory_order_acquire);
    return atomic_load(&code_page_of(&found->pages, address)->list) == found->list;
}

static bool find_in(const struct space *space, uint64_t address, struct generated *found)
{
    if (!space_find_pages(space, address, &found->pages))
        return false;
    found->space = space;
    for (unsigned i = 0; i < MAX_READINGS; i++) {
        found->list = atomic_load(&code_page_of(&found->pages, address)->list);
        if ((uint32_t)found->list == 0)
            break;
        read_list(address, found);
        if (list_is_unchanged(found, address))
            return address - found->function.start < found->function.size;
    }
    return false;
}

bool generated_find_in_any(uint64_t address, struct generated *found)
{
    struct space_iterator spaces = registry_spaces();
    for (const struct space *space; (space = registry_next(&spaces));) {
        if (find_in(space, address, found))
            return true;
    }
    return false;
}

void generated_as_module(const struct generated *found, struct module *module)
{
    const struct generated_function *function = &found->function;
    module->start = function->start;
    module->end = function->start + function->size;
    module->image = (struct elf_image){.address_size = sizeof(void *)};
    module->is_generated = true;
    module->generated_fde = function->fde ? found->offset + function->fde : 0;
    module_set_table(module, TABLE_EH_FRAME, bytes_of_space(found->space), (uintptr_t)found->space);
}

static struct bytes part_of(const struct generated *found, uint64_t offset, uint64_t size)
{
    struct bytes part = {0};
    bytes_slice(bytes_of_space(found->space), found->offset + offset, size, &part);
    return part;
}

struct bytes generated_description(const struct generated *found)
{
    return part_of(found, found->function.description, found->function.description_size);
}

struct bytes generated_image(const struct generated *found, uint64_t *serial)
{
    const size_t header_size = sizeof(struct generated_image);
    uint64_t offset = found->function.image;
    struct reader header = reader_of(part_of(found, offset, offset ? header_size : 0));
    *serial = read_u64(&header);
    return part_of(found, offset + header_size, read_u64(&header));
}

uint64_t generated_keys_recall(uint64_t address, struct code_pages *pages)
{
    struct space_iterator spaces = registry_spaces();
    for (const struct space *space; (space = registry_next(&spaces));) {
        struct code_pages own;
        if (!space_find_pages(space, address, &own))
            continue;
        uint64_t first_key = atomic_load(&code_page_of(&own, address)->first_key);
        if (first_key != 0) {
            *pages = own;
            return first_key;
        }
    }
    return 0;
}

/* Retiring changes the list and then clears the key. So if the list is the same after the key has
 * been read, whatever is cached under that key is out of reach before the code changes. */
uint64_t generated_keys_assign(const struct generated *found, uint64_t address)
{
    _Atomic uint64_t *slot = &code_page_of(&found->pages, address)->first_key;
    uint64_t first_key = atomic_load(slot);
    if (first_key == 0) {
        uint64_t fresh =
            FIRST_GENERATED_KEY + atomic_fetch_add(&registry_first()->keys_taken, KEYS_PER_PAGE);
        if (atomic_compare_exchange_strong(slot, &first_key, fresh))
            first_key = fresh;
    }
    return list_is_unchanged(found, address) ? first_key : 0;
}
