/* Describe generated code once. Exceptions, gdb, perf, walks and profiles then see its frames.
 *
 * A function that takes an fw_jit is thread-safe and not signal-safe. Other threads may walk, throw
 * and sample meanwhile. docs/jit.md is the guide, and has the limits. */
#ifndef FRAMEWRIGHT_JIT_H
#define FRAMEWRIGHT_JIT_H

#include <framewright/unwind.h>

/* A range of addresses for code, and the functions that are published in it or elsewhere. */
typedef struct fw_jit fw_jit;

/* The variable FRAMEWRIGHT_JIT adds to these: a list of gdb, perf-map, jitdump, and perf for the
 * last two. */
typedef enum fw_jit_tools {
    FW_JIT_GDB = 1 << 0,
    FW_JIT_PERF_MAP = 1 << 1, /* /tmp/perf-PID.map */
    FW_JIT_JITDUMP = 1 << 2,  /* for `perf inject --jit`, in a new folder in $JITDUMPDIR or /tmp */
} fw_jit_tools;

typedef struct fw_jit_options {
    size_t size;     /* sizeof(fw_jit_options) */
    size_t capacity; /* of the range: a power of two up to 1 GB, or it is rounded; 0 is 256 MB */
    unsigned tools;  /* a set of fw_jit_tools */
} fw_jit_options;

/* `options` may be NULL. A runtime needs one, and a process can have 256. 32-bit ARM is refused. */
FW_API fw_status fw_jit_create(const fw_jit_options *options, fw_jit **jit, fw_error *error);

/* Retires its code, releases its memory and detaches its interpreters. Unload its objects first. */
FW_API void fw_jit_destroy(fw_jit *jit);

/* Switches more tools on. They see what has been published before, too. */
FW_API fw_status fw_jit_enable(fw_jit *jit, unsigned tools, fw_error *error);

/* ---- Memory ---- */

/* Memory that can be read and executed, aligned to 32 bytes. No mapping of it is ever writable, and
 * after a fork each process has its own. */
FW_API fw_status fw_jit_allocate(fw_jit *jit, size_t size, void **address, fw_error *error);

/* Copies bytes into an allocation. Other threads may run the code around them, but not them. */
FW_API fw_status fw_jit_write(fw_jit *jit, void *address, const void *bytes, size_t size,
                              fw_error *error);

/* The same, more slowly, for bytes that other threads may be running: all change at one instant.
 * No thread may be between two of the old instructions unless the new ones have that boundary too.
 * The published frame must hold for the old code and the new. */
FW_API fw_status fw_jit_patch(fw_jit *jit, void *address, const void *bytes, size_t size,
                              fw_error *error);

/* Inaccessible pages, as many as `size` needs, for an allocator of your own, which protects them or
 * maps over them, and never unmaps them. Exceptions pass through code in them as quickly as through
 * an allocation. */
FW_API fw_status fw_jit_reserve(fw_jit *jit, size_t size, void **address, fw_error *error);

/* Gives back an allocation or a reservation. It is refused while it holds published code. */
FW_API fw_status fw_jit_release(fw_jit *jit, void *address, fw_error *error);

/* ---- Frames ----
 *
 * Say what each instruction does to the frame, in the order of the code. `at` is the offset in the
 * function of the instruction's END, where its effect begins. Registers go by the numbers in
 * unwind.h. The first mistake is remembered, and fw_jit_publish reports it. One thread changes a
 * frame at a time. A frame with no steps is that of a function which leaves the stack alone. */
typedef struct fw_frame fw_frame;

FW_API fw_status fw_frame_create(fw_frame **frame, fw_error *error);
FW_API void fw_frame_destroy(fw_frame *frame);

/* Makes it ready for another function. */
FW_API void fw_frame_reset(fw_frame *frame);

/* Any register: only the first push of one that calls preserve, or of x30, counts as saving it. On
 * AArch64 these move sp by 16 bytes, and the second register of a pair is a save at sp + 8. */
FW_API void fw_frame_push(fw_frame *frame, size_t at, unsigned reg);
FW_API void fw_frame_pop(fw_frame *frame, size_t at, unsigned reg);

/* sp -= bytes, which may be negative. A register whose slot that frees counts as restored. */
FW_API void fw_frame_grow(fw_frame *frame, size_t at, ptrdiff_t bytes);

/* [base + offset] = reg, where `base` is sp or the frame pointer; and the load that undoes it. */
FW_API void fw_frame_save(fw_frame *frame, size_t at, unsigned reg, unsigned base,
                          ptrdiff_t offset);
FW_API void fw_frame_restore(fw_frame *frame, size_t at, unsigned reg);

/* On AArch64: paciasp has signed the return address, or autiasp or retaa has checked it. */
FW_API void fw_frame_sign(fw_frame *frame, size_t at);

/* reg = sp + offset. The register is the frame pointer until it is popped or restored. */
FW_API void fw_frame_set_pointer(fw_frame *frame, size_t at, unsigned reg, ptrdiff_t offset);

/* With a frame pointer: sp has moved by an unknown amount, as for alignment or alloca. */
FW_API void fw_frame_grow_dynamically(fw_frame *frame, size_t at);

/* sp = frame pointer + offset. `leave` is this with 0 and a pop, both at the same place. */
FW_API void fw_frame_set_sp(fw_frame *frame, size_t at, ptrdiff_t offset);

/* Go around the steps of an epilogue that more code follows. `at` is the end of its return or tail
 * call, where the frame must be gone. From there on the frame is as it was before the epilogue. */
