/* Load an object file that a compiler has left in memory, and publish its functions.
 *
 * Nothing here is signal-safe. Any threads may create and destroy different objects at once.
 * docs/loader.md says what an object may hold. */
#ifndef FRAMEWRIGHT_LOADER_H
#define FRAMEWRIGHT_LOADER_H

#include <framewright/jit.h>

typedef struct fw_object fw_object;

typedef enum fw_object_flags {
    FW_OBJECT_NO_CONSTRUCTORS = 1 << 0, /* run none of its code, and no destructors either */
} fw_object_flags;

typedef struct fw_object_options {
    size_t size;      /* sizeof(fw_object_options) */
    const char *name; /* for messages */
    /* Gives the address of a symbol, or NULL. It is asked about those that the object lacks, and
     * about its weak and common ones, so that objects can share them. Names come without Mach-O's
     * underscore. It may create other objects. NULL stands for dlsym with RTLD_DEFAULT. */
    void *(*resolve)(void *context, const char *symbol);
    void *context;
    unsigned flags; /* a set of fw_object_flags */
    /* For a compiler that writes no unwind tables: adds to `frame` the steps of a function that has
     * none, or returns false to leave it so. The code is linked, and has not run. May be NULL. */
    bool (*describe)(void *context, const char *name, const void *code, size_t size,
                     fw_frame *frame);
} fw_object_options;

/* Loads and links a relocatable ELF or Mach-O file, publishes it, and runs its constructors, which
 * must not throw. The bytes are not kept. `options` may be NULL. An error's offset is in the file,
 * and after one nothing is left mapped or published. */
FW_API fw_status fw_object_create(fw_jit *jit, const void *bytes, size_t size,
                                  const fw_object_options *options, fw_object **object,
                                  fw_error *error);

/* Publishes an ELF file that another linker has put in this process. Its section headers must have
 * the addresses at which the sections lie, as in what LLVM hands to debuggers. .eh_frame is read
 * from there; the rest comes from the file. Of the options, `resolve` and `flags` do not count. */
FW_API fw_status fw_object_create_linked(fw_jit *jit, const void *bytes, size_t size,
                                         const fw_object_options *options, fw_object **object,
                                         fw_error *error);

/* The address of a symbol that the object defines and that is not local, or NULL. Thread-safe. */
FW_API void *fw_object_symbol(const fw_object *object, const char *name);

/* Runs the destructors of a loaded object and what it gave to atexit, retires it as fw_jit_retire
 * does, and releases its memory. Objects that use its symbols must go first. */
FW_API void fw_object_destroy(fw_object *object);

#endif
