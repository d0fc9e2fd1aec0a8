#include "jit/code_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "jit/own_file.h"

static struct own_file own_memory;

static void flush_instructions(uint8_t *address, size_t size)
{
    __builtin___clear_cache((char *)address, (char *)address + size);
}

/* A sandbox may lack /proc, and a kernel may be set to refuse such writes. */
fw_status code_write(uint8_t *address, struct bytes bytes, fw_error *error)
{
    if ((!own_file_is_open(&own_memory) &&
         own_file_open(&own_memory, "/proc/thread-self/mem", O_WRONLY) != 0) ||
        KERNEL(SYS_pwrite64, own_memory.fd, bytes.data, bytes.size, address) != (long)bytes.size)
        return code_replace(address, bytes, error);
    flush_instructions(address, bytes.size);
    return FW_OK;
}

fw_status code_replace(uint8_t *address, struct bytes bytes, fw_error *error)
{
    size_t page_size = (size_t)getpagesize();
    size_t offset = (uintptr_t)address % page_size;
    size_t size = ROUND_UP(offset + bytes.size, page_size);
    uint8_t *copy = kernel_allocate(size);
    if (!copy)
        return FAIL_MEMORY(error);
    memcpy(copy, address - offset, size);
    memcpy(copy + offset, bytes.data, bytes.size);
    flush_instructions(copy, size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) == 0 &&
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, address - offset) != MAP_FAILED)
        return FW_OK;
    fw_status status =
        FAIL_ERRNO(error, "cannot replace the pages of code at %p%s", (void *)address,
                   errno == ENOMEM ? " (see vm.max_map_count)" : "");
    kernel_unmap(copy, size);
    return status;
}

void code_writer_close(void)
{
    own_file_close(&own_memory);
}
