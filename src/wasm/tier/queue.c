/* The thread that compiles, and the way of units to it and back. */
#include "wasm/tier/tiering.h"

static struct tier_unit *take_first(struct list *units)
{
    struct tier_unit *unit = list_item(units, units->next, offsetof(struct tier_unit, link));
    if (unit)
        list_remove(&unit->link);
    return unit;
}

static void finish(struct tiering *tiering, struct tier_unit *unit)
{
    tier_make_code(tiering, unit);
    pthread_mutex_lock(&tiering->lock);
    list_add_after(tiering->finished.previous, &unit->link);
    tiering->has_finished = true;
    pthread_mutex_unlock(&tiering->lock);
}

static void *compile_in_background(void *argument)
{
    struct tiering *tiering = argument;
    pthread_setname_np(pthread_self(), "wasm compiler");
    for (;;) {
        struct tier_unit *unit = NULL;
        pthread_mutex_lock(&tiering->lock);
        while (!tiering->is_ending && !(unit = take_first(&tiering->waiting)))
            pthread_cond_wait(&tiering->has_work, &tiering->lock);
        pthread_mutex_unlock(&tiering->lock);
        if (!unit)
            return NULL;
        finish(tiering, unit);
    }
}

void tier_submit(struct tiering *tiering, struct tier_unit *unit)
{
    if (!tiering->has_thread && !tiering->options.is_synchronous) {
        tiering->has_thread =
            pthread_create(&tiering->thread, NULL, compile_in_background, tiering) == 0;
        tiering->options.is_synchronous = !tiering->has_thread;
    }
    if (!tiering->has_thread)
        return finish(tiering, unit);
    pthread_mutex_lock(&tiering->lock);
    list_add_after(tiering->waiting.previous, &unit->link);
    pthread_cond_signal(&tiering->has_work);
    pthread_mutex_unlock(&tiering->lock);
}

struct tier_unit *tier_take_finished(struct tiering *tiering)
{
    if (!tiering->has_finished)
        return NULL;
    pthread_mutex_lock(&tiering->lock);
    struct tier_unit *unit = take_first(&tiering->finished);
    tiering->has_finished = unit;
    pthread_mutex_unlock(&tiering->lock);
    return unit;
}

void tier_stop(struct tiering *tiering)
{
    pthread_mutex_lock(&tiering->lock);
    tiering->is_ending = true;
    pthread_cond_signal(&tiering->has_work);
    pthread_mutex_unlock(&tiering->lock);
    if (tiering->has_thread)
        pthread_join(tiering->thread, NULL);
    struct list *lists[] = {&tiering->waiting, &tiering->finished, &tiering->installed};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        LIST_FOR_EACH (struct tier_unit, unit, lists[i]) {
            free((void *)unit->inputs.data);
            free(unit);
        }
    }
}
