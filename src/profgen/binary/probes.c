#include "profgen/binary/probes.h"

#include <inttypes.h>

#include "base/error.h"
#include "profgen/common/sort.h"

/* In the byte after a probe's index. */
enum {
    TYPE_MASK = 0xf,
    TYPE_BLOCK = 0,
    IS_SENTINEL = 0x20,
    HAS_DISCRIMINATOR = 0x40,
    IS_DELTA = 0x80
};

enum { MAX_INLINE_DEPTH = 1024 };
enum { IS_WANTED = 1, HAS_START = 2 };

struct decoding {
    struct probes *probes;
    struct binary *binary;
    struct reader reader;
    struct table guids; /* an entry's count is the symbol's address */
    uint64_t address;
    bool is_absolute; /* before LLVM 16, one function's addresses went on from the last one's */
};

static void list_wanted(struct decoding *decoding, name_id function)
{
    struct binary *binary = decoding->binary;
    struct entry *entry =
        table_get(&decoding->guids, key_of_wide(names_guid(&binary->names, function), 0, 0));
    entry->flags |= IS_WANTED;
    const struct code *code = &binary->code;
    const struct part *parts = binary->functions.parts.items;
    for (uint32_t i = binary->functions.by_name.items[function].first_part; i != NO_INDEX;
         i = parts[i].next) {
        for (size_t j = vector_upper_bound(&code->symbols, start, parts[i].start);
             j > 0 && code->symbols.items[j - 1].start == parts[i].start; j--) {
            uint64_t guid = guid_of(bytes_of_string(code->symbols.items[j - 1].name));
            entry = table_get(&decoding->guids, key_of_wide(guid, 0, 0));
            entry->flags |= HAS_START;
            entry->count = code->origin + parts[i].start;
        }
    }
}

static int compare_locations(const void *a, const void *b)
{
    return THREE_WAY(*(const location *)a, *(const location *)b);
}

static void finish_locations(struct probes *probes, struct probe_owner *owner)
{
    size_t count = probes->locations.count - owner->first_location;
    if (count == 0)
        return;
    location *own = probes->locations.items + owner->first_location;
    qsort(own, count, sizeof *own, compare_locations);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || own[i] != own[i - 1])
            own[owner->location_count++] = own[i];
    }
    probes->locations.count = owner->first_location + owner->location_count;
}

/* A sentinel is no probe. It names the symbol from which the next addresses count. */
static void read_probe(struct decoding *decoding, uint32_t owner)
{
    struct reader *reader = &decoding->reader;
    uint32_t index = (uint32_t)read_uleb(reader);
    uint8_t flags = read_u8(reader);
    decoding->address =
        flags & IS_DELTA ? decoding->address + (uint64_t)read_sleb(reader) : read_u64(reader);
    uint32_t discriminator = flags & HAS_DISCRIMINATOR ? (uint32_t)read_uleb(reader) : 0;
    decoding->is_absolute |= !(flags & (IS_DELTA | IS_SENTINEL));
    if (owner == NO_INDEX)
        return;
    if (flags & IS_SENTINEL) {
        const struct entry *symbol =
            table_find(&decoding->guids, key_of_wide(decoding->address, 0, 0));
        decoding->address =
            symbol && (symbol->flags & HAS_START) ? symbol->count : decoding->address;
        return;
    }
    struct probes *probes = decoding->probes;
    struct probe probe = {code_place(&decoding->binary->code, decoding->address), owner,
                          location_of(index, discriminator), (flags & TYPE_MASK) != TYPE_BLOCK};
    PUSH(&probes->locations, probe.at);
    if (code_is_instruction(&decoding->binary->code, probe.start))
        PUSH(&probes->by_place, probe);
}

/* `owner` has its GUID and its caller. */
static void read_body(struct decoding *decoding, struct probe_owner owner, bool is_wanted,
                      unsigned depth)
{
    struct reader *reader = &decoding->reader;
    struct probes *probes = decoding->probes;
    uint32_t number = is_wanted ? (uint32_t)probes->owners.count : NO_INDEX;
    owner.first_location = (uint32_t)probes->locations.count;
    uint64_t probe_count = read_uleb(reader);
    uint64_t callee_count = read_uleb(reader);
    for (uint64_t i = 0; i < probe_count && !reader->failed; i++)
        read_probe(decoding, number);
    if (is_wanted) {
        finish_locations(probes, &owner);
        PUSH(&probes->owners, owner);
    }
    if (depth == MAX_INLINE_DEPTH && callee_count > 0)
        reader_fail(reader);
    for (uint64_t i = 0; i < callee_count && !reader->failed; i++) {
        struct probe_owner callee = {.caller = number, .call_index = (uint32_t)read_uleb(reader)};
        callee.guid = read_u64(reader);
        read_body(decoding, callee, is_wanted, depth + 1);
    }
}

