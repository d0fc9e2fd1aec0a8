#include "codemap/remote.h"

#include "base/writer.h"
#include "codemap/registry.h"

enum { MAX_READINGS = 8, MAX_COPIED_PART = 256 << 20, SLOTS_AT_ONCE = 64 };

struct remote_space {
    uint64_t address; /* 0 before the first */
    unsigned count;
    uint64_t next, code_start;
    uint32_t version, code_size, pages, chunk_count, interpreter_count;
};

static bool read_space(const struct memory *memory, struct remote_space *space)
{
    uint8_t head[offsetof(struct space, chunks)];
    if (!memory_read(memory, space->address, head, sizeof head))
        return false;
#define COPY(field) memcpy(&space->field, head + offsetof(struct space, field), sizeof space->field)
    COPY(next);
    COPY(code_start);
    COPY(version);
    COPY(code_size);
    COPY(pages);
    COPY(chunk_count);
    COPY(interpreter_count);
#undef COPY
    return true;
}

static uint64_t first_space(const struct remote_registry *registry)
{
    uint64_t first = 0;
    for (unsigned i = 0; i < registry->anchor_count && first == 0; i++) {
        if (!memory_read(&registry->memory, registry->anchors[i], &first, sizeof first))
            first = 0;
    }
    return first;
}

static bool next_space(const struct remote_registry *registry, struct remote_space *space)
{
    do {
        space->address = space->address ? space->next : first_space(registry);
        if (space->address == 0 || space->count++ == MAX_SPACES ||
            !read_space(&registry->memory, space))
            return false;
    } while (space->version != SPACE_VERSION);
    return true;
}

/* The address of the code_page, or 0. */
static uint64_t find_page(const struct remote_registry *registry, const struct remote_space *space,
                          uint64_t address)
{
    uint64_t pages = space->address + space->pages;
    if (address - space->code_start < space->code_size)
        return pages + (address - space->code_start) / MIN_PAGE_SIZE * sizeof(struct code_page);
    for (unsigned probe = 0; space->chunk_count > 0 && probe < MAX_SLOT_PROBES; probe++) {
        uint64_t chunk;
        uint64_t slot = offsetof(struct space, chunks) + chunk_slot(address, probe) * sizeof chunk;
        if (!memory_read(&registry->memory, space->address + slot, &chunk, sizeof chunk) || !chunk)
            break;
        uint64_t index =
            chunk_first_page(space->code_size, chunk) + address % CHUNK_SIZE / MIN_PAGE_SIZE;
        if ((chunk ^ chunk_tag(address)) >> CHUNK_INDEX_BITS == 0)
            return pages + index * sizeof(struct code_page);
    }
    return 0;
}

/* Reads the last function of the list that starts at or before the address, or else the first. */
static bool read_function(const struct memory *memory, uint64_t space, uint32_t list,
                          uint64_t address, struct published *found)
{
    uint64_t entries = space + list + sizeof(struct page_list);
    struct page_entry entry;
    uint32_t count;
    uint64_t low = 0;
    if (!memory_read(memory, space + list, &count, sizeof count))
        return false;
    for (uint32_t half; (half = count / 2) > 0; count -= half) {
        if (!memory_read(memory, entries + (low + half) * sizeof entry, &entry, sizeof entry))
            return false;
        low += entry.start <= address % MIN_PAGE_SIZE ? half : 0;
    }
    if (!memory_read(memory, entries + low * sizeof entry, &entry, sizeof entry))
        return false;
    *found = (struct published){.record = space + entry.function};
    return memory_read(memory, found->record, &found->function, sizeof found->function);
}

/* In pieces, so that a wild size fails before it takes memory. */
static bool append(const struct memory *memory, uint64_t address, uint64_t size, struct writer *out)
{
    for (size_t done = 0, piece; size <= MAX_COPIED_PART && done < size; done += piece) {
        uint8_t bytes[MIN_PAGE_SIZE];
        piece = MIN((size_t)size - done, sizeof bytes);
        if (!memory_read(memory, address + done, bytes, piece))
            return false;
        write_bytes(out, bytes, piece);
    }
    return size <= MAX_COPIED_PART && !out->failed;
}

static bool append_record(const struct memory *memory, uint64_t address, struct writer *out)
{
    uint32_t length;
    return memory_read(memory, address, &length, sizeof length) && length >= sizeof length &&
           append(memory, address, (uint64_t)length + sizeof length, out);
}

/* A space's tables hold at any address, so only the FDE's distance from its CIE changes. */
static bool append_table(const struct memory *memory, struct published *found, struct writer *out)
{
    uint64_t fde = found->record + found->function.fde;
    uint32_t distance;
    if (found->function.fde == 0 ||
        !memory_read(memory, fde + sizeof distance, &distance, sizeof distance) ||
        !append_record(memory, fde + sizeof distance - distance, out))
        return false;
    found->fde = (uint32_t)out->size;
    distance = found->fde + sizeof distance;
    if (!append_record(memory, fde, out))
        return false;
    write_over(out, distance, &distance, sizeof distance);
    return true;
}

static struct bytes keep(struct remote_registry *registry, bool is_whole, struct writer *bytes)
{
    struct bytes kept = {is_whole ? arena_copy(&registry->arena, writer_bytes(bytes)) : NULL, 0};
    kept.size = kept.data ? bytes->size : 0;
    writer_clear(bytes);
    return kept;
}

