/* The registry of another process, through a memory reader. Nothing in it is trusted. */
#ifndef CODEMAP_REMOTE_H
#define CODEMAP_REMOTE_H

#include <pthread.h>

#include "base/interner.h"
#include "codemap/module.h"
#include "codemap/published.h"

enum { MAX_COPIES_OF_CORE = 16 };

struct remote_registry {
    bool (*find)(struct remote_registry *registry, uint64_t address, struct published *found);
    struct memory memory;
    struct memory changing; /* for what a running process may change; it must not cache */
    unsigned anchor_count;
    uint64_t anchors[MAX_COPIES_OF_CORE];
    pthread_mutex_t lock;    /* of the rest */
    struct interner records; /* each a generated_function */
    VECTOR(struct published) copies;
    struct arena arena;
};

void remote_registry_init(struct remote_registry *registry, struct memory memory);
void remote_registry_deinit(struct remote_registry *registry);

void remote_registry_add_module(struct remote_registry *registry, const struct module *module);
void remote_registry_remove_module(struct remote_registry *registry, const struct module *module);

/* Drops the copies of functions, and so the bytes of all that have been found. */
void remote_registry_forget(struct remote_registry *registry);

/* Makes `module` stand for the function alone. */
void remote_as_module(const struct published *found, struct module *module);

bool remote_has_interpreters(const struct remote_registry *registry);
unsigned remote_interpreters(const struct remote_registry *registry, struct thread_identity thread,
                             struct interpreter_layout *layouts);

#endif
