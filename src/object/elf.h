/* Bounded reading of little-endian ELF images of either class. Signal-safe. */
#ifndef OBJECT_ELF_H
#define OBJECT_ELF_H

#include <elf.h>

#include "base/reader.h"

enum { MAX_BUILD_ID_SIZE = 64, MAX_SEGMENTS = 256 };

/* A file, or a module as it is loaded in this process. */
struct elf_image {
    struct bytes file;     /* empty for a loaded module */
    struct bytes segments; /* the program headers */
    uint64_t bias;         /* what loading adds to the addresses in the headers */
    uint64_t entry;
    uint16_t type;
    uint16_t machine;
    uint8_t address_size;
};

struct elf_segment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address; /* with the bias */
    uint64_t file_size;
    uint64_t memory_size;
    uint64_t alignment;
};

struct elf_section {
    uint64_t flags;
    uint64_t address; /* with the bias */
    struct bytes contents;
};

/* Reads the ELF header and finds the program headers, which must lie in `file`. The bias is 0. */
bool elf_parse(struct bytes file, struct elf_image *image, struct fault *fault);

/* Sets the bias so that the ELF header lies at `address`. False if nothing is loadable. */
bool elf_place(struct elf_image *image, uint64_t address);

size_t elf_segment_count(const struct elf_image *image);
struct elf_segment elf_segment(const struct elf_image *image, size_t index);
bool elf_find_segment(const struct elf_image *image, uint32_t type, struct elf_segment *segment);
bool elf_load_segment_at(const struct elf_image *image, uint64_t address,
                         struct elf_segment *segment);

/* The addresses [start, end) from the first loaded page to the last loaded byte. */
void elf_extent(const struct elf_image *image, uint64_t *start, uint64_t *end);

/* The bytes from `address` to the end of its readable segment; empty if there is none. */
struct bytes elf_bytes_at(const struct elf_image *image, uint64_t address);

struct elf_note {
    struct bytes owner, description; /* the owner has its terminator */
    uint32_t type;
    uint64_t address; /* of the description, if elf_find_note gave it */
};

/* False at the end, or inside a note that is cut short. */
bool elf_next_note(struct reader *notes, size_t alignment, struct elf_note *note);

/* Each is empty if the image has none. */
struct elf_note elf_find_note(const struct elf_image *image, const char *owner, uint32_t type);
struct bytes elf_build_id(const struct elf_image *image);

/* Whether a table of strings has `text` at that offset. */
bool elf_string_is(struct bytes table, uint64_t offset, const char *text);

/* For a loaded module with a GNU hash table: the address of a function or a variable that it
 * defines, or 0. */
uint64_t elf_find_export(const struct elf_image *image, const char *name);

/* For files only. False if the section is absent, empty of contents or out of bounds. */
bool elf_find_section(const struct elf_image *image, const char *name, struct elf_section *section);

#endif
