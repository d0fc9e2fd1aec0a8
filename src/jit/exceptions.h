/* Shows tables to the unwinders behind C++ exceptions and pthread_exit: through the search table,
 * or else through __register_frame. All of it needs the lock. */
#ifndef JIT_EXCEPTIONS_H
#define JIT_EXCEPTIONS_H

#include "jit/batch.h"

/* False if the batch needs __register_frame, and that has not been looked for. */
bool exceptions_can_add(const fw_jit *jit, fw_code *batch);

/* Lets go of the lock meanwhile. */
void exceptions_find_unwinders(void);

fw_status exceptions_add(const fw_jit *jit, fw_code *batch, fw_error *error);
void exceptions_remove(const fw_jit *jit, fw_code *batch);

#endif
