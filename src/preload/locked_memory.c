/* mlockall compares the size of all mappings with the limit on locked memory, and ours must not
 * count. If it fails, the program's mappings are locked one by one. */
#include <errno.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/own_memory.h"
#include "preload/agent.h"

/* The first of our ranges that ends after the address. If there is none, it starts at the top. */
static struct own_range next_own_range(uintptr_t address)
{
    struct own_range first = {UINTPTR_MAX, UINTPTR_MAX};
    struct own_range range;
    for (size_t i = 0; own_memory_at(i, &range); i++) {
        if (range.end > address && range.start < first.start)
            first = range;
    }
    return first;
}

/* The first call fails only for the limit. The second brings the pages in, where it can. */
static long lock_programs_part(uintptr_t start, uintptr_t end, int flags)
{
    while (start < end) {
        struct own_range own = next_own_range(start);
        size_t size = own.start > start ? MIN(own.start, end) - start : 0;
        long result = KERNEL(SYS_mlock2, start, size, MLOCK_ONFAULT);
        if (result != 0)
            return result;
        if (!(flags & MCL_ONFAULT))
            KERNEL(SYS_mlock, start, size);
        start = own.end;
    }
    return 0;
}

static long lock_one_by_one(const struct channel *channel, int flags)
{
    for (struct answer mapping = {0};;) {
        if (!channel_ask(channel, (struct request_record){REQUEST_MAPPING, .value = mapping.end},
                         &mapping) ||
            mapping.result < 0)
            break;
        if (mapping.end == 0)
            return flags & MCL_FUTURE ? KERNEL(SYS_mlockall, flags & ~MCL_CURRENT) : 0;
        if (lock_programs_part((uintptr_t)mapping.result, (uintptr_t)mapping.end, flags) != 0) {
            KERNEL(SYS_munlockall);
            break;
        }
    }
    return -ENOMEM;
}

INTERPOSER int mlockall(int flags)
{
    long result = KERNEL(SYS_mlockall, flags);
    const struct channel *channel = agent_channel(agent_channel(RECORDER) ? RECORDER : CATCHER);
    if (result == -ENOMEM && channel)
        result = lock_one_by_one(channel, flags);
    struct own_range own;
    for (size_t i = 0; result == 0 && channel && own_memory_at(i, &own); i++)
        KERNEL(SYS_munlock, own.start, own.end - own.start);
    return agent_libc_result(result);
}
