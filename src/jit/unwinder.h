/* One of the process's unwinders, as __register_frame reaches it. */
#ifndef JIT_UNWINDER_H
#define JIT_UNWINDER_H

#include <stdbool.h>
#include <stdint.h>

struct frame_bases {
    void *text, *data, *function;
};

struct unwinder {
    void (*add)(const void *frames);
    void (*remove)(const void *frames);
    const void *(*find)(uintptr_t pc, struct frame_bases *bases);
    bool takes_sections; /* as libgcc does; LLVM's takes one FDE */
};

#endif
