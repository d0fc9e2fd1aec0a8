/* Fills the slots that unwind/interpreted.h reads. All of it needs the lock. */
#ifndef JIT_INTERPRETERS_H
#define JIT_INTERPRETERS_H

#include "jit/jit.h"

void interpreters_detach_all(const fw_jit *jit);

/* Leaves only those of the calling thread. */
void interpreters_after_fork(const fw_jit *jit);

/* For when no fw_jit is left, and this copy of the core may be unloaded. */
void interpreters_close(void);

#endif
