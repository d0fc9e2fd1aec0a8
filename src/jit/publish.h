/* Hands a batch to each consumer, and takes it back. */
#ifndef JIT_PUBLISH_H
#define JIT_PUBLISH_H

#include "jit/batch.h"

/* fw_jit_publish, for a loader. */
fw_status jit_publish(fw_jit *jit, const fw_function *functions, size_t count,
                      const struct batch_extras *extras, fw_code **code, fw_error *error);

/* With the lock. */
void jit_retire_all(fw_jit *jit);

#endif
