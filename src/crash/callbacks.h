/* A small set of callbacks that signal handlers read while threads change it. */
#ifndef CRASH_CALLBACKS_H
#define CRASH_CALLBACKS_H

#include <stdatomic.h>
#include <stdbool.h>

enum { MAX_CALLBACKS = 16 };

typedef void any_function(void);

struct callback {
    any_function *function;
    void *context;
    const char *name;
};

/* All zeroes is an empty one. */
struct callbacks {
    struct callback_slot {
        atomic_uint changes; /* odd while it is written */
        _Atomic(any_function *) function;
        _Atomic(void *) context;
        _Atomic(const char *) name;
    } slots[MAX_CALLBACKS];
};

/* False if the set is full. */
bool callbacks_add(struct callbacks *set, struct callback callback);
void callbacks_remove(struct callbacks *set, any_function *function, void *context);

/* False if that slot is empty. Signal-safe. */
bool callbacks_get(struct callbacks *set, unsigned index, struct callback *callback);

#endif
