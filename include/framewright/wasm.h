/* A WebAssembly engine for x86-64 whose frames every tool can see.
 *
 * In libframewright-wasm. Nothing here is signal-safe. One thread at a time uses an engine and all
 * that belongs to it; different engines are independent. docs/wasm.md is the guide, and has the
 * limits. */
#ifndef FRAMEWRIGHT_WASM_H
#define FRAMEWRIGHT_WASM_H

#include <framewright/replay.h>

typedef struct fw_wasm fw_wasm;
typedef struct fw_wasm_module fw_wasm_module;
typedef struct fw_wasm_instance fw_wasm_instance;
typedef struct fw_wasm_function fw_wasm_function;

/* A signature is text: the parameters, a colon, and the results, such as "iI:F". The letters are
 * i for i32, I for i64, f for f32, F for f64, r for funcref and e for externref. */
typedef union fw_wasm_value {
    uint64_t bits;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
    fw_wasm_function *funcref; /* NULL, or one of this engine */
    void *externref;
} fw_wasm_value;

/* ---- Engines ---- */

typedef enum fw_wasm_tier {
    FW_WASM_TIER_AUTO = 0, /* interpret, and compile hot functions on a background thread */
    FW_WASM_TIER_INTERP,
    FW_WASM_TIER_JIT, /* compile each function before its first call */
} fw_wasm_tier;

typedef enum fw_wasm_flags {
    /* Compiled code leaves its bounds checks to guard pages, which is faster. For that the host
     * promises that a thread does not block SIGSEGV while it runs a guest, and that any handler
     * which it installs for that signal after fw_wasm_create calls the one before it. */
    FW_WASM_GUARD_PAGES = 1 << 0,
} fw_wasm_flags;

typedef struct fw_wasm_options {
    size_t size; /* sizeof(fw_wasm_options) */
    fw_wasm_tier tier;
    const char *jit; /* as `framewright run --jit`, or NULL. Traces go to stderr. */
    /* Told of what costs speed or source lines without failing, such as a compilation that was
     * given up, and of the dump that this leaves in the current folder. It may run on the
     * background thread, and calls nothing in this header. If it is NULL, only `dump-dir` leads to
     * dumps. */
    void (*warn)(void *context, const char *message);
    void *context;
    /* The path of the framewright program, to repeat a failed compilation with tracing; or NULL. */
    const char *replay_program;
    /* For fw_steps_bisect, or NULL. With it, no thread compiles in the background. */
    fw_steps *steps;
    unsigned flags; /* a set of fw_wasm_flags */
} fw_wasm_options;

/* `options` may be NULL. Unless the engine only interprets, it claims faults (see crash.h). */
FW_API fw_status fw_wasm_create(const fw_wasm_options *options, fw_wasm **engine, fw_error *error);

/* With its modules and instances. None of its calls may be running. */
FW_API void fw_wasm_destroy(fw_wasm *engine);

/* Decodes and validates a copy of a binary module. `name` is for messages and stacks. The module
 * lasts as long as the engine, and its instances share its compiled code. */
FW_API fw_status fw_wasm_load(fw_wasm *engine, const char *name, const void *bytes, size_t size,
                              fw_wasm_module **module, fw_error *error);

/* ---- Instances ---- */

/* It finds its arguments in `values`, and puts its results there. `caller` is the instance that
 * imports it. To trap, it fills `error` and fails. It may call the engine, and may throw. It
 * runs in the host's floating-point mode, and a change of that lasts after the guest returns. */
typedef fw_status fw_wasm_host(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                               fw_error *error);

/* Each offers imports to later instances. A later offer of a name replaces an earlier one. */
FW_API fw_status fw_wasm_define(fw_wasm *engine, const char *module, const char *name,
                                const char *signature, fw_wasm_host *host, void *context,
                                fw_error *error);
FW_API fw_status fw_wasm_register(fw_wasm_instance *instance, const char *module, fw_error *error);

/* Each list is NULL, or ends with NULL. All is copied. */
typedef struct fw_wasi_options {
    size_t size;                    /* sizeof(fw_wasi_options) */
    const char *const *arguments;   /* with the program's name first */
    const char *const *environment; /* "KEY=VALUE" */
    const char *const *folders;     /* "HOST" or "HOST::GUEST": all the files that it can reach */
} fw_wasi_options;

