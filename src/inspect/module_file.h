/* From a module in a subject's memory to its ELF header, and to its file. */
#ifndef INSPECT_MODULE_FILE_H
#define INSPECT_MODULE_FILE_H

#include "inspect/subject.h"

struct header {
    struct elf_image image; /* placed */
    uint8_t page[MIN_PAGE_SIZE];
};

bool header_in_memory(const struct subject *subject, uint64_t address, struct header *header);
bool header_in_file(const struct subject *subject, const struct mapping *first,
                    struct header *header);

void module_describe(struct subject *subject, const struct elf_image *image,
                     struct snapshot_module *facts);

/* Gives the subject's target the module's tables. `dynamic` is as for subject_add_module. */
bool module_find_file(struct subject *subject, uint64_t dynamic, struct subject_module *module,
                      fw_error *failure);

#endif
