/* A library with no contents but its headers, which say that it spans a space and that the space's
 * search table is its .eh_frame_hdr. Every C++ unwinder asks the dynamic linker about libraries, so
 * it then finds generated code as it finds any other, with nothing registered. */
#ifndef JIT_STUB_LIBRARY_H
#define JIT_STUB_LIBRARY_H

#include "jit/space.h"

enum { STUB_LIBRARY_SIZE = 64 << 10 }; /* a multiple of every page size */

struct stub_library {
    uint8_t *start;
    void *handle;
};

/* All zeroes where there is no dlopen, memfd_create or /proc. */
struct stub_library stub_library_load(const struct space_layout *layout);
void stub_library_unload(struct stub_library library);

#endif
