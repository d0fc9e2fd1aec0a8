#include "codemap/journal.h"

#include "arch/native.h"
#include "base/kernel.h"

WARM_DATA struct journal journal = {.version = JOURNAL_VERSION};
SIGNAL_SAFE_TLS struct journal_thread journal_thread = {.mark = JOURNAL_THREAD_MARK};

static struct journal_event events[JOURNAL_EVENTS];

__attribute__((constructor)) static void open_journal(void)
{
    journal.events = (uintptr_t)events;
    journal.thread_offset = (uintptr_t)&journal_thread - native_thread_pointer();
}

static UNSANITIZED void copy_text(char *to, size_t size, const char *from)
{
    size_t length = 0;
    for (; from && length < size - 1 && from[length]; length++)
        to[length] = from[length];
    to[length] = '\0';
}

/* Two writers meet in an entry only if one of them sleeps through a whole lap. */
UNSANITIZED void journal_add_event(const char *kind, const char *text, uint64_t address,
                                   uint32_t count)
{
    uint64_t index = atomic_fetch_add_explicit(&journal.event_count, 1, memory_order_relaxed);
    struct journal_event *event = &events[index % JOURNAL_EVENTS];
    atomic_store_explicit(&event->number, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    event->time = clock_now(CLOCK_MONOTONIC_COARSE);
    event->address = address;
    event->count = count;
    copy_text(event->kind, sizeof event->kind, kind);
    copy_text(event->text, sizeof event->text, text);
    atomic_store_explicit(&event->number, index + 1, memory_order_release);
}
