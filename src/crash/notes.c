/* What a runtime tells the journal: phases, events and annotations. */
#include <pthread.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/memory.h"
#include "codemap/journal.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void fw_phase_enter(fw_phase *phase, const char *what, const char *subject)
{
    const fw_phase *outer = journal_thread.innermost;
    *phase = (fw_phase){outer, what, subject,
                        (uintptr_t)phase_check((uintptr_t)phase, (uintptr_t)outer, (uintptr_t)what,
                                               (uintptr_t)subject)};
    atomic_signal_fence(memory_order_release);
    journal_thread.innermost = phase;
}

void fw_phase_leave(fw_phase *phase)
{
    journal_thread.innermost = phase->outer;
}

void fw_crash_event(const char *kind, const char *text)
{
    journal_add_event(kind, text, 0, 0);
}

/* The key's, or else a free one, or else NULL. */
static struct journal_annotation *find_annotation(const char *key)
{
    struct journal_annotation *all = pointer_at(journal.annotations);
    uint32_t count = atomic_load(&journal.annotation_count);
    struct journal_annotation *vacant = count < JOURNAL_ANNOTATIONS ? &all[count] : NULL;
    for (uint32_t i = count; i-- > 0;) {
        if (strcmp(all[i].key, key) == 0)
            return &all[i];
        vacant = all[i].key[0] ? vacant : &all[i];
    }
    return vacant;
}

static fw_status annotate(const char *key, const char *value, fw_error *error)
{
    const size_t size = sizeof(struct journal_annotation);
    if (!journal.annotations &&
        !(journal.annotations = (uintptr_t)kernel_allocate(JOURNAL_ANNOTATIONS * size)))
        return FAIL_MEMORY(error);
    struct journal_annotation *annotation = find_annotation(key);
    if (!annotation)
        return value ? FAIL(error, FW_ERROR_BUSY, "there are %d annotations already",
                            JOURNAL_ANNOTATIONS)
                     : FW_OK;
    atomic_fetch_add(&annotation->changes, 1);
    memcpy(annotation->key, value ? key : "", value ? strlen(key) + 1 : 1);
    memcpy(annotation->value, value ?: "", strlen(value ?: "") + 1);
    atomic_fetch_add(&annotation->changes, 1);
    uint32_t index = (uint32_t)(((uintptr_t)annotation - journal.annotations) / size);
    if (index == atomic_load(&journal.annotation_count))
        atomic_store(&journal.annotation_count, index + 1);
    return FW_OK;
}

fw_status fw_crash_annotate(const char *key, const char *value, fw_error *error)
{
    const struct journal_annotation *limits = NULL;
    if (!key || !*key || strlen(key) >= sizeof limits->key)
        return FAIL(error, FW_ERROR_ARGUMENT, "the key of an annotation has 1 to %zu bytes",
                    sizeof limits->key - 1);
    if (value && strlen(value) >= sizeof limits->value)
        return FAIL(error, FW_ERROR_ARGUMENT, "the value of \"%s\" is over %zu bytes", key,
                    sizeof limits->value - 1);
    pthread_mutex_lock(&lock);
    fw_status status = annotate(key, value, error);
    pthread_mutex_unlock(&lock);
    return status;
}
