/* Lets speculative code stop and carry on in an interpreter, on x86-64 and AArch64.
 *
 * An exit only reads the native stack. Frames are rebuilt in storage of their own, the interpreter
 * runs as an ordinary callee, and the compiled frame is left as its unwind table says. Nothing here
 * is signal-safe. docs/deopt.md is the guide, and has the limits. */
#ifndef FRAMEWRIGHT_DEOPT_H
#define FRAMEWRIGHT_DEOPT_H

#include <framewright/loader.h>

typedef struct fw_deopt fw_deopt;
typedef struct fw_deopt_thread fw_deopt_thread;
typedef struct fw_unit fw_unit; /* code that is published, and invalidated, together */

/* ---- What an exit hands to the interpreter ---- */

typedef enum fw_type {
    FW_TYPE_I32 = 0,
    FW_TYPE_I64,
    FW_TYPE_F32,
    FW_TYPE_F64,
    FW_TYPE_REFERENCE, /* any 64 bits that the collector is to see */
} fw_type;

typedef struct fw_value {
    union {
        uint64_t bits; /* a narrow value has zeroes above it, and a dead one is 0 */
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
        void *reference;
    };
    uint8_t type; /* an fw_type */
    bool is_dead;
    uint32_t object; /* 1 + the number of the rebuilt object that it refers to, or 0 */
} fw_value;

typedef struct fw_exit_frame {
    uint64_t function;
    uint32_t position;
    uint32_t value_count;
    fw_value *values;
} fw_exit_frame;

/* Later versions may add fields at the end. */
typedef struct fw_exit_object {
    uint64_t shape;
    void *reference;
    uint32_t field_count;
    fw_value *fields;
} fw_exit_object;

/* What the compiled function returns: rax, rdx, xmm0 and xmm1, or x0, x1 and v0 to v3. */
typedef struct fw_result {
    uint64_t integer[2];
    union {
        float f32;
        double f64;
        long double extended;
        uint8_t bytes[16];
    } vector[4];
    bool is_extended; /* on x86-64, vector[0] goes to the x87 stack */
} fw_result;

/* The client may change the values and their types, and lower `frame_count` as frames end. A
 * collector sees the references that are then in them. Later versions may add fields at the end. */
typedef struct fw_exit {
    fw_result result;      /* zeroes at first */
    fw_exit_frame *frames; /* the outermost first */
    size_t frame_count;
    fw_unit *unit; /* it lasts until the callback returns */
    void *unit_context;
    size_t number; /* of the state in its unit */
    unsigned reason;
    uint64_t count;             /* how often this exit has been taken, this time included */
    const void *return_address; /* of the compiled function; NULL for a kernel */
    size_t item;                /* a kernel's work item */
} fw_exit;

typedef enum fw_exit_end {
    FW_EXIT_DONE = 0,
    FW_EXIT_KEEP, /* the frames last until fw_exit_release, for an interpreter that waits below */
} fw_exit_end;

/* On the thread that took it, while that is not parked. */
FW_API void fw_exit_release(fw_exit *exit);

/* ---- The runtime ---- */

#define FW_REASON_COUNT 256
#define FW_REASON_INVALIDATED 0 /* that of a poll's exit */
#define FW_REASON_NO_STATE                                                                         \
    255 /* that of an exit which fails for want of one. The rest are yours. */

/* `context` is that of the thread. All but `release` may throw, collect, and call compiled code. */
typedef struct fw_deopt_options {
    size_t size; /* sizeof(fw_deopt_options) */
    /* Interprets the frames, or keeps them. The compiled function then returns `exit->result`. */
    fw_exit_end (*resume)(void *context, fw_exit *exit);
    /* Stands in for that if the frames cannot be rebuilt. The exit has none, and nothing has been
     * written. `context` is NULL if the thread is not attached. */
    void (*fail)(void *context, fw_exit *exit, fw_status status, const fw_error *error);

    /* For objects that were optimized away. Each is first allocated, in a form that a collector can
     * scan; NULL fails the exit. Fields that refer to such objects are 0 until all exist. */
    void *(*allocate)(void *context, const fw_exit_object *object);
    void (*fill)(void *context, const fw_exit_object *object);

    /* Optional: a unit has been retired, and its memory may be released. It runs on any thread,
     * perhaps during a collection, and calls nothing in this header. */
    void (*release)(void *unit_context);

    const char *const *reason_names; /* optional, for crash reports; it ends with NULL, and lasts */
    size_t storage_limit;            /* of each thread's rebuilt frames; 0 is 16 MB */
} fw_deopt_options;

