/* What a core file and a process have in common: memory, mappings and modules, as a walk's target.
 */
#ifndef INSPECT_SUBJECT_H
#define INSPECT_SUBJECT_H

#include <limits.h>

#include "capture/snapshot.h"
#include "codemap/target.h"

struct mapping {
    uint64_t start, end, offset, inode;
    const char *path; /* "" if it has none */
    char access[4];   /* "r-x", or "???" */
    bool is_deleted;
};

struct subject_module {
    struct snapshot_module facts;
    struct mapping first; /* that of its ELF header */
    uint32_t id;          /* for its user; 0 at first */
    uint64_t checked_at;  /* likewise */
};

struct held_file {
    const char *path;
    struct bytes build_id;
    const char *way; /* a path that opens it */
    int fd;          /* that keeps it there, or -1 */
};

struct subject_files {
    /* Sets `way` to a path that may lead to a module's file, or to "". False past the last. */
    bool (*find)(void *context, const struct mapping *first, unsigned index, char way[PATH_MAX]);
    void *context;
    const char *const *debug_dirs; /* NULL, or ends with NULL */
    bool may_vanish;               /* they are a running process's */
};

/* All zeroes is an empty one. */
struct subject {
    const struct arch *arch;
    fw_target *target;
    struct memory memory;
    struct subject_files files;
    VECTOR(struct mapping) mappings;       /* sorted */
    VECTOR(struct subject_module) modules; /* likewise */
    VECTOR(struct held_file) held;         /* of all modules that it has ever had */
    struct interner texts, notes;
    bool is_out_of_memory;
};

/* `address_bits` is as in fw_target_options. */
fw_status subject_init(struct subject *subject, const struct arch *arch, struct memory memory,
                       unsigned address_bits, fw_error *error);
void subject_deinit(struct subject *subject);

/* A terminated copy that lasts as long as the subject. */
struct bytes subject_keep(struct subject *subject, struct bytes text);
PRINTF_LIKE(2, 3) void subject_note(struct subject *subject, const char *format, ...);

/* Takes the kernel's " (deleted)" off the path. */
void subject_add_mapping(struct subject *subject, struct mapping mapping, struct bytes path);

/* Each is NULL if there is none. */
const struct mapping *subject_mapping_at(const struct subject *subject, uint64_t address);
struct subject_module *subject_module_at(const struct subject *subject, uint64_t address);

/* As the `held_file` of a struct module_files. */
const char *subject_held_file(void *context, const char *path, struct bytes build_id);

/* ---- Modules ---- */

/* Makes the modules those that the mappings show. */
void subject_find_modules(struct subject *subject);

/* `first` reaches as far as the module is known to. `dynamic` is the address of its dynamic
 * section, or 0. There is a note if neither its file nor its memory has its tables. */
void subject_add_module(struct subject *subject, const struct mapping *first, uint64_t dynamic);

void subject_add_vdso(struct subject *subject, uint64_t address);
void subject_remove_module(struct subject *subject, const struct subject_module *module);

/* False if its memory has another build ID by now. */
bool subject_module_is_there(const struct subject *subject, const struct subject_module *module);

/* ---- Threads ---- */

struct subject_thread {
    struct thread_state state;
    char name[32];      /* "" if it is not known */
    const char *excuse; /* why it has no registers, or NULL */
};

/* From the words of NT_PRSTATUS. False if there are too few. */
bool thread_take_registers(const struct arch *arch, struct bytes words, struct thread_state *state);

#endif
