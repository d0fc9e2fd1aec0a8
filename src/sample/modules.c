#include "sample/modules.h"

#include "base/hash.h"
#include "base/kernel.h"
#include "codemap/local_files.h"
#include "unwind/trace.h"

enum { ANNOUNCED_COUNT = 2048, MAX_PROBES = 8 };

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

/* As the path leads to it now. */
static struct file_stamp stamp_of(const char *path)
{
    struct file_status status;
    if (!kernel_file_status(path, &status))
        return (struct file_stamp){0};
    return (struct file_stamp){.size = status.size, .modified = status.modified};
}

static uint64_t identity_of(struct encoding *at)
{
    struct bytes build_id = elf_build_id(&at->image);
    if (build_id.size > 0)
        return hash_bytes(0, build_id) | 1;
    struct writer name = writer_of(at->finder->path, PATH_MAX - 1);
    local_write_linker_name(&at->view, &name);
    at->finder->path[name.size] = '\0';
    /* A library may be rebuilt and loaded again, with the same layout. */
    uint64_t version = at->view.entry.is_permanent ? 0 : stamp_of(at->finder->path).modified;
    return hash_bytes(hash_bytes(version, at->image.segments), writer_bytes(&name)) | 1;
}

/* A supervisor can reach the file whatever the process has done to its paths, and keeps it. */
static bool write_module(struct encoding *at, struct record record, uint64_t start)
{
    if (!at->announcer.channel || at->view.entry.kind == LOADED_VDSO)
        return ring_write(at->announcer.ring, at->announcer.tid, &record);
    struct request_record request = {REQUEST_MODULE, .value = start, .text = record.module.path};
    uint8_t encoded[sizeof record + MAX_BUILD_ID_SIZE];
    struct writer out = writer_of(encoded, sizeof encoded);
    record.module.path = (struct bytes){0};
    stream_write(sink_of_writer(&out), &record);
    request.data = writer_bytes(&out);
    return channel_post(at->announcer.channel, request);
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
    struct module_record module = {.id = id,
                                   .start = start - bias,
                                   .end = end - bias,
                                   .bias = bias,
                                   .path =
                                       local_module_path(&at->view, &at->image, at->finder->path),
                                   .build_id = elf_build_id(&at->image)};
    if (at->view.entry.kind == LOADED_VDSO) {
        module.image = local_vdso_image(start, end);
    } else if (module.build_id.size == 0) {
        at->finder->path[module.path.size] = '\0';
        module.stamp =
            stamp_of(at->view.entry.kind == LOADED_PROGRAM ? "/proc/self/exe" : at->finder->path);
    }
    if (!write_module(at, (struct record){RECORD_MODULE, .module = module}, start))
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
