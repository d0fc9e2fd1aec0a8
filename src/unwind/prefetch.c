#include "unwind/prefetch.h"

#include "arch/native.h"
#include "base/kernel.h"
#include "codemap/local_memory.h"
#include "unwind/near.h"
#include "unwind/recent.h"

enum { MAX_PREFETCHES = 128, LOWEST_CODE = 1 << 16, STACK_PER_RECENT_LINE = 128 };

/* sp may have just moved into a guard page, but the return address has been written. The frame
 * pointer may be corrupt, and then lead to a page that the program has protected. */
static uint64_t live_address(uint64_t pc, uint64_t sp, uint64_t fp, uint64_t high)
{
    packed_rule rule = cache_find(pc + 1, KEYS_OF_ADDRESSES);
    uint64_t cfa = (rule & RULE_FROM_FP ? fp : sp) + (rule & SHORT_SIZE_MASK);
    bool is_sound = !(rule & RULE_FROM_FP) || page_start(cfa - 8) == page_start(sp);
    if (rule_kind(rule) == RULE_SHORT && is_sound && cfa >= sp + 8 && cfa <= high)
        return cfa - 8;
    return kernel_page_is_readable(sp) ? sp : 0;
}

/* In two passes, because a branch on each word would be mispredicted. The stack is aligned at a
 * call, so only every second word can be a return address. */
uint64_t prefetch_page(uint64_t start)
{
    uint64_t end = page_start(start) + MIN_PAGE_SIZE;
    uint64_t code_end = atomic_load(&thread_stack.low);
    uint64_t keys[MAX_PREFETCHES];
    size_t count = 0;
    for (uint64_t at = start | 8; at + 8 <= end && count < MAX_PREFETCHES; at += 16) {
        keys[count] = local_word(at);
        count += keys[count] - LOWEST_CODE < code_end - LOWEST_CODE;
    }
    uint64_t mask = atomic_load_explicit(&cache_mask, memory_order_relaxed);
    bool uses_near = near_is_used();
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(uses_near ? (void *)near_set_of(keys[i])
                                     : &cache_sets[cache_index(keys[i], mask)]);
    }
    return end;
}

uint64_t prefetch_stack(const void *ucontext)
{
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    native_position_of_context(ucontext, &pc, &sp, &fp);
    uint64_t high = atomic_load(&thread_stack.high);
    uint64_t low = atomic_load(&thread_stack.low);
    struct recent_rules *recent = atomic_load_explicit(&own_recent_rules, memory_order_relaxed);
    if (NATIVE_HAS_LINK || sp < low || sp >= high || !recent)
        return 0;
    uint64_t mask = atomic_load_explicit(&cache_mask, memory_order_relaxed);
    __builtin_prefetch(&cache_sets[cache_index(pc + 1, mask)]);
    uint64_t end = MIN(high, sp + PREFETCHED_STACK_SIZE);
    for (uint64_t at = sp; at < end; at += STACK_PER_RECENT_LINE) {
        __builtin_prefetch(pointer_at(at));
        __builtin_prefetch(pointer_at(at + 64));
        __builtin_prefetch(recent_entry(recent, at), 1);
    }
    return live_address(pc, sp, fp, high);
}
