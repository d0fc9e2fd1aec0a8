#include "symbols/inflate.h"

#include <libdeflate.h>
#include <sys/mman.h>

enum { MAX_DEFLATE_RATIO = 1032, HUGE_PAGE_SIZE = 2 << 20 };

/* Small pages would fault for a quarter of the time that it takes to fill them. */
static void *allocate(size_t size)
{
    if (size < HUGE_PAGE_SIZE / 2)
        return malloc(size);
    size = ROUND_UP(size, HUGE_PAGE_SIZE);
    void *memory = aligned_alloc(HUGE_PAGE_SIZE, size);
    if (memory)
        madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

static void inflate_section(struct elf_file *file, Elf_Scn *section, GElf_Shdr header,
                            struct libdeflate_decompressor *decompressor)
{
    GElf_Chdr packing;
    Elf_Data *views[] = {elf_rawdata(section, NULL), elf_getdata(section, NULL)};
    if (!views[0] || !views[1] || !gelf_getchdr(section, &packing) ||
        packing.ch_type != ELFCOMPRESS_ZLIB || packing.ch_size / MAX_DEFLATE_RATIO > header.sh_size)
        return;
    struct bytes packed = bytes_of_data(views[0]);
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    size_t size = (size_t)packing.ch_size;
    void *plain = vector_reserve(&file->unpacked, file->unpacked.count + 1) ? allocate(size) : NULL;
    if (!plain || libdeflate_zlib_decompress(decompressor, packed.data + skipped,
                                             packed.size - skipped, plain, size, NULL)) {
        free(plain);
        return;
    }
    file->unpacked.items[file->unpacked.count++] = plain;
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        views[i]->d_buf = plain;
        views[i]->d_size = size;
        views[i]->d_type = ELF_T_BYTE;
    }
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = size;
    gelf_update_shdr(section, &header);
}

void inflate_sections(struct elf_file *file)
{
    struct libdeflate_decompressor *decompressor = NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_COMPRESSED) &&
            (decompressor = decompressor ?: libdeflate_alloc_decompressor()))
            inflate_section(file, section, header, decompressor);
    }
    libdeflate_free_decompressor(decompressor);
}
