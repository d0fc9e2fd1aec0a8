/* What the parts of this folder share. */
#ifndef WASM_TIER_TIERING_H
#define WASM_TIER_TIERING_H

#include "wasm/runtime/instance.h"
#include "wasm/tier/compile.h"
#include "wasm/tier/options.h"

/* One compilation of a function or of a loop. Its code lasts as long as the engine. */
struct tier_unit {
    struct list link; /* among the waiting, the finished or the installed */
    fw_wasm_module *module;
    uint32_t function, loop;
    bool may_exit;
    const void *entry; /* NULL if there is no code */
    uint32_t size;
    struct bytes inputs; /* see dumps.h */
    uint32_t exit_count;
    struct tier_unit *next_loop;
};

struct tier_statistics {
    uint64_t functions, loops, failures;
    uint64_t bytes, inlined_bytes, code_bytes;
    uint64_t nanoseconds, most_memory;
    uint64_t steps[IR_PASS_COUNT];
};

struct tiering {
    fw_wasm *engine;
    struct tier_options options;
    fw_steps *steps, *own_steps;
    fw_deopt *deopt;
    fw_exit *kept_exit; /* of a loop's code, for the interpreter that waits below */
    struct list installed;
    bool has_claim, has_agent;

    /* For whichever thread compiles. */
    struct compiler compiler;
    fw_frame *frame, *exit_frame;
    fw_states *states;
    struct tier_statistics statistics;
    bool has_lacked_memory; /* for a request */

    pthread_mutex_t lock; /* guards the two lists */
    pthread_cond_t has_work;
    struct list waiting, finished;
    atomic_bool has_finished, is_ending;
    pthread_t thread;
    bool has_thread;
    unsigned forks; /* of the process, when the thread was started */
};

/* ---- policy.c ---- */

const void *tier_heat(const fw_wasm_function *function, uint32_t loop);
void tier_note_exit(struct tiering *tiering, struct tier_unit *unit);
void tier_compile_all(fw_wasm_module *module);

/* ---- queue.c ---- */

/* Either way the unit comes back from tier_take_finished. */
void tier_submit(struct tiering *tiering, struct tier_unit *unit);
struct tier_unit *tier_take_finished(struct tiering *tiering);

/* Ends the thread, and frees all units. */
void tier_stop(struct tiering *tiering);

/* ---- publish.c ---- */

/* What the compiler has just made. */
fw_status tier_publish(struct tiering *tiering, struct tier_unit *unit, const char *name,
                       fw_error *error);

/* ---- units.c ---- */

/* Compiles and publishes. A failure is a warning. */
void tier_make_code(struct tiering *tiering, struct tier_unit *unit);

void tier_print_statistics(const struct tiering *tiering);

/* ---- crossing.c ---- */

/* Gives the engine its stubs, its exits and its claim of faults; and takes those back. */
fw_status tier_open_crossings(struct tiering *tiering, fw_error *error);
void tier_close_crossings(struct tiering *tiering);

/* The engine whose call is the innermost on this thread, or NULL. */
extern SIGNAL_SAFE_TLS fw_wasm *tier_running;

#endif
