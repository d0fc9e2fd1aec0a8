/* Stops the world for a collector. */
#include "deopt/area.h"
#include "deopt/threads.h"

struct collection {
    fw_deopt_thread *thread;
    fw_collector *collector;
    void *argument;
    fw_status status;
    fw_error *error;
};

static bool all_are_parked(fw_deopt *deopt)
{
    LIST_FOR_EACH (fw_deopt_thread, thread, &deopt->threads) {
        if (!thread_is_parked(thread))
            return false;
    }
    return true;
}

/* Those that waited for the collection before go first, or a busy collector would starve them. */
static void stop_all(fw_deopt_thread *collecting)
{
    fw_deopt *deopt = collecting->deopt;
    while (deopt->collecting || deopt->waiting_count > 0)
        wait_for_change(deopt);
    deopt->collecting = collecting;
    LIST_FOR_EACH (fw_deopt_thread, thread, &deopt->threads)
        thread_want(thread);
    areas_interrupt(deopt, NULL);
    while (!all_are_parked(deopt))
        wait_for_change(deopt);
}

static fw_status gather(fw_deopt *deopt, struct roots *roots, fw_error *error)
{
    LIST_FOR_EACH (fw_deopt_thread, thread, &deopt->threads) {
        TRY(scan_stack(thread, thread->parked_at, &(struct scan){roots_add_activation, roots, true},
                       error));
        roots_add_storage(roots, &thread->storage);
    }
    TRY(areas_add_roots(deopt, roots, error));
    return roots->is_out_of_memory ? FAIL_MEMORY(error) : FW_OK;
}

static void collect(void *argument)
{
    struct collection *collection = argument;
    fw_deopt *deopt = collection->thread->deopt;
    struct roots roots = {0};
    pthread_mutex_lock(&deopt->lock);
    stop_all(collection->thread);
    collection->status = gather(deopt, &roots, collection->error);
    pthread_mutex_unlock(&deopt->lock);
    if (collection->status == FW_OK)
        roots_collect(&roots, collection->collector, collection->argument);
    roots_deinit(&roots);
    pthread_mutex_lock(&deopt->lock);
    deopt->collecting = NULL;
    pthread_cond_broadcast(&deopt->changed);
    pthread_mutex_unlock(&deopt->lock);
}

fw_status fw_deopt_collect(fw_deopt_thread *thread, fw_collector *collector, void *context,
                           fw_error *error)
{
    struct collection collection = {thread, collector, context, FW_OK, error};
    fw_deopt_park(thread, collect, &collection);
    return collection.status;
}
