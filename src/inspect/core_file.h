/* The segments and notes of an ELF core file, from the kernel, gdb or qemu. */
#ifndef INSPECT_CORE_FILE_H
#define INSPECT_CORE_FILE_H

#include "inspect/page_cache.h"
#include "inspect/subject.h"

/* All zeroes is a closed one. */
struct core_file {
    const char *name;
    struct page_cache *cache;
    uint64_t size, whole_size; /* the second is what its headers promise */
    const struct arch *arch;
    VECTOR(struct elf_segment) segments; /* those of memory, sorted */
    VECTOR(struct subject_thread) threads;
    struct signal_facts signal; /* of the first thread; its number may be 0 */
    uint32_t pid;
    char program[17], command[81];
    unsigned address_bits;
    struct {
        uint64_t entry, header_count, file_name, vdso;
    } auxiliary;
    struct bytes files; /* the contents of NT_FILE */
};

/* It takes over `fd`, and needs core_file_close either way. */
fw_status core_file_open(struct core_file *core, const char *name, int fd, fw_error *error);
void core_file_close(struct core_file *core);

/* NULL if there is none. */
const struct elf_segment *core_file_segment_at(const struct core_file *core, uint64_t address);

/* The `read` of a struct memory. */
bool core_file_read(void *core, uint64_t address, void *buffer, size_t size);

#endif
