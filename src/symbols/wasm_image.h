/* A WebAssembly module has its DWARF in custom sections. libdw reads it from an ELF image. */
#ifndef SYMBOLS_WASM_IMAGE_H
#define SYMBOLS_WASM_IMAGE_H

#include "base/writer.h"

/* A module is not trusted, so no file that it names is opened. */
enum { WASM_IMAGE_MACHINE = 0 };

bool is_wasm_module(struct bytes bytes);

/* An image with the module's debug sections, as far as the module can be read. Addresses count
 * from the contents of the code section. */
struct writer wasm_image_of(struct bytes module);

#endif