/* A part that cannot be read, or finds no memory, is left empty. */
static void copy_parts(struct remote_registry *registry, struct published *found)
{
    const struct generated_function *function = &found->function;
    uint32_t index = interner_find(&registry->records, KEY_OF(*function));
    if (index != NO_INDEX) {
        *found = registry->copies.items[index];
        return;
    }
    if (!vector_reserve(&registry->copies, registry->copies.count + 1) ||
        interner_add(&registry->records, KEY_OF(*function)) == NO_INDEX)
        return;
    const struct memory *memory = &registry->changing;
    struct writer bytes = writer_growing();
    found->description = keep(
        registry,
        append(memory, found->record + function->description, function->description_size, &bytes),
        &bytes);
    found->table = keep(registry, append_table(memory, found, &bytes), &bytes);
    writer_deinit(&bytes);
    registry->copies.items[registry->copies.count++] = *found;
}

static bool find_in(struct remote_registry *registry, const struct remote_space *space,
                    uint64_t address, struct published *found)
{
    const struct memory *memory = &registry->changing;
    uint64_t page = find_page(registry, space, address);
    uint64_t field = page + offsetof(struct code_page, list);
    uint64_t list = 0;
    bool is_read = false;
    for (unsigned i = 0; page != 0 && i < MAX_READINGS; i++) {
        uint64_t before = list;
        if (!memory_read(memory, field, &list, sizeof list) || (uint32_t)list == 0)
            break;
        if (list == before)
            return is_read && address - found->function.start < found->function.size;
        is_read = read_function(memory, space->address, (uint32_t)list, address, found);
    }
    return false;
}

static bool find(struct remote_registry *registry, uint64_t address, struct published *found)
{
    for (struct remote_space space = {0}; next_space(registry, &space);) {
        if (find_in(registry, &space, address, found)) {
            pthread_mutex_lock(&registry->lock);
            copy_parts(registry, found);
            pthread_mutex_unlock(&registry->lock);
            return true;
        }
    }
    return false;
}

void remote_registry_init(struct remote_registry *registry, struct memory memory)
{
    *registry = (struct remote_registry){
        .find = find, .memory = memory, .changing = memory, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void remote_registry_forget(struct remote_registry *registry)
{
    interner_deinit(&registry->records);
    arena_deinit(&registry->arena);
    registry->copies.count = 0;
}

void remote_registry_deinit(struct remote_registry *registry)
{
    remote_registry_forget(registry);
    vector_deinit(&registry->copies);
}

void remote_registry_add_module(struct remote_registry *registry, const struct module *module)
{
    uint64_t anchor = registry_follow_note(&module->image, NOTE_OF_ANCHOR);
    if (anchor != 0 && registry->anchor_count < MAX_COPIES_OF_CORE)
        registry->anchors[registry->anchor_count++] = anchor;
}

void remote_registry_remove_module(struct remote_registry *registry, const struct module *module)
{
    for (unsigned i = registry->anchor_count; i-- > 0;) {
        if (module_contains(module, registry->anchors[i]))
            registry->anchors[i] = registry->anchors[--registry->anchor_count];
    }
}

void remote_as_module(const struct published *found, struct module *module)
{
    *module = (struct module){.start = found->function.start,
                              .end = found->function.start + found->function.size,
                              .image.address_size = sizeof(uint64_t),
                              .is_generated = true,
                              .generated_fde = found->table.size > 0 ? found->fde : 0};
    module_set_table(module, TABLE_EH_FRAME, found->table, 0);
}

static uint64_t slot_address(const struct remote_space *space, size_t index)
{
    return space->address + offsetof(struct space, interpreters) +
           index * sizeof(struct interpreter_slot);
}

static unsigned probe_slots(const struct memory *memory, const struct remote_space *space,
                            uint64_t thread, struct interpreter_layout *layouts, unsigned count)
{
    struct interpreter_slot slot;
    for (unsigned i = 0; i < MAX_SLOT_PROBES && count < MAX_THREAD_INTERPRETERS; i++) {
        if (!memory_read(memory, slot_address(space, interpreter_slot(thread, i)), &slot,
                         sizeof slot) ||
            slot.thread == SLOT_NEVER_USED)
            break;
        if (slot.thread == thread)
            layouts[count++] = interpreter_layout_of(&slot);
    }
    return count;
}

static unsigned scan_slots(const struct memory *memory, const struct remote_space *space,
                           uint32_t tid, struct interpreter_layout *layouts, unsigned count)
{
    struct interpreter_slot slots[SLOTS_AT_ONCE];
    for (size_t first = 0; first < INTERPRETER_SLOTS; first += SLOTS_AT_ONCE) {
        if (!memory_read(memory, slot_address(space, first), slots, sizeof slots))
            continue;
        for (size_t i = 0; i < SLOTS_AT_ONCE && count < MAX_THREAD_INTERPRETERS; i++) {
            if (slots[i].tid == tid && slots[i].thread > SLOT_VACATED)
                layouts[count++] = interpreter_layout_of(&slots[i]);
        }
    }
    return count;
}

bool remote_has_interpreters(const struct remote_registry *registry)
{
    for (struct remote_space space = {0}; next_space(registry, &space);) {
        if (space.interpreter_count > 0)
            return true;
    }
    return false;
}

unsigned remote_interpreters(const struct remote_registry *registry, struct thread_identity thread,
                             struct interpreter_layout *layouts)
{
    const struct memory *memory = &registry->memory;
    unsigned count = 0;
    for (struct remote_space space = {0}; next_space(registry, &space);) {
        if (space.interpreter_count > 0)
            count = thread.pointer ? probe_slots(memory, &space, thread.pointer, layouts, count)
                                   : scan_slots(memory, &space, thread.tid, layouts, count);
    }
    return count;
}
