/* WebAssembly rounds to nearest, keeps subnormals, and has no floating-point traps. The host's
 * thread may be in any other mode, so each way between the two sides switches MXCSR. The engine has
 * no x87 instructions, and leaves that unit's state alone. */
#ifndef WASM_RUNTIME_FLOAT_MODE_H
#define WASM_RUNTIME_FLOAT_MODE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

struct float_mode {
    bool is_guests;
    uint32_t hosts_mxcsr; /* while the mode is the guest's */
};

extern SIGNAL_SAFE_TLS struct float_mode float_mode;

enum { MXCSR_EXCEPTION_FLAGS = 0x3f, MXCSR_DEFAULT_CONTROL = 0x1f80 };

static inline uint32_t mxcsr_read(void)
{
    uint32_t value;
    __asm__ volatile("stmxcsr %0" : "=m"(value) : : "memory");
    return value;
}

static inline void mxcsr_write(uint32_t value)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(value) : "memory");
}

/* Returns whether the thread was in the guest's mode. Writing MXCSR is slow, and seldom needed. */
static inline bool float_mode_switch(bool to_guests)
{
    bool was_guests = float_mode.is_guests;
    if (was_guests == to_guests)
        return was_guests;
    uint32_t present = mxcsr_read();
    if (to_guests)
        float_mode.hosts_mxcsr = present;
    uint32_t wanted = to_guests ? MXCSR_DEFAULT_CONTROL | (present & MXCSR_EXCEPTION_FLAGS)
                                : float_mode.hosts_mxcsr;
    if (wanted != present)
        mxcsr_write(wanted);
    float_mode.is_guests = to_guests;
    return was_guests;
}

static inline void float_mode_restore(const bool *was_guests)
{
    float_mode_switch(*was_guests);
}

/* Each sets the mode until the end of the block, even if an exception leaves that. */
#define FLOAT_MODE_IN_BLOCK(to_guests)                                                             \
    __attribute__((cleanup(float_mode_restore), unused)) bool float_mode_before =                  \
        float_mode_switch(to_guests)
#define IN_GUESTS_FLOAT_MODE() FLOAT_MODE_IN_BLOCK(true)
#define IN_HOSTS_FLOAT_MODE() FLOAT_MODE_IN_BLOCK(false)

#endif