/* Links the module, fills its tables and memory, and runs its start function; those may trap. With
 * `wasi` it can import WASI preview 1, and has the process's standard streams. */
FW_API fw_status fw_wasm_instantiate(fw_wasm_module *module, const fw_wasi_options *wasi,
                                     fw_wasm_instance **instance, fw_error *error);

/* None of its calls may be running, and no other instance may hold a funcref that the host took
 * from it. One that is registered, or imports from another, lasts until the engine ends. */
FW_API void fw_wasm_instance_destroy(fw_wasm_instance *instance);

typedef enum fw_wasm_kind {
    FW_WASM_FUNCTION = 0,
    FW_WASM_TABLE,
    FW_WASM_MEMORY,
    FW_WASM_GLOBAL,
} fw_wasm_kind;

/* Later versions may add fields at the end. */
typedef struct fw_wasm_export {
    const char *name; /* terminated, but it may hold zeroes too */
    size_t name_size;
    fw_wasm_kind kind;
    const char *type; /* a function's signature, or the letter of a global or a table's elements */
    fw_wasm_function *function;
    fw_wasm_value *global;
    bool is_mutable; /* so the host may write the global, with zeroes above a 32-bit value */
} fw_wasm_export;

/* Each is NULL if there is no such export. The result lasts as long as the instance. */
FW_API const fw_wasm_export *fw_wasm_find(const fw_wasm_instance *instance, const char *name);
FW_API const fw_wasm_export *fw_wasm_export_at(const fw_wasm_instance *instance, size_t index);

/* The bytes of its memory, or NULL if it has none. They never move, but a call may add more. */
FW_API uint8_t *fw_wasm_memory(const fw_wasm_instance *instance, size_t *size);

/* ---- Calls and traps ---- */

/* `values` has the arguments, and room for the results that replace them. `signature` must be the
 * function's. After FW_ERROR_TRAP the instance can be called again. It runs on the thread's own
 * stack, which has at least 384 KB, and traps when about 256 KB are left. While a call is running,
 * only its thread can make others. The thread's floating-point mode does not affect the guest, and
 * the guest changes neither that nor the exception flags. */
FW_API fw_status fw_wasm_call(fw_wasm_function *function, const char *signature,
                              fw_wasm_value *values, fw_error *error);

typedef enum fw_wasm_cause {
    FW_WASM_TRAP_UNREACHABLE = 0,
    FW_WASM_TRAP_MEMORY_BOUNDS,
    FW_WASM_TRAP_TABLE_BOUNDS,
    FW_WASM_TRAP_UNDEFINED_ELEMENT,
    FW_WASM_TRAP_NULL_ELEMENT,
    FW_WASM_TRAP_SIGNATURE_MISMATCH,
    FW_WASM_TRAP_DIVIDE_BY_ZERO,
    FW_WASM_TRAP_OVERFLOW,
    FW_WASM_TRAP_INVALID_CONVERSION,
    FW_WASM_TRAP_STACK_EXHAUSTED,
    FW_WASM_TRAP_OUT_OF_MEMORY, /* the engine's own */
    FW_WASM_TRAP_HOST_FAILED,
    FW_WASM_TRAP_EXITED, /* WASI's proc_exit; it has no frames */
} fw_wasm_cause;

/* Later versions may add fields at the end. */
typedef struct fw_wasm_frame {
    const struct fw_wasm_frame *caller;
    const char *function; /* NULL for a frame of the host, which has only its address */
    /* From the module's DWARF. Without that: the module's name, and a byte offset as the line. */
    const char *file;
    uint32_t line, column;
    bool is_interpreted;
    bool is_inlined; /* into the caller, by the module's compiler or by the engine */
    const void *address;
} fw_wasm_frame;

/* Later versions may add fields at the end. */
typedef struct fw_wasm_trap {
    fw_wasm_cause cause;
    uint32_t exit_code;
    const char *message;
    const fw_wasm_frame *innermost;
    bool is_cut; /* the stack has more frames than these */
} fw_wasm_trap;

/* What the last FW_ERROR_TRAP was. It lasts until the next. */
FW_API const fw_wasm_trap *fw_wasm_last_trap(const fw_wasm *engine);

#endif
