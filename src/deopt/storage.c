#include "deopt/storage.h"

enum { LEAST_CAPACITY = 1024, MAX_SPARE_SIZE = 1 << 20 };

void storage_init(struct storage *storage)
{
    *storage = (struct storage){0};
    list_init(&storage->running);
    list_init(&storage->kept);
}

void storage_deinit(struct storage *storage)
{
    LIST_FOR_EACH (struct rebuilt, block, &storage->running)
        free(block);
    LIST_FOR_EACH (struct rebuilt, block, &storage->kept)
        free(block);
    free(storage->spare);
}

void storage_give_back(struct rebuilt *block)
{
    struct storage *storage = block->storage;
    list_remove(&block->link);
    storage->used -= block->size;
    if (block->capacity > MAX_SPARE_SIZE) {
        free(block);
        return;
    }
    if (storage->spare)
        free(storage->spare);
    storage->spare = block;
}

void fw_exit_release(fw_exit *exit)
{
    if (exit)
        storage_give_back((struct rebuilt *)exit);
}

void storage_drop_up_to(struct storage *storage, const struct machine *machine, bool is_on_fiber)
{
    LIST_FOR_EACH (struct rebuilt, block, &storage->running) {
        if ((uintptr_t)block->machine > (uintptr_t)machine ||
            (block->machine != machine && (is_on_fiber || block->is_on_fiber)))
            break;
        storage_give_back(block);
    }
}

/* A spare that is far too large would make the limit meaningless. */
struct rebuilt *storage_take(struct storage *storage, const struct machine *machine, size_t size)
{
    size_t capacity = MAX(size, LEAST_CAPACITY);
    struct rebuilt *block = storage->spare;
    if (block && block->capacity >= size && block->capacity <= 4 * capacity)
        storage->spare = NULL;
    else if ((block = malloc(capacity)))
        block->capacity = capacity;
    else
        return NULL;
    block->storage = storage;
    block->machine = machine;
    block->size = size;
    storage->used += size;
    list_add_after(&storage->running, &block->link);
    return block;
}

void storage_end(struct rebuilt *block, fw_exit_end end)
{
    struct storage *storage = block->storage;
    list_remove(&block->link);
    list_add_after(&storage->kept, &block->link);
    storage_drop_up_to(storage, block->machine, block->is_on_fiber);
    if (end != FW_EXIT_KEEP)
        storage_give_back(block);
}
