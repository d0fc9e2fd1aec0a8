#include "launch/remote_stack.h"

enum { MAX_IMAGE_SIZE = 256 << 20 };

void remote_refresh(struct remote_walker *walker)
{
    walker->refreshed_in = walker->round;
    process_refresh(walker->process);
}

/* Whether what we know of the address may be out of date. */
static bool is_in_doubt(struct remote_walker *walker, uint64_t address)
{
    struct subject *subject = &walker->process->subject;
    struct subject_module *module = subject_module_at(subject, address);
    struct published code;
    if (module && module->checked_at != walker->round) {
        module->checked_at = walker->round;
        return !subject_module_is_there(subject, module);
    }
    if (module || published_find(subject->target, address, &code))
        return false;
    const struct mapping *mapping = subject_mapping_at(subject, address);
    return !mapping || mapping->access[2] != 'x';
}

/* False if a frame is in doubt. */
static bool walk_once(struct remote_walker *walker, const struct thread_state *thread)
{
    bool is_sure = true;
    struct logical_frame frame;
    logical_start(&walker->walk, walker->process->subject.target, thread);
    walker->end = FW_END_BUFFER_FULL;
    for (walker->count = 0; logical_next(&walker->walk, &frame);) {
        if (walker->count == MAX_SAMPLE_DEPTH)
            return is_sure;
        walker->frames[walker->count++] = frame;
        is_sure &= !is_in_doubt(walker, logical_lookup_address(&frame));
    }
    walker->end = walker->walk.walk.end;
    return is_sure;
}

void remote_walk(struct remote_walker *walker, const struct thread_state *thread)
{
    page_cache_forget(walker->process->cache);
    if (process_has_executed(walker->process))
        remote_refresh(walker);
    if (!walk_once(walker, thread) && walker->refreshed_in != walker->round) {
        remote_refresh(walker);
        walk_once(walker, thread);
    }
}

/* The caller frees them. Empty if they cannot be read. */
static struct bytes copy_memory(struct remote_walker *walker, uint64_t address, uint64_t size)
{
    uint8_t *copy = size > 0 && size <= MAX_IMAGE_SIZE ? malloc((size_t)size) : NULL;
    bool is_read =
        copy && page_cache_read_past(walker->process->cache, address, copy, (size_t)size);
    return (struct bytes){copy, is_read ? (size_t)size : 0};
}

static void announce_module(struct remote_walker *walker, struct subject_module *module)
{
    const struct snapshot_module *facts = &module->facts;
    struct bytes image = copy_memory(walker, facts->start, facts->image_size);
    module->id = ++walker->last_id;
    spool_write(walker->spool,
                &(struct record){RECORD_MODULE, .module = {module->id,
                                                           facts->start - facts->bias,
                                                           facts->end - facts->bias,
                                                           facts->bias,
                                                           facts->path,
                                                           facts->build_id,
                                                           image,
                                                           {0}}});
    free((void *)image.data);
}

static bool is_news(struct remote_walker *walker, uint64_t serial)
{
    const uint64_t key[] = {walker->process_id, serial};
    size_t count = walker->announced.keys.count;
    return interner_add(&walker->announced, KEY_OF(key)) >= count;
}

static void write_generated(struct remote_walker *walker, struct generated_record record)
{
    record.process = walker->process_id;
    record.size = record.piece.size;
    if (record.size > 0)
        spool_write(walker->spool, &(struct record){RECORD_GENERATED, .generated = record});
}

/* Returns its serial, or 0. */
static uint64_t announce_image(struct remote_walker *walker, const struct published *code)
{
    struct generated_image head;
    uint64_t address = code->record + code->function.image;
    if (code->function.image == 0 ||
        !page_cache_read_past(walker->process->cache, address, &head, sizeof head))
        return 0;
    if (is_news(walker, head.serial)) {
        struct bytes image = copy_memory(walker, address + sizeof head, head.size);
        write_generated(walker, (struct generated_record){.serial = head.serial, .piece = image});
        free((void *)image.data);
    }
    return head.serial;
}

static struct sample_frame place(struct remote_walker *walker, const struct logical_frame *frame,
                                 uint32_t previous_module)
{
    struct subject *subject = &walker->process->subject;
    uint64_t address = logical_lookup_address(frame);
    uint8_t flags =
        (frame->is_exact ? FRAME_EXACT : 0) |
        (frame->found_by == FW_FOUND_BY_FRAME_POINTER || frame->found_by == FW_FOUND_BY_CODE
             ? FRAME_GUESSED
             : 0);
    struct published code;
    if (published_find(subject->target, address, &code)) {
        const struct generated_function *function = &code.function;
        if (is_news(walker, function->serial))
            write_generated(walker,
                            (struct generated_record){.serial = function->serial,
                                                      .start = function->start,
                                                      .image = announce_image(walker, &code),
                                                      .piece = code.description});
        return (struct sample_frame){frame->pc - function->start, function->serial, previous_module,
                                     flags | FRAME_GENERATED};
    }
    struct subject_module *module = subject_module_at(subject, address);
    walker->has_foreign_code |= !module;
    if (!module)
        return (struct sample_frame){frame->pc, 0, NO_MODULE, flags};
    if (module->id == 0)
        announce_module(walker, module);
    return (struct sample_frame){frame->pc - module->facts.bias, 0, module->id, flags};
}

void remote_encode(struct remote_walker *walker, struct writer *out)
{
    uint32_t module = NO_MODULE;
    for (size_t i = 0; i < walker->count; i++) {
        struct sample_frame frame = place(walker, &walker->frames[i], module);
        frame_write(out, module, frame);
        module = frame.module;
    }
}
