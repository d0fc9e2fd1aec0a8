/* Has the kernel copy this process's memory, so that a page which another thread unmaps meanwhile
 * gives an error and no fault. Signal-safe. */
#ifndef BASE_GUARDED_COPY_H
#define BASE_GUARDED_COPY_H

#include "base/memory.h"

enum copy_result { COPY_DONE, COPY_UNREADABLE, COPY_UNAVAILABLE };

/* By rt_sigprocmask alone, which every sandbox allows. It takes two calls for each four bytes, and
 * is unavailable to a thread that blocks all signals. */
enum copy_result copy_by_signal_mask(uint64_t address, void *buffer, size_t size);

/* By process_vm_readv, unless prctl says that a seccomp filter is in force. A filter may kill for
 * that prctl too, so this is only for a caller who knows that none does. */
enum copy_result copy_by_process_read(uint64_t address, void *buffer, size_t size);

#endif
