/* Stack walks: of this thread, from any instruction, and of any other target.
 *
 * A walk of this process is signal-safe, even the first, and needs no set-up. It takes no lock,
 * calls no allocator, preserves errno and needs under 4 KB of stack, or 8 KB on ARM. Corrupt
 * stacks, registers or tables end it early; they do not make it fault or loop. The manual's page on
 * unwinding lists the system calls that this takes, and the coincidences that can still defeat it.
 */
#ifndef FRAMEWRIGHT_UNWIND_H
#define FRAMEWRIGHT_UNWIND_H

#include <framewright/status.h>

/* Stores up to `max` return addresses, the caller's first, and returns their number. Where tables
 * exist the result is that of backtrace(3). Past code without a table, the walk goes on only
 * through return addresses that follow a call in a loaded module. Signal-safe. */
FW_API int fw_backtrace(void **pcs, int max);

/* The same from a ucontext_t, such as a signal handler's third argument. pcs[0] is the interrupted
 * pc. Signal-safe. */
FW_API int fw_backtrace_context(const void *ucontext, void **pcs, int max);

/* Lets walks use the .debug_frame of the modules loaded now, which lies in their files and not in
 * memory. Call it again after dlopen. If a module's section is unusable, the others are still
 * loaded and the first failure is returned. Thread-safe, not signal-safe. */
FW_API fw_status fw_unwind_load_debug_frames(fw_error *error);

/* ---- Cursors: one frame at a time, with its registers ---- */

typedef enum fw_arch {
    FW_ARCH_NATIVE = 0, /* that of this process */
    FW_ARCH_X86_64,
    FW_ARCH_AARCH64,
    FW_ARCH_ARM, /* 32-bit, in ARM or Thumb state */
} fw_arch;

/* Registers go by their DWARF numbers, on every architecture. */
typedef enum fw_x86_64_register {
    FW_X86_64_RAX,
    FW_X86_64_RDX,
    FW_X86_64_RCX,
    FW_X86_64_RBX,
    FW_X86_64_RSI,
    FW_X86_64_RDI,
    FW_X86_64_RBP,
    FW_X86_64_RSP,
    FW_X86_64_R8,
    FW_X86_64_R9,
    FW_X86_64_R10,
    FW_X86_64_R11,
    FW_X86_64_R12,
    FW_X86_64_R13,
    FW_X86_64_R14,
    FW_X86_64_R15,
    FW_X86_64_XMM0 = 17, /* to xmm15, which only frame states know */
} fw_x86_64_register;

/* xN is N. */
typedef enum fw_aarch64_register {
    FW_AARCH64_FP = 29,
    FW_AARCH64_LR,
    FW_AARCH64_SP,
    FW_AARCH64_V0 = 64, /* to v31, which only frame states know */
    FW_AARCH64_D8 = 72, /* to d15, which only the frame builder knows */
} fw_aarch64_register;

/* rN is N. DWARF has no number for the CPSR, which gives a target's state, flags and IT block.
 * Without it, give the pc of Thumb code as an odd address. A walk yields even ones. */
typedef enum fw_arm_register { FW_ARM_SP = 13, FW_ARM_LR, FW_ARM_PC, FW_ARM_CPSR } fw_arm_register;

/* How a frame was found from the one that it called. */
typedef enum fw_found_by {
    FW_FOUND_BY_CONTEXT = 0,   /* the first frame: its registers were given */
    FW_FOUND_BY_TABLE,         /* an unwind table */
    FW_FOUND_BY_SIGNAL_FRAME,  /* the context that the kernel saved for a signal */
    FW_FOUND_BY_CODE,          /* no usable table: the callee's instructions were read */
    FW_FOUND_BY_FRAME_POINTER, /* no table: a frame record; a callee without one hides a frame */
} fw_found_by;