static struct reader section_reader(const struct elf_file *file, const char *name)
{
    return reader_of(bytes_of_data(elf_file_contents(file, elf_file_section(file, name))));
}

static fw_status read_bodies(struct decoding *decoding, fw_error *error)
{
    const struct elf_file *file = &decoding->binary->file;
    struct reader *reader = &decoding->reader;
    for (*reader = section_reader(file, ".pseudo_probe"); reader_left(reader) > 0;) {
        size_t offset = reader->offset;
        struct probe_owner owner = {.guid = read_u64(reader), .caller = NO_INDEX};
        const struct entry *known = table_find(&decoding->guids, key_of_wide(owner.guid, 0, 0));
        if (known && (known->flags & HAS_START) && !decoding->is_absolute)
            decoding->address = known->count;
        read_body(decoding, owner, known && (known->flags & IS_WANTED), 1);
        if (reader->failed)
            return FAIL_AT(error, offset,
                           "%s: .pseudo_probe+0x%zx: the function's probes are cut "
                           "short, or nest more than %d deep",
                           file->name, offset, MAX_INLINE_DEPTH);
    }
    return FW_OK;
}

/* `described` has an entry for each owner's GUID. Its link gets the name, its count the checksum.
 */
static fw_status read_descriptions(struct binary *binary, struct table *described, fw_error *error)
{
    struct reader reader = section_reader(&binary->file, ".pseudo_probe_desc");
    while (reader_left(&reader) > 0) {
        size_t offset = reader.offset;
        struct entry *entry = table_find(described, key_of_wide(read_u64(&reader), 0, 0));
        uint64_t checksum = read_u64(&reader);
        struct bytes name = read_bytes(&reader, read_uleb(&reader));
        if (name.size == 0 || (entry && memchr(name.data, 0, name.size)))
            return FAIL_AT(error, offset,
                           "%s: .pseudo_probe_desc+0x%zx: the description is corrupt",
                           binary->file.name, offset);
        if (entry && entry->link == NO_INDEX) {
            entry->link = names_add(&binary->names, name);
            entry->count = checksum;
        }
    }
    return FW_OK;
}

static fw_status name_owners(struct probes *probes, struct binary *binary, fw_error *error)
{
    struct table described = {0};
    FOR_EACH (owner, &probes->owners)
        table_get(&described, key_of_wide(owner->guid, 0, 0));
    fw_status status = read_descriptions(binary, &described, error);
    FOR_EACH (owner, &probes->owners) {
        const struct entry *entry = table_get(&described, key_of_wide(owner->guid, 0, 0));
        owner->function = entry->link;
        owner->checksum = entry->count;
        if (entry->link == NO_INDEX && status == FW_OK)
            status = FAIL(error, FW_ERROR_FORMAT,
                          "%s: .pseudo_probe_desc lacks the function with GUID %" PRIu64,
                          binary->file.name, owner->guid);
    }
    table_deinit(&described);
    return status;
}

fw_status probes_read(struct probes *probes, struct binary *binary, const id_list *functions,
                      fw_error *error)
{
    struct decoding decoding = {.probes = probes, .binary = binary};
    FOR_EACH (function, functions)
        list_wanted(&decoding, *function);
    fw_status status = read_bodies(&decoding, error);
    table_deinit(&decoding.guids);
    SORT_BY_FIRST_FIELD(&probes->by_place);
    return status ?: name_owners(probes, binary, error);
}

void probes_deinit(struct probes *probes)
{
    vector_deinit(&probes->by_place);
    vector_deinit(&probes->owners);
    vector_deinit(&probes->locations);
}

const struct probe *probes_call_at(const struct probes *probes, place at)
{
    for (size_t i = probes_from(probes, at);
         i < probes->by_place.count && probes->by_place.items[i].start == at; i++) {
        if (probes->by_place.items[i].is_call)
            return &probes->by_place.items[i];
    }
    return NULL;
}
