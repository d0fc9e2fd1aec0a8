/* `framewright stack --core`. A core is mostly zeroes, so the input takes the place of those blocks
 * of FUZZ_CORE that are not. A short input cuts the core short. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "crash.h"
#include "inspect/core.h"

enum { BLOCK_SIZE = 32 };

static struct bytes original;
static VECTOR(size_t) blocks;

static void find_blocks(void)
{
    static const uint8_t zeroes[BLOCK_SIZE];
    if (file_map(getenv("FUZZ_CORE") ?: "", &original, NULL) != FW_OK)
        abort();
    for (size_t at = 0; at + BLOCK_SIZE <= original.size; at += BLOCK_SIZE) {
        if (memcmp(original.data + at, zeroes, BLOCK_SIZE) != 0 && !vector_push(&blocks, at))
            abort();
    }
}

static int make_core(const uint8_t *data, size_t count)
{
    int fd = memfd_create("core", 0);
    size_t size = count < blocks.count ? blocks.items[count] : original.size;
    uint8_t *core = mmap(NULL, original.size, PROT_WRITE, MAP_SHARED, fd, 0);
    if (core == MAP_FAILED || ftruncate(fd, (off_t)size) != 0)
        abort();
    for (size_t i = 0; i < MIN(count, blocks.count); i++)
        memcpy(core + blocks.items[i], data + i * BLOCK_SIZE, BLOCK_SIZE);
    munmap(core, original.size);
    return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!original.data)
        find_blocks();
    struct core_options options = {getenv("FUZZ_BINARY"), getenv("FUZZ_SYSROOT"), NULL};
    struct core core;
    struct writer raw = writer_growing();
    struct module_files files = {NULL, subject_held_file, .context = &core.subject};
    if (core_open(&core, "input", make_core(data, size / BLOCK_SIZE), &options, NULL) == FW_OK &&
        !(core_write_stacks(&core, &raw, NULL) == FW_OK && print_crash(writer_bytes(&raw), &files)))
        abort();
    core_close(&core);
    writer_deinit(&raw);
    return 0;
}
