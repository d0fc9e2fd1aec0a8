#include "sample/modules.h"

#include <fcntl.h>
#include <link.h>

#include "base/hash.h"
#include "base/kernel.h"
#include "codemap/local.h"
#include "unwind/trace.h"

enum { ANNOUNCED_COUNT = 2048, MAX_PROBES = 8, MAX_VDSO_SIZE = 128 << 10 };

_Static_assert((int)MARK_EXACT == FRAME_EXACT && (int)MARK_GUESSED == FRAME_GUESSED,
               "a trace's marks are a frame's flags");

/* The modules whose records are written. One that finds no place here is merely written again. */
static struct announcement {
    _Atomic uint64_t identity;
    _Atomic uint32_t id; /* 0 while the entry is being made */
} announced[ANNOUNCED_COUNT];

struct encoding {
    struct module_finder *finder;
    struct announcer announcer;
    struct local_view view;
    struct elf_image image;
};

void modules_forget(void)
{
    for (size_t i = 0; i < ANNOUNCED_COUNT; i++) {
        if (atomic_load(&announced[i].identity) != 0) {
            atomic_store(&announced[i].id, 0);
            atomic_store(&announced[i].identity, 0);
        }
    }
}

static uint32_t find_announced(uint64_t identity)
{
    for (size_t i = 0; i < MAX_PROBES; i++) {
        struct announcement *entry = &announced[(identity / 2 + i) % ANNOUNCED_COUNT];
        if (atomic_load(&entry->identity) == identity)
            return atomic_load(&entry->id);
    }
    return 0;
}

static void remember_announced(uint64_t identity, uint32_t id)
{
    for (size_t i = 0; i < MAX_PROBES; i++) {
        struct announcement *entry = &announced[(identity / 2 + i) % ANNOUNCED_COUNT];
        uint64_t none = 0;
        if (atomic_compare_exchange_strong(&entry->identity, &none, identity)) {
            atomic_store(&entry->id, id);
            return;
        }
    }
}

/* Appends the name that the dynamic linker has for the library, which it may be freeing. */
static void write_linker_name(struct encoding *at, struct writer *out)
{
    struct memory memory = {local_memory_read, &at->view.memory};
    uint64_t address;
    uint8_t byte;
    if (at->view.entry.name_field == 0 ||
        !memory_read_number(&memory, at->view.entry.name_field, sizeof(void *), &address))
        return;
    while (!out->failed && memory_read(&memory, address++, &byte, 1) && byte != 0)
        write_u8(out, byte);
}

static struct bytes read_link(const char *link, char buffer[PATH_MAX])
{
    const struct bytes deleted = bytes_of_string(" (deleted)");
    long size = KERNEL(SYS_readlinkat, AT_FDCWD, link, buffer, PATH_MAX);
    struct bytes path = {(const uint8_t *)buffer, (size_t)MAX(size, 0)};
    struct bytes ending;
    if (bytes_slice(path, path.size - deleted.size, deleted.size, &ending) &&
        bytes_equal(ending, deleted))
        path.size -= deleted.size;
    return path;
}

/* The kernel's name for a mapping is right even after a chdir, but it wants the exact range. */
static struct bytes path_of_first_mapping(const struct elf_image *image, char buffer[PATH_MAX])
{
    struct elf_segment first = {0};
    elf_find_segment(image, PT_LOAD, &first);
    char link[64];
    struct writer out = writer_of(link, sizeof link);
    write_text(&out, "/proc/self/map_files/");
    write_hex(&out, page_start(first.address), 0);
    write_u8(&out, '-');
    write_hex(&out, page_round_up(first.address + first.file_size), 0);
    write_u8(&out, 0);
    return read_link(link, buffer);
}

static struct bytes find_path(struct encoding *at)
{
    char *buffer = at->finder->path;
    if (at->view.entry.kind == LOADED_VDSO)
        return bytes_of_string("[vdso]");
    struct bytes path = path_of_first_mapping(&at->image, buffer);
    if (path.size > 0)
        return path;
    if (at->view.entry.kind == LOADED_PROGRAM)
        return read_link("/proc/self/exe", buffer);

    struct writer out = writer_of(buffer, PATH_MAX);
    write_linker_name(at, &out);
    if (out.size > 0 && buffer[0] != '/') {
        out.size = read_link("/proc/self/cwd", buffer).size;
        write_u8(&out, '/');
        write_linker_name(at, &out);
    }
    return writer_bytes(&out);
}

