/* The host's side of <framewright/kernel.clh>. A device has written the memory, so nothing in it is
 * trusted: its shape comes from the handle. */
#include "deopt/area.h"

#include <limits.h>

#include "deopt/rebuild.h"
#include "deopt/reclaim.h"
#include "deopt/threads.h"

enum { AREA_MAGIC = 0x41535746 /* "FWSA" */, AREA_VERSION = 1, MAX_AREA_ITEMS = INT32_MAX };

#define AREA_OVERFLOW UINT32_MAX

struct area_header {
    uint32_t magic, version;
    uint32_t items, records, words;
    _Atomic uint32_t is_interrupted;
    uint32_t unused[10];
};

struct area_record {
    uint32_t owner, exit;
    uint64_t words[];
};

struct fw_area {
    fw_deopt *deopt;
    fw_deopt_thread *thread;
    struct area_header shape;
    struct area_header *header;
    uint8_t *started;
    uint8_t *has_exited; /* a bit for each item */
    size_t first, end;   /* of the last range; all items before it have started */
    size_t offered;      /* how many in it had not */
    bool is_finished;
    fw_unit *kernel; /* of the last launch; with the lock, as is the next */
    struct list link;
};

size_t fw_area_size(size_t items, size_t records, size_t words)
{
    if (items > MAX_AREA_ITEMS || records - 1 >= MAX_AREA_ITEMS || words > MAX_AREA_WORDS)
        return 0;
    return sizeof(struct area_header) + records * (words + 1) * sizeof(uint64_t) +
           ROUND_UP(items, sizeof(uint64_t));
}

static struct area_record *record_at(const fw_area *area, size_t index)
{
    return (struct area_record *)((uint64_t *)(area->header + 1) + index * (area->shape.words + 1));
}

fw_status fw_area_create(fw_deopt_thread *thread, void *memory, size_t items, size_t records,
                         size_t words, fw_area **area, fw_error *error)
{
    size_t size = fw_area_size(items, records, words);
    *area = NULL;
    if (size == 0 || !memory || (uintptr_t)memory % sizeof(uint64_t) != 0)
        return FAIL(error, FW_ERROR_ARGUMENT,
                    "a save area is aligned to 8, and has a record or more, under 2^31 items and "
                    "records, and up to 65,536 words");
    fw_area *made = calloc(1, sizeof *made + items / CHAR_BIT + 1);
    if (!made)
        return FAIL_MEMORY(error);
    *made = (fw_area){
        thread->deopt,
        thread,
        {AREA_MAGIC, AREA_VERSION, (uint32_t)items, (uint32_t)records, .words = (uint32_t)words},
        memory,
        .has_exited = (uint8_t *)(made + 1),
        .is_finished = true};
    made->started = (uint8_t *)record_at(made, records);
    memset(memory, 0, size);
    memcpy(memory, &made->shape, sizeof made->shape);
    pthread_mutex_lock(&thread->deopt->lock);
    list_add_after(&thread->deopt->areas, &made->link);
    pthread_mutex_unlock(&thread->deopt->lock);
    *area = made;
    return FW_OK;
}

static void hold_kernel(fw_area *area, fw_unit *kernel)
{
    if (kernel)
        kernel->holder_count++;
    if (area->kernel)
        area->kernel->holder_count--;
    area->kernel = kernel;
}

void fw_area_destroy(fw_area *area)
{
    if (!area)
        return;
    fw_deopt *deopt = area->deopt;
    const fw_deopt_thread *own = thread_attached_to(deopt);
    pthread_mutex_lock(&deopt->lock);
    /* A collector may be changing the references in it. */
    if (!own || (own != deopt->collecting && thread_is_parked(own)))
        wait_for_collection(deopt);
    list_remove(&area->link);
    hold_kernel(area, NULL);
    reclaim_and_unlock(deopt);
    free(area);
}

void fw_area_interrupt(fw_area *area)
{
    atomic_store(&area->header->is_interrupted, 1);
}

void areas_interrupt(fw_deopt *deopt, const fw_unit *kernel)
{
    LIST_FOR_EACH (fw_area, area, &deopt->areas) {
        if (!kernel || area->kernel == kernel)
            fw_area_interrupt(area);
    }
}

static fw_status corrupt(const fw_area *area, const void *place, const char *cause, fw_error *error)
{
    size_t offset = (size_t)((const uint8_t *)place - (const uint8_t *)area->header);
    return FAIL_AT(error, offset, "the save area of \"%.200s\": offset 0x%zx: %s",
                   area->kernel ? area->kernel->name : "no kernel", offset, cause);
}

static bool has_exited(const fw_area *area, size_t item)
{
    return area->has_exited[item / CHAR_BIT] >> item % CHAR_BIT & 1;
}

/* For a record that has an owner. */
static fw_status find_state(const fw_area *area, const struct area_record *record, size_t *number,
                            fw_error *error)
{
    size_t item = record->owner - 1;
    if (!area->kernel || item >= area->shape.items || area->started[item] != 1)
        return corrupt(area, record, "a record belongs to an item that has not started", error);
    if (has_exited(area, item))
        return corrupt(area, record, "a record belongs to an item that has been finished", error);
    ptrdiff_t found = state_table_find(&area->kernel->table, (uint64_t)record->exit - 1);
    *number = (size_t)found;
    return found >= 0 ? FW_OK
                      : corrupt(area, &record->exit,
                                record->exit == 0 ? "an item has neither ended nor exited"
                                : record->exit == AREA_OVERFLOW
                                    ? "an item has saved more words than a record has"
                                    : "an item has taken an exit that has no state",
                                error);
}

