#include "jit/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "jit/code_writer.h"
#include "jit/index.h"
#include "jit/jitdump.h"

static fw_status take(fw_jit *jit, size_t size, size_t alignment, void **address, fw_error *error)
{
    *address = NULL;
    if (size <= MAX_CAPACITY) {
        size_t gap = jit->tools & FW_JIT_JITDUMP ? jitdump_gap_after(size) : 0;
        *address = ranges_take(&jit->code, ROUND_UP(MAX(size + gap, 1), alignment), alignment);
    }
    return *address
               ? FW_OK
               : FAIL(
                     error, FW_ERROR_MEMORY,
                     "no room for %zu bytes in a range of %u MB; release some, or raise `capacity`",
                     size, jit->space->code_size >> 20);
}

fw_status fw_jit_allocate(fw_jit *jit, size_t size, void **address, fw_error *error)
{
    jit_lock();
    fw_status status = take(jit, size, CODE_GRANULE, address, error);
    jit_unlock();
    return status;
}

static fw_status reserve(fw_jit *jit, size_t size, void **address, fw_error *error)
{
    *address = NULL;
    if (!vector_reserve(&jit->reservations, jit->reservations.count + 1))
        return FAIL_MEMORY(error);
    void *start;
    TRY(take(jit, size, (size_t)getpagesize(), &start, error));
    struct extent taken = {(uintptr_t)start, ranges_size(&jit->code, start)};
    if (!space_map_code(start, (size_t)taken.size, PROT_NONE)) {
        fw_status status = FAIL_ERRNO(error, "cannot reserve %zu bytes", size);
        ranges_give_back(&jit->code, start);
        return status;
    }
    size_t index = vector_upper_bound(&jit->reservations, start, taken.start);
    vector_splice(&jit->reservations, index, 0, 1);
    jit->reservations.items[index] = taken;
    *address = start;
    return FW_OK;
}

fw_status fw_jit_reserve(fw_jit *jit, size_t size, void **address, fw_error *error)
{
    jit_lock();
    fw_status status = reserve(jit, size, address, error);
    jit_unlock();
    return status;
}

/* The count if none starts there. */
static size_t find_reservation(const fw_jit *jit, const void *address)
{
    size_t count = vector_upper_bound(&jit->reservations, start, (uintptr_t)address);
    return count > 0 && jit->reservations.items[count - 1].start == (uintptr_t)address
               ? count - 1
               : jit->reservations.count;
}

static fw_status release(fw_jit *jit, void *address, fw_error *error)
{
    size_t size = ranges_size(&jit->code, address);
    if (size == 0)
        return FAIL(error, FW_ERROR_ARGUMENT, "no allocation or reservation starts at %p", address);
    const struct generated_function *function =
        index_find(jit, (uintptr_t)address, (uintptr_t)address + size);
    if (function)
        return FAIL(error, FW_ERROR_ARGUMENT, "%p still holds \"%.200s\"; retire it first", address,
                    function_name(function));
    size_t index = find_reservation(jit, address);
    if (index < jit->reservations.count) {
        if (!space_map_code(address, size, PROT_READ | PROT_EXEC))
            return FAIL_ERRNO(error, "cannot take back the pages at %p", address);
        vector_splice(&jit->reservations, index, 1, 0);
    }
    jit->written.size = 0;
    ranges_give_back(&jit->code, address);
    return FW_OK;
}

fw_status fw_jit_release(fw_jit *jit, void *address, fw_error *error)
{
    if (!address)
        return FW_OK;
    jit_lock();
    fw_status status = release(jit, address, error);
    jit_unlock();
    return status;
}

static fw_status check_destination(fw_jit *jit, const void *address, size_t size, fw_error *error)
{
    struct extent *allocation = &jit->written;
    if ((uintptr_t)address - allocation->start >= allocation->size) {
        void *start = ranges_around(&jit->code, address);
        if (!start || find_reservation(jit, start) < jit->reservations.count)
            return FAIL(error, FW_ERROR_ARGUMENT, "%p is not in memory from fw_jit_allocate",
                        address);
        *allocation = (struct extent){(uintptr_t)start, ranges_size(&jit->code, start)};
    }
    if (size > allocation->start + allocation->size - (uintptr_t)address)
        return FAIL(error, FW_ERROR_ARGUMENT, "%zu bytes at %p run past the end of the allocation",
                    size, address);
    return FW_OK;
}

bool memory_is_allocation(fw_jit *jit, const void *address)
{
    jit_lock();
    bool is_allocation = check_destination(jit, address, 0, NULL) == FW_OK;
    jit_unlock();
    return is_allocation;
}

static fw_status change(fw_jit *jit, __typeof__(code_write) *method, void *address,
                        struct bytes bytes, fw_error *error)
{
    if (bytes.size == 0)
        return FW_OK;
    jit_lock();
    fw_status status = check_destination(jit, address, bytes.size, error);
    if (status == FW_OK)
        status = method(address, bytes, error);
    jit_unlock();
    return status;
}

fw_status fw_jit_write(fw_jit *jit, void *address, const void *bytes, size_t size, fw_error *error)
{
    return change(jit, code_write, address, (struct bytes){bytes, size}, error);
}

fw_status fw_jit_patch(fw_jit *jit, void *address, const void *bytes, size_t size, fw_error *error)
{
    return change(jit, code_replace, address, (struct bytes){bytes, size}, error);
}

void memory_wipe(fw_jit *jit)
{
    if (jit->code.dumped == 0)
        return;
    size_t size = (size_t)jit->code.dumped * CODE_GRANULE;
    space_map_code(jit->code.memory, size, PROT_READ | PROT_EXEC);
}

/* PR_SET_MDWE, a seccomp filter or a security module may forbid it. */
static bool pages_can_become_executable(void)
{
    void *page = kernel_map(MIN_PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!page)
        return false;
    bool is_allowed = mprotect(page, MIN_PAGE_SIZE, PROT_READ | PROT_EXEC) == 0;
    kernel_unmap(page, MIN_PAGE_SIZE);
    return is_allowed;
}

/* The kernel tells perf of any change of protection, so this makes one and undoes it. Taking away
 * the right to read is the second choice, because it uses up one of the protection keys. */
void memory_show_to_perf(const fw_jit *jit)
{
    int meanwhile = pages_can_become_executable() ? PROT_READ : PROT_EXEC;
    uint64_t start = jit->space->code_start;
    for (size_t i = 0; i <= jit->reservations.count; i++) {
        struct extent next =
            i < jit->reservations.count
                ? jit->reservations.items[i]
                : (struct extent){jit->space->code_start + jit->space->code_size, 0};
        mprotect(pointer_at(start), (size_t)(next.start - start), meanwhile);
        mprotect(pointer_at(start), (size_t)(next.start - start), PROT_READ | PROT_EXEC);
        start = next.start + next.size;
    }
}