FW_API fw_status fw_deopt_create(fw_jit *jit, const fw_deopt_options *options, fw_deopt **deopt,
                                 fw_error *error);

/* Releases all its units. Its threads have detached and its areas are destroyed. */
FW_API void fw_deopt_destroy(fw_deopt *deopt);

/* What compiled code calls, with any alignment of the stack. The return address names the state. */
typedef enum fw_stub {
    FW_STUB_EXIT, /* it returns to the compiled function's caller */
    /* For when the poll word is set. It exits if the unit is invalid. Otherwise it returns with the
     * general registers and the low 128 bits of xmm0 to xmm15, or v0 to v31, but not the flags. */
    FW_STUB_POLL,
    FW_STUB_LLVM, /* __llvm_deoptimize */
} fw_stub;

FW_API const void *fw_deopt_stub(fw_stub stub);

/* ---- Frame states ----
 *
 * Begin a state, then its frames and objects, each followed by its values. The first mistake is
 * remembered, and publishing reports it. One thread uses an fw_states at a time. */
typedef struct fw_states fw_states;

FW_API fw_status fw_states_create(fw_states **states, fw_error *error);
FW_API void fw_states_destroy(fw_states *states);
FW_API void fw_states_reset(fw_states *states);

/* `at` is the END of a call, as an offset from the unit's first function: the call of a stub, or
 * one during which a collector may run. States come in ascending order, and are numbered from 0. */
FW_API void fw_states_begin(fw_states *states, size_t at, unsigned reason);

/* The state is that after the call which ends at `call`, with its result in the result registers.
 * A collector uses it during that call. Unless `pad` is 0, one nop follows the call (0f 1f 44 00
 * 00, or d503201f), and invalidation makes that a jump to `pad`, which leads to the state's stub.
 */
FW_API void fw_states_after_call(fw_states *states, size_t call, size_t pad);

/* The function has this many bytes of arguments on the stack, in which slots may lie too. */
FW_API void fw_states_arguments(fw_states *states, size_t size);

/* Frames come outermost first. `function`, `position` and `shape` mean what you like. A state's
 * objects are numbered from 0, and may come before, between or after its frames. */
FW_API void fw_states_frame(fw_states *states, uint64_t function, uint32_t position);
FW_API void fw_states_object(fw_states *states, uint64_t shape);

/* The rest of the values are for the collector alone: references that no frame has, each followed
 * by the pointers that are derived from it, as FW_TYPE_I64. Those move with it. */
FW_API void fw_states_roots(fw_states *states);

/* Any type may be in a general register, and any but a reference in a vector one. A slot is at
 * [base + offset] before the call. A constant has its bits, and no collector updates it. */
FW_API void fw_states_register(fw_states *states, fw_type type, unsigned reg);
FW_API void fw_states_slot(fw_states *states, fw_type type, unsigned base, ptrdiff_t offset);
FW_API void fw_states_constant(fw_states *states, fw_type type, uint64_t bits);
FW_API void fw_states_dead(fw_states *states, fw_type type);
FW_API void fw_states_virtual(fw_states *states, unsigned object); /* a reference to it */

/* ---- Units. These are thread-safe. ---- */

/* fw_jit_publish, with states, which are checked and not kept. The functions need unwind tables. */
FW_API fw_status fw_deopt_publish(fw_deopt *deopt, const fw_function *functions, size_t count,
                                  const fw_states *states, void *context, fw_unit **unit,
                                  fw_error *error);

/* fw_object_create and fw_object_create_linked, with the states of the object's LLVM stack map.
 * The unit owns the object. Its destructors and what it gives to atexit never run, since a unit
 * may be retired on any thread, or during a collection. */
FW_API fw_status fw_deopt_load(fw_deopt *deopt, const void *bytes, size_t size,
                               const fw_object_options *options, void *context, fw_unit **unit,
                               fw_error *error);
FW_API fw_status fw_deopt_load_linked(fw_deopt *deopt, const void *bytes, size_t size,
                                      const fw_object_options *options, void *context,
                                      fw_unit **unit, fw_error *error);
FW_API const fw_object *fw_unit_object(const fw_unit *unit);

/* Makes the unit's activations leave: where a call returns to a reserved nop, and at their next
 * poll. First see to it that no thread enters it after its next safepoint, and set any flag that it
 * tests. It is released once no thread has an activation; until then this may be called again.
 * Do not call fw_jit_patch on the unit's code meanwhile. */
