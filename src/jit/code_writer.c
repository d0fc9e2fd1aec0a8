#include "jit/code_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/error.h"
#include "base/kernel.h"

/* musl has no kernel headers. */
enum {
    MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE = 1 << 5,
    MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE = 1 << 6,
};

/* The caches are shared, but another processor may have fetched the old instructions already. */
void code_synchronize(const void *address, size_t size)
{
    if (!NATIVE_NEEDS_CODE_FLUSH)
        return;
    __builtin___clear_cache((char *)address, (char *)address + size);
    if (KERNEL(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) == -EPERM &&
        KERNEL(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) == 0)
        KERNEL(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}

/* A sandbox may lack /proc, and a kernel may be set to refuse such writes.
 *
 * The descriptor is not kept for the next write. A child of _Fork or clone runs no fork handlers,
 * so it would inherit the descriptor, and could write anywhere in this process through it. */
static bool write_through_kernel(uint8_t *address, struct bytes bytes)
{
    long fd = KERNEL(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    long written = KERNEL(SYS_pwrite64, fd, bytes.data, bytes.size, address);
    KERNEL(SYS_close, fd);
    if (written != (long)bytes.size)
        return false;
    code_synchronize(address, bytes.size);
    return true;
}

/* An emulator such as qemu does not notice these writes, and goes on running its translation. */
static UNSANITIZED bool kernel_writes_take_effect(void)
{
    static enum { UNKNOWN, THEY_DO, THEY_DO_NOT } verdict;
    uint8_t *page = verdict == UNKNOWN ? kernel_map(MIN_PAGE_SIZE, PROT_READ | PROT_EXEC,
                                                    MAP_PRIVATE | MAP_ANONYMOUS, -1)
                                       : NULL;
    if (!page)
        return verdict == THEY_DO;
    verdict = THEY_DO;
    for (uint8_t value = 1; value <= 2 && verdict == THEY_DO; value++) {
        uint64_t code = native_constant_function(value);
        if (!write_through_kernel(page, (struct bytes){(const uint8_t *)&code, sizeof code}))
            verdict = UNKNOWN;
        else if (*(volatile uint64_t *)page != code || ((int (*)(void))page)() != value)
            verdict = THEY_DO_NOT;
    }
    kernel_unmap(page, MIN_PAGE_SIZE);
    return verdict == THEY_DO;
}

fw_status code_write(uint8_t *address, struct bytes bytes, fw_error *error)
{
    return kernel_writes_take_effect() && write_through_kernel(address, bytes)
               ? FW_OK
               : code_replace(address, bytes, error);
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
    __builtin___clear_cache((char *)copy, (char *)copy + size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) == 0 &&
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, address - offset) != MAP_FAILED) {
        code_synchronize(address, bytes.size);
        return FW_OK;
    }
    fw_status status =
        FAIL_ERRNO(error, "cannot replace the pages of code at %p%s", (void *)address,
                   errno == ENOMEM ? " (see vm.max_map_count)" : "");
    kernel_unmap(copy, size);
    return status;
}