/* Why a walk ended. Only FW_END_OUTERMOST means that the stack is whole. */
typedef enum fw_walk_end {
    FW_END_NONE = 0,         /* it has not ended */
    FW_END_OUTERMOST,        /* the entry of a process, thread or makecontext context */
    FW_END_NO_TABLE,         /* no table covers the pc, and nothing else gave a credible caller */
    FW_END_BAD_TABLE,        /* the table is corrupt */
    FW_END_UNREADABLE,       /* the caller's address lies in memory that cannot be read */
    FW_END_BAD_RETURN,       /* the return address is null, or is no place that a call returns to */
    FW_END_NO_PROGRESS,      /* the caller's frame does not lie beyond its callee's */
    FW_END_UNKNOWN_REGISTER, /* the table needs a register whose value is lost or was not given */
    FW_END_BUFFER_FULL,      /* there are more frames than room for them; never for a cursor */
} fw_walk_end;

/* A few words for a person. The text is static. Signal-safe. */
FW_API const char *fw_walk_end_text(fw_walk_end end);

typedef enum fw_walk_flags {
    /* Follow frame pointers between frames of code outside every module: another JIT's, say. */
    FW_WALK_FOREIGN_CODE = 1 << 0,
} fw_walk_flags;

/* The state of a walk. It owns nothing and may be copied. One thread uses it at a time, and the
 * frames that it has yet to leave must stay as they are. */
typedef struct fw_cursor {
    uint64_t opaque[128];
} fw_cursor;

/* Start at the caller's frame, or at the frame that a ucontext_t describes. `flags` is a set of
 * fw_walk_flags. Signal-safe, as are all fw_cursor_ functions on this process. */
FW_API void fw_cursor_init(fw_cursor *cursor, unsigned flags);
FW_API void fw_cursor_init_context(fw_cursor *cursor, const void *ucontext, unsigned flags);

/* Moves to the caller. At the end it returns false and stays on the last frame. */
FW_API bool fw_cursor_step(fw_cursor *cursor);
FW_API fw_walk_end fw_cursor_end(const fw_cursor *cursor);

FW_API uint64_t fw_cursor_pc(const fw_cursor *cursor);
FW_API uint64_t fw_cursor_sp(const fw_cursor *cursor);
FW_API fw_found_by fw_cursor_found_by(const fw_cursor *cursor);

/* An address inside the instruction that the frame is at, which is what a symbolizer wants: the pc
 * of an interrupted frame, and pc - 1 where the pc follows a call. */
FW_API uint64_t fw_cursor_lookup_address(const fw_cursor *cursor);

/* False if the register's value in this frame is unknown, as that of a scratch register is. */
FW_API bool fw_cursor_register(const fw_cursor *cursor, unsigned number, uint64_t *value);

/* The addresses [start, end) that the frame's unwind entry covers. False if it has none. One of
 * .ARM.exidx may cover several functions. */
FW_API bool fw_cursor_function(const fw_cursor *cursor, uint64_t *start, uint64_t *end);

/* ---- Other targets: a stopped process, a core file, an emulator, a copied stack ---- */

typedef struct fw_target fw_target;

typedef struct fw_target_options {
    size_t size; /* sizeof(fw_target_options) */
    fw_arch arch;
    /* Copies all `size` bytes from the target, or returns false. Required. */
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
    /* On AArch64, how many bits an address has; those above may hold a signature. 0 means 48. */
    unsigned address_bits;
} fw_target_options;

#define FW_REGISTER_COUNT 32

typedef struct fw_registers {
    uint64_t pc;    /* of the next instruction to run, as in an interrupted frame */
    uint64_t known; /* bit N is set if value[N] is given; that of the stack pointer must be */
    uint64_t value[FW_REGISTER_COUNT];
} fw_registers;

FW_API fw_status fw_target_create(const fw_target_options *options, fw_target **target,
                                  fw_error *error);
FW_API void fw_target_destroy(fw_target *target);

/* Adds the executable or library whose ELF header lies at `address` in the target. Tables and code
 * come from the file at `path`, or, if that is NULL (for the vDSO, say), through the reader.
 * Modules that it overlaps are removed. If it has a copy of this library, walks also cross the code
 * that the target has published. No cursor on the target may be in use. */
FW_API fw_status fw_target_add_module(fw_target *target, const char *path, uint64_t address,
                                      fw_error *error);

/* Starts a walk of `target`, which must outlive it. Walks of one target may run on several threads
 * at once if its reader allows that. */
FW_API void fw_cursor_init_target(fw_cursor *cursor, const fw_target *target,
                                  const fw_registers *registers, unsigned flags);

#endif
