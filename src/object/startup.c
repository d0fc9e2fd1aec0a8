#include "object/startup.h"

#include "object/elf.h"

const char *startup_obstacle(struct bytes head, unsigned native_machine)
{
    struct elf_image image;
    struct elf_segment segment;
    struct fault fault;
    if (!elf_parse(head, &image, &fault))
        return NULL;
    if (image.machine != native_machine || image.address_size != sizeof(void *))
        return " is built for another architecture";
    if (!elf_find_segment(&image, PT_INTERP, &segment)) {
        /* The dynamic linker can be run by hand. Unlike a static program it has no TLS. */
        bool is_linker = image.type == ET_DYN && !elf_find_segment(&image, PT_TLS, &segment) &&
                         elf_find_segment(&image, PT_GNU_EH_FRAME, &segment);
        return is_linker ? NULL : " is statically linked";
    }
    struct bytes name;
    if (bytes_slice(head, segment.offset, segment.file_size, &name) &&
        memmem(name.data, name.size, "ld-musl", strlen("ld-musl")))
        return " is linked with musl";
    return NULL;
}
