/* What both tiers share: an engine, its modules, and the state of each function. */
#ifndef WASM_RUNTIME_ENGINE_H
#define WASM_RUNTIME_ENGINE_H

#include <framewright/deopt.h>
#include <framewright/symbols.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/list.h"
#include "wasm/module/module.h"

/* The interpreter adds to one with a plain load and store, while the compiler may be reading. */
typedef _Atomic uint32_t wasm_counter;

/* A function of a module, for all its instances. */
struct wasm_routine {
    const void *entry;            /* its compiled code, or NULL */
    int32_t fuel;                 /* the calls and iterations until `heat` is called */
    struct interp_code *code;     /* NULL until it is interpreted */
    struct interp_code *plain;    /* NULL until an exit resumes in it */
    wasm_counter *_Atomic counts; /* NULL until it is interpreted; see instructions.h */
    struct tier_history *history; /* NULL until it is hot */
};

struct fw_wasm_module {
    struct wasm_module decoded;
    fw_wasm *engine;
    struct wasm_routine *routines; /* by function index */
    uint32_t *signatures;          /* the engine's number for each type */

    pthread_mutex_t source_lock; /* guards the rest */
    fw_symbols *symbols;
    bool has_sought_symbols;
    struct interner source_strings;
};

/* The way from the interpreter to compiled code. */
struct wasm_tiers {
    /* A function's fuel has run out: at its start if `loop` is 0, or else at that position. It may
     * set the routine's entry. Returns code that goes on from the loop, or NULL. */
    const void *(*heat)(const fw_wasm_function *function, uint32_t loop);
    /* Both put the results in `values`. The second gives an exit to resume instead, or NULL. */
    void (*call)(const fw_wasm_function *function, uint64_t *values);
    fw_exit *(*enter_loop)(const fw_wasm_function *function, const void *code, uint64_t *values);
};

/* What compiled code calls. All are NULL in an engine that only interprets. */
struct wasm_stubs {
    const void *leave; /* the entry of a function that is not compiled */
    const void *cross; /* calls a function of another instance */
    const void *trap;
    const void *exit;
};

/* A compiled frame stays on the stack while the interpreter finishes its work. It then goes by this
 * name, or else each of its functions would be seen twice. */
#define WASM_EXITED_NAME "[deoptimized]"

enum { WASM_TRAP_DEPTH = 256 };

struct wasm_trap_record {
    fw_wasm_trap trap;
    fw_error error;
    const void *addresses[WASM_TRAP_DEPTH];
    int address_count;
    VECTOR(fw_wasm_frame) frames;
};

struct fw_wasm {
    fw_wasm_options options;
    fw_jit *jit;
    struct wasm_tiers tiers;
    struct wasm_stubs stubs;
    struct tiering *tiering;
    int32_t first_fuel;
    uint32_t deopt_every;            /* or 0 */
    bool *has_tried_to_change_files; /* NULL, unless wasi_forbid_changes has been called */

    VECTOR(fw_wasm_module *) modules;
    struct list instances;
    struct interner signatures;
    struct interner offer_names;
    VECTOR(struct wasm_external) offers;
    struct arena arena;

    /* Of the calls that are running. */
    struct interp_frame *_Atomic innermost;
    struct interp_stack *stack;
    struct wasm_catcher *catcher;
    uintptr_t stack_limit;
    uint64_t overflow[WASM_MAX_ARITY]; /* arguments and results that have no register */
    struct wasm_trap_record last;
};

PRINTF_LIKE(2, 3) void wasm_warn(const fw_wasm *engine, const char *format, ...);

/* The engine keeps it. */
fw_status wasm_add_module(fw_wasm *engine, const char *name, struct bytes bytes,
                          fw_wasm_module **module, fw_error *error);

/* Frees all that this folder has put in the engine, but not its instances. */
void wasm_engine_deinit(fw_wasm *engine);

#endif
