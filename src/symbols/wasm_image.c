#include "symbols/wasm_image.h"

#include <stdio.h>

#include "object/write.h"

enum { HEADER_SIZE = 8, CUSTOM_SECTION = 0, CODE_SECTION = 10, MAX_SECTIONS = 100 };

bool is_wasm_module(struct bytes bytes)
{
    return bytes.size >= HEADER_SIZE && memcmp(bytes.data, "\0asm", 4) == 0;
}

static bool add_custom_section(struct elf_writer *elf, struct reader section)
{
    struct bytes name = read_bytes(&section, read_uleb(&section));
    char text[32];
    if (!name.data || !bytes_start_with(name, ".debug_") || name.size >= sizeof text ||
        bytes_start_with(name, ".debug_sup"))
        return false;
    snprintf(text, sizeof text, "%.*s", (int)name.size, (const char *)name.data);
    write_bytes(&elf->file, section.data + section.offset, reader_left(&section));
    elf_writer_add(elf, text, (ElfW(Shdr)){.sh_type = SHT_PROGBITS});
    return true;
}

struct writer wasm_image_of(struct bytes module)
{
    struct elf_writer elf;
    elf_writer_init(&elf);
    struct reader reader = reader_between(module, HEADER_SIZE, module.size);
    for (unsigned count = 0; reader_left(&reader) > 0 && count < MAX_SECTIONS;) {
        uint8_t id = read_u8(&reader);
        struct bytes contents = read_bytes(&reader, read_uleb(&reader));
        if (id == CUSTOM_SECTION) {
            count += add_custom_section(&elf, reader_of(contents));
        } else if (id == CODE_SECTION) {
            /* No function is at 0, where some linkers put the entries of those that they drop. */
            elf_writer_add(&elf, ".text",
                           (ElfW(Shdr)){.sh_type = SHT_NOBITS,
                                        .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                        .sh_addr = 1,
                                        .sh_size = contents.size});
            count++;
        }
    }
    return elf_writer_finish(&elf, ET_EXEC, WASM_IMAGE_MACHINE);
}
