/* The records of a jitdump file, version 1, as `perf inject --jit` reads them. */
#ifndef JIT_JITDUMP_H
#define JIT_JITDUMP_H

#include "jit/batch.h"

/* Beside an FDE and its CIE: their lengths, a terminator, an .eh_frame_hdr, and alignment. */
enum { JITDUMP_TABLES_OVERHEAD = 8 + 4 + 20 + 8 };

/* perf takes a function's unwind data to lie after its code, where no other function may be. */
static inline size_t jitdump_gap_after(size_t code_size)
{
    return 384 + code_size / 2;
}

void jitdump_write_header(struct writer *out);

/* The function is in the index. */
void jitdump_write_function(const fw_jit *jit, const struct generated_function *function,
                            struct writer *out);

#endif
