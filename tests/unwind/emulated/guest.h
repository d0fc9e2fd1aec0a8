/* A Linux process for ARM or AArch64 inside Unicorn, with the few system calls that the dynamic
 * linker and a quiet program make. A failure ends the test. */
#ifndef GUEST_H
#define GUEST_H

#include <framewright/unwind.h>
#include <unicorn/unicorn.h>

enum { GUEST_MAX_MODULES = 16, GUEST_MAX_FILES = 64 };

struct guest {
    uc_engine *engine;
    fw_target *target; /* it has each module that has been mapped */
    bool is_arm;       /* and not AArch64 */
    const char *root;  /* where its libraries are */
    uint8_t *memory;
    uint64_t entry, program_entry, next_mapping, heap_end;
    int exit_status;
    char *paths[GUEST_MAX_FILES]; /* by descriptor */
    unsigned module_count;
    struct guest_module {
        char *path;
        uint64_t bias, start, end;
    } modules[GUEST_MAX_MODULES];
};

void guest_load(struct guest *guest, const char *root, char *const *command);

/* Until it exits. */
void guest_run(struct guest *guest);

/* All but the pc. Unicorn's CPSR lacks the state of an IT block. */
void guest_registers(struct guest *guest, fw_registers *registers);

void *guest_at(const struct guest *guest, uint64_t address, uint64_t size);

/* For guest.c and system_calls.c. */
uint64_t guest_reserve(struct guest *guest, uint64_t size);
void guest_add_module(struct guest *guest, const char *path, uint64_t bias, uint64_t start,
                      uint64_t end);
void guest_system_call(uc_engine *engine, uint32_t interrupt, void *context);

#endif
