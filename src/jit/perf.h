/* The process's two files for perf. They only grow: perf has no word for retiring. All of it needs
 * the lock. */
#ifndef JIT_PERF_H
#define JIT_PERF_H

#include "jit/batch.h"

/* A NULL batch stands for all that are published. Of the fw_jit_tools, those for perf count. */
fw_status perf_add(fw_jit *jit, fw_code *batch, unsigned tools, fw_error *error);

/* Makes the next addition begin new files. */
void perf_close(void);

#endif