FW_API fw_status fw_unit_invalidate(fw_unit *unit, fw_error *error);

/* Asks the threads that held invalid units to look again, as after an exception has left one.
 * Returns the number of invalid units that are not yet released. */
FW_API size_t fw_deopt_reclaim(fw_deopt *deopt);

/* How often the state with this number, and how often any with this reason, has been exited. */
FW_API uint64_t fw_unit_exit_count(const fw_unit *unit, size_t number);
FW_API uint64_t fw_deopt_exit_count(const fw_deopt *deopt, unsigned reason);

/* ---- Threads. A handle is for its own thread. ---- */

typedef struct fw_deopt_thread_options {
    size_t size; /* sizeof(fw_deopt_thread_options) */
    void *context;
    /* Its lowest bit is set while the thread is to poll. It lasts until the thread has detached. */
    uint32_t *poll;
    /* Optional: no compiled frame lies above this. Without it, the whole stack needs tables. */
    const void *stack_top;
} fw_deopt_thread_options;

/* Before it runs compiled code, and on the stack where it will. From then on it polls or parks, or
 * others wait for it. While it is on another stack, such as a fiber's, collections fail and invalid
 * units are kept. Once compiled code has been seen on another, they do until it detaches. */
FW_API fw_status fw_deopt_attach(fw_deopt *deopt, const fw_deopt_thread_options *options,
                                 fw_deopt_thread **thread, fw_error *error);

/* With no compiled frame on any stack. It releases the kept exits. A thread's end does this too. */
FW_API void fw_deopt_detach(fw_deopt_thread *thread);

/* The poll of the interpreter and of other C. Call it when the poll word is set. */
FW_API void fw_deopt_safepoint(fw_deopt_thread *thread);

/* The first calls a function that may block, and uses no references or compiled code. Nobody waits
 * for the thread meanwhile. The second calls back from there. Exceptions may leave both, and
 * longjmp may not. */
FW_API void fw_deopt_park(fw_deopt_thread *thread, void (*function)(void *), void *context);
FW_API void fw_deopt_unpark(fw_deopt_thread *thread, void (*function)(void *), void *context);

/* It gets the address of each reference once, and may change them. It does not throw. */
typedef void fw_collector(void *context, void **const *references, size_t count);

/* Stops all threads at safepoints, and calls the collector with the references in compiled frames,
 * rebuilt frames and save areas. If it cannot find them all, it fails without calling it. */
FW_API fw_status fw_deopt_collect(fw_deopt_thread *thread, fw_collector *collector, void *context,
                                  fw_error *error);

/* ---- Compute kernels, which use <framewright/kernel.clh> ---- */

typedef struct fw_area fw_area;

/* A value that the kernel has given to fw_item_save. A state's `at` is that of fw_item_exit. */
FW_API void fw_states_word(fw_states *states, fw_type type, unsigned word);

FW_API fw_status fw_deopt_publish_kernel(fw_deopt *deopt, const char *name, const fw_states *states,
                                         void *context, fw_unit **unit, fw_error *error);

/* The bytes of a save area with `records` of `words` each, or 0 if that is past the limits. Each
 * item that is running or has exited takes a record. With fewer there are more launches. */
FW_API size_t fw_area_size(size_t items, size_t records, size_t words);

/* Prepares `memory`, which is aligned to 8, for one run of all the items on this thread. Any
 * thread may destroy it; one that is parked or not attached waits for a collection to end. */
FW_API fw_status fw_area_create(fw_deopt_thread *thread, void *memory, size_t items, size_t records,
                                size_t words, fw_area **area, fw_error *error);
FW_API void fw_area_destroy(fw_area *area);

/* Gives a range to launch `kernel` over, with items that never started. A larger range does no
 * harm. A count of 0 means that all are done. After FW_ERROR_INVALIDATED, give another kernel. */
FW_API fw_status fw_area_next(fw_area *area, fw_unit *kernel, size_t *first, size_t *count,
                              fw_error *error);

/* After each launch, with `memory` up to date: finishes the items that have exited, through
 * `resume`. It is a safepoint. After an error or an exception no item is lost, and it may be called
 * again. */
FW_API fw_status fw_area_finish(fw_area *area, fw_error *error);

/* Asks the running items to exit, as a collection and an invalidation do. Thread-safe. */
FW_API void fw_area_interrupt(fw_area *area);

#endif
