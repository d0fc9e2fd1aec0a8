/* Changes pages that are private, executable and not writable. All of it needs the lock.
 *
 * A second, writable view would be shared with a forked child, and making a page writable would
 * stop the threads that run in it. So the kernel writes them, as it does for a debugger. */
#ifndef JIT_CODE_WRITER_H
#define JIT_CODE_WRITER_H

#include <framewright/status.h>

#include "base/reader.h"

fw_status code_write(uint8_t *address, struct bytes bytes, fw_error *error);

/* Swaps changed copies in for the pages. */
fw_status code_replace(uint8_t *address, struct bytes bytes, fw_error *error);

/* Has every thread fetch these instructions afresh. It needs no lock. */
void code_synchronize(const void *address, size_t size);

#endif