FW_API void fw_frame_begin_epilogue(fw_frame *frame);
FW_API void fw_frame_end_epilogue(fw_frame *frame, size_t at);

/* The code at `at` is entered by a jump from the instruction that starts at `from` in `source`, and
 * so has the frame that holds there. `source` is this frame for a slow path or a landing pad, and
 * the entrant's for a trace or a stencil, which has no prologue. It is not kept. */
FW_API void fw_frame_enter(fw_frame *frame, size_t at, const fw_frame *source, size_t from);

/* The routine that decides what exceptions do here, such as __gxx_personality_v0. `data` is its
 * language-specific data, which is not copied, or NULL if the landing pads below describe that. */
FW_API void fw_frame_set_personality(fw_frame *frame, void (*routine)(void), const void *data);

/* An exception from a call in [start, end) lands at `pad`: any exception for a cleanup, which ends
 * with _Unwind_Resume; for a catch, one of the std::type_info `type`, or any if that is NULL.
 * Ranges are apart, or equal and with one pad; then their clauses are tried in order. The pad gets
 * the exception and a selector (rax and rdx, or x0 and x1): what fw_frame_catch returned, or 0. */
FW_API void fw_frame_cleanup(fw_frame *frame, size_t start, size_t end, size_t pad);
FW_API int fw_frame_catch(fw_frame *frame, size_t start, size_t end, size_t pad, const void *type);

/* ---- Publishing ---- */

/* A call that was inlined. Sites are numbered from 1, and site 0 is the function itself. */
typedef struct fw_inline_site {
    const char *name; /* of the callee, as are `file` and `line` */
    const char *file; /* NULL for that of the parent */
    uint32_t line;
    uint32_t parent; /* the site that has the call; its number is lower */
    uint32_t call_line;
    uint32_t call_column;
    const char *call_file; /* NULL for that of the parent */
} fw_inline_site;

/* The source of the code from `offset` to the next position. A line or column of 0 is unknown. */
typedef struct fw_position {
    uint32_t offset; /* ascending; of two equal ones the later counts */
    uint32_t line;
    uint32_t column;
    uint32_t site;
    const char *file; /* NULL for that of the site */
} fw_position;

typedef enum fw_function_flags {
    FW_FUNCTION_INTERPRETED = 1 << 0, /* `code` is bytecode; see fw_jit_attach */
} fw_function_flags;

/* All after `code_size` is optional. */
typedef struct fw_function {
    size_t size; /* sizeof(fw_function) */
    const char *name;
    const void *code; /* anywhere in the process */
    size_t code_size; /* a function of size 0 is accepted, and is never found */
    const fw_frame *frame;
    const char *file;
    uint32_t line;
    unsigned flags; /* a set of fw_function_flags */
    const fw_position *positions;
    size_t position_count;
    const fw_inline_site *sites;
    size_t site_count;
    /* In place of `frame`: an .eh_frame section, with or without a terminator, that has an FDE
     * which starts at `code`. The functions of a batch may share one. */
    const void *eh_frame;
    size_t eh_frame_size;
    const void *eh_frame_address; /* what its pc-relative fields assume, if not `eh_frame` */
} fw_function;

typedef struct fw_code fw_code;

/* Publishes all the functions or none. Call it once their code is in place, and before it runs.
 * It brings the instruction cache up to date. All that describes them is copied. They may not
 * overlap each other or published ones, which include the padding up to 16-byte alignment between
 * two of a batch. `code` may be NULL if they are never retired. */
FW_API fw_status fw_jit_publish(fw_jit *jit, const fw_function *functions, size_t count,
                                fw_code **code, fw_error *error);

/* Call it once no thread is in these functions or will return or unwind into them. When it returns,
 * their memory may be released, overwritten or unmapped: no walk, throw or sample still needs it.
 */
FW_API void fw_jit_retire(fw_jit *jit, fw_code *code);

/* The strings last until the function is retired. */
typedef struct fw_jit_frame {
    const char *function;
    const char *file; /* NULL if unknown */
    uint32_t line;
    uint32_t column;
    unsigned flags;       /* the fw_function_flags of the function that was published */
    uint64_t reserved[2]; /* zeroes, for later versions */
} fw_jit_frame;

/* Stores up to `max` frames for an address in any published function, the innermost inlined one
 * first, and returns their number. For a return address, pass the one before it. Signal-safe. */
FW_API int fw_jit_lookup(const void *address, fw_jit_frame *frames, int max);

/* ---- Interpreters ---- */

/* Where an interpreter's frames are. `caller`, `pc` and `stack` are the offsets of three pointers
 * in its own frame struct. Fill a frame, then make it visible by one release store to `*innermost`.
 */
typedef struct fw_interpreter {
    size_t size;           /* sizeof(fw_interpreter) */
    const void *innermost; /* the variable that has the thread's innermost frame, or NULL */
    size_t caller;         /* the next frame, or NULL */
    size_t pc;             /* a byte of the current instruction, in a published function */
    size_t stack; /* __builtin_frame_address(0) of the native function that runs this frame */
} fw_interpreter;

/* From now on the calling thread's samples have the interpreter's frames among the native ones. The
 * variable must last until the thread detaches it or ends. */
FW_API fw_status fw_jit_attach(fw_jit *jit, const fw_interpreter *interpreter, fw_error *error);
FW_API void fw_jit_detach(fw_jit *jit, const void *innermost);

#endif
