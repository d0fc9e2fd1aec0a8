/* The true call stack of a thread that is single-stepped, kept without any unwind table or decoder,
 * and its comparison with a walk. Signal-safe, except shadow_report. */
#ifndef SHADOW_H
#define SHADOW_H

#include <framewright/unwind.h>

enum { SHADOW_DEPTH = 256 };

struct shadow_frame {
    fw_registers registers; /* as the callee has to leave them */
    uint64_t slot;          /* the frame is gone once control leaves with sp above this */
};

struct shadow {
    struct shadow_frame frames[SHADOW_DEPTH]; /* the outermost first */
    int depth;
    fw_registers last; /* at the instruction before */
};

/* Follows one instruction. `top` is the word that the new sp points at. */
void shadow_advance(struct shadow *shadow, const fw_registers *now, uint64_t top);

/* Follows the kernel's entry into a signal handler. */
void shadow_enter_handler(struct shadow *shadow, const fw_registers *now, uint64_t top);

/* Takes the cursor's callers as true. They must never return. */
void shadow_adopt(struct shadow *shadow, fw_cursor cursor);

/* Checks the pc, sp and callee-saved registers of every frame, and that the walk is whole. */
void shadow_compare(const struct shadow *shadow, fw_cursor cursor);

/* `kind` is a literal. */
void shadow_complain(uint64_t pc, const char *kind);

/* Prints the number of comparisons, each complaint, and the process's mappings. */
void shadow_report(int process);

#endif