/* The vDSO is mapped whole, section headers and all. */
static struct bytes vdso_image(uint64_t start, uint64_t end)
{
    const ElfW(Ehdr) *header = pointer_at(start);
    uint64_t size = MAX(end - start, header->e_shoff + header->e_shnum * header->e_shentsize);
    if (size > MAX_VDSO_SIZE || !kernel_page_is_readable(start + size - 1))
        return (struct bytes){0};
    return (struct bytes){pointer_at(start), (size_t)size};
}

static uint64_t identity_of(struct encoding *at)
{
    struct bytes build_id = elf_build_id(&at->image);
    if (build_id.size > 0)
        return hash_bytes(0, build_id) | 1;
    struct writer name = writer_of(at->finder->path, PATH_MAX);
    write_linker_name(at, &name);
    return hash_bytes(hash_bytes(0, at->image.segments), writer_bytes(&name)) | 1;
}

/* 0 if the record found no room. */
static uint32_t announce(struct encoding *at, uint64_t start, uint64_t end)
{
    uint64_t identity = identity_of(at);
    uint32_t id = find_announced(identity);
    if (id != 0)
        return id;
    id = ring_new_id(at->announcer.ring);
    uint64_t bias = at->image.bias;
    struct record record = {
        RECORD_MODULE,
        .module = {
            id, start - bias, end - bias, bias, find_path(at), elf_build_id(&at->image), {0}}};
    if (at->view.entry.kind == LOADED_VDSO)
        record.module.image = vdso_image(start, end);
    if (!ring_write(at->announcer.ring, at->announcer.tid, &record))
        return 0;
    remember_announced(identity, id);
    return id;
}

static NOINLINE struct known_module learn_module(struct encoding *at, uint64_t address)
{
    struct module_finder *finder = at->finder;
    if (!linker_find(&at->view.memory, address, !at->view.met_foreign_code, &at->image,
                     &at->view.entry)) {
        at->view.met_foreign_code = true;
        return (struct known_module){0};
    }
    uint64_t start;
    uint64_t end;
    elf_extent(&at->image, &start, &end);
    struct known_module module = {start, end - start, at->image.bias, announce(at, start, end),
                                  at->view.entry.is_permanent};
    if (module.id != 0)
        finder->known[finder->count < KNOWN_MODULE_COUNT
                          ? finder->count++
                          : finder->next_victim++ % KNOWN_MODULE_COUNT] = module;
    return module;
}

/* Its size is 0 if there is none. */
static struct known_module module_around(struct encoding *at, uint64_t address)
{
    for (unsigned i = 0; i < at->finder->count; i++) {
        if (address - at->finder->known[i].start < at->finder->known[i].size)
            return at->finder->known[i];
    }
    return learn_module(at, address);
}

static void forget_unloadable(struct module_finder *finder)
{
    for (unsigned i = finder->count; i-- > 0;) {
        if (!finder->known[i].is_permanent)
            finder->known[i] = finder->known[--finder->count];
    }
}

/* Leaves the frame alone unless it is in a published function. False as for frames_encode. */
static NOINLINE bool encode_generated(struct encoding *at, struct sample_frame *frame)
{
    struct generated found;
    if (!generated_find(frame->address - !(frame->flags & FRAME_EXACT), &found))
        return true;
    frame->address -= found.function.start;
    frame->serial = found.function.serial;
    frame->flags |= FRAME_GENERATED;
    return generated_announce(&at->announcer, &found);
}

bool frames_encode(struct module_finder *finder, struct announcer announcer, void *const *pcs,
                   const uint8_t *marks, int count, struct writer *out, bool *has_foreign_code)
{
    struct encoding at = {.finder = finder, .announcer = announcer};
    local_view_init(&at.view, (uintptr_t)__builtin_frame_address(0));
    forget_unloadable(finder);
    struct known_module module = {0};
    for (int i = 0; i < count; i++) {
        uint64_t pc = (uintptr_t)pcs[i];
        uint64_t address = pc - !(marks[i] & MARK_EXACT);
        uint32_t previous = module.id;
        struct sample_frame frame = {.address = pc, .module = previous, .flags = marks[i]};
        if (UNLIKELY(registry_first()) && !encode_generated(&at, &frame))
            return false;
        if (frame.flags & FRAME_GENERATED) {
            frame_write(out, previous, frame);
            continue;
        }
        if (address - module.start >= module.size) {
            module = module_around(&at, address);
            if (module.size > 0 && module.id == 0)
                return false;
        }
        frame_write(out, previous, (struct sample_frame){pc - module.bias, 0, module.id, marks[i]});
    }
    *has_foreign_code = at.view.met_foreign_code;
    return true;
}