fw_status areas_add_roots(fw_deopt *deopt, struct roots *roots, fw_error *error)
{
    LIST_FOR_EACH (fw_area, area, &deopt->areas) {
        for (size_t i = 0, number; i < area->shape.records; i++) {
            const struct area_record *record = record_at(area, i);
            if (record->owner == 0 || record->exit == 0)
                continue;
            struct activation frame = {area->kernel, .sp = (uintptr_t)record->words,
                                       .cfa = (uintptr_t)(record->words + area->shape.words)};
            TRY(find_state(area, record, &number, error));
            TRY(roots_add_state(roots, &frame, number, error));
        }
    }
    return FW_OK;
}

struct finishing {
    fw_area *area;
    fw_status status;
    fw_error *error;
};

/* The record is freed once its frames exist, so the item is neither lost nor run twice. */
static fw_status finish_item(fw_area *area, struct area_record *record, struct machine *machine,
                             fw_error *error)
{
    fw_deopt_thread *thread = area->thread;
    fw_unit *kernel = area->kernel;
    size_t number;
    TRY(find_state(area, record, &number, error));
    struct state_head state = state_head_of(&kernel->table, number);
    struct source source = {machine, (uintptr_t)record->words,
                            area->shape.words * sizeof(uint64_t)};
    fw_exit exit = {.unit = kernel, .number = number, .item = record->owner - 1};
    struct rebuilt *block;
    TRY(rebuild(thread, &state, source, &exit, &block, error));
    exit_begin(&block->exit, kernel, number, state.reason, kernel->name);
    area->has_exited[exit.item / CHAR_BIT] |= (uint8_t)(1 << exit.item % CHAR_BIT);
    record->owner = record->exit = 0;
    storage_end(block, thread->deopt->options.resume(thread->options.context, &block->exit));
    return FW_OK;
}

static void finish_items(void *argument, struct machine *machine)
{
    struct finishing *finishing = argument;
    fw_area *area = finishing->area;
    for (size_t i = 0; i < area->shape.records && finishing->status == FW_OK; i++) {
        struct area_record *record = record_at(area, i);
        if (record->owner != 0) {
            finishing->status = finish_item(area, record, machine, finishing->error);
            fw_deopt_safepoint(area->thread);
        } else if (record->exit != 0) {
            finishing->status = corrupt(area, record, "an exit has no item", finishing->error);
        }
    }
}

static fw_status check_header(const fw_area *area, fw_error *error)
{
    const uint32_t *found = &area->header->magic;
    const uint32_t *wanted = &area->shape.magic;
    for (size_t i = 0; i < offsetof(struct area_header, is_interrupted) / sizeof *found; i++) {
        if (found[i] != wanted[i])
            return corrupt(area, &found[i], "its header has been overwritten", error);
    }
    return FW_OK;
}

/* A range has twice as many new items as started in the last one. So however many exit, all
 * launches together cover a small multiple of the items. */
static fw_status choose_range(fw_area *area, fw_error *error)
{
    size_t left = 0;
    for (size_t i = area->first; i < area->end; i++)
        left += area->started[i] == 0;
    size_t progress = area->offered - MIN(left, area->offered);
    if (area->offered > 0 && progress == 0 && !atomic_load(&area->header->is_interrupted))
        return corrupt(area, area->started,
                       "no item has started: the memory was not read back, or the kernel has "
                       "another version of kernel.clh",
                       error);
    size_t wanted = area->kernel ? 2 * MAX(progress, area->shape.records) : SIZE_MAX;
    while (area->first < area->shape.items && area->started[area->first] == 1)
        area->first++;
    area->offered = 0;
    for (area->end = area->first; area->end < area->shape.items && area->offered < wanted;
         area->end++) {
        const uint8_t *mark = &area->started[area->end];
        if (*mark > 1 || (*mark == 0 && has_exited(area, area->end)))
            return corrupt(area, mark, "an item's mark has been overwritten", error);
        area->offered += *mark == 0;
    }
    return FW_OK;
}

fw_status fw_area_finish(fw_area *area, fw_error *error)
{
    struct finishing finishing = {area, check_header(area, error), error};
    deopt_call_stub(&finishing, finish_items);
    area->is_finished = finishing.status == FW_OK;
    fw_deopt_safepoint(area->thread);
    return finishing.status;
}

static fw_status begin_launch(fw_area *area, fw_unit *kernel, fw_error *error)
{
    fw_deopt *deopt = area->deopt;
    fw_status status = FW_OK;
    pthread_mutex_lock(&deopt->lock);
    if (area->end > area->first && atomic_load(&kernel->is_invalid)) {
        status = FAIL(error, FW_ERROR_INVALIDATED, "kernel \"%.200s\" is invalid", kernel->name);
    } else {
        hold_kernel(area, kernel);
        atomic_store(&area->header->is_interrupted, deopt->collecting != NULL);
    }
    reclaim_and_unlock(deopt);
    return status;
}

fw_status fw_area_next(fw_area *area, fw_unit *kernel, size_t *first, size_t *count,
                       fw_error *error)
{
    *first = *count = 0;
    if (!kernel || !kernel->name || kernel->deopt != area->deopt ||
        kernel->table.word_count > area->shape.words)
        return FAIL(error, FW_ERROR_ARGUMENT,
                    "the unit is no kernel of this runtime, or needs more words than the area has");
    if (!area->is_finished)
        return FAIL(error, FW_ERROR_ARGUMENT, "the last launch has not been finished");
    fw_status status = choose_range(area, error) ?: begin_launch(area, kernel, error);
    if (status != FW_OK) {
        area->offered = 0;
        return status;
    }
    *first = area->first;
    *count = area->end - area->first;
    area->is_finished = *count == 0;
    return FW_OK;
}
