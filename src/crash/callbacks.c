#include "crash/callbacks.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Changes the first slot that has this function and context. */
static bool replace(struct callbacks *set, any_function *function, void *context,
                    struct callback with)
{
    pthread_mutex_lock(&lock);
    struct callback_slot *slot = set->slots;
    while (slot < set->slots + MAX_CALLBACKS &&
           (atomic_load(&slot->function) != function || atomic_load(&slot->context) != context))
        slot++;
    bool is_found = slot < set->slots + MAX_CALLBACKS;
    if (is_found) {
        atomic_fetch_add(&slot->changes, 1);
        atomic_store(&slot->function, with.function);
        atomic_store(&slot->context, with.context);
        atomic_store(&slot->name, with.name);
        atomic_fetch_add(&slot->changes, 1);
    }
    pthread_mutex_unlock(&lock);
    return is_found;
}

bool callbacks_add(struct callbacks *set, struct callback callback)
{
    return replace(set, NULL, NULL, callback);
}

void callbacks_remove(struct callbacks *set, any_function *function, void *context)
{
    replace(set, function, context, (struct callback){0});
}

bool callbacks_get(struct callbacks *set, unsigned index, struct callback *callback)
{
    struct callback_slot *slot = &set->slots[index];
    unsigned changes = atomic_load(&slot->changes);
    *callback = (struct callback){atomic_load(&slot->function), atomic_load(&slot->context),
                                  atomic_load(&slot->name)};
    return callback->function && changes % 2 == 0 && changes == atomic_load(&slot->changes);
}
