#include "sample/label.h"

#include <stdatomic.h>

#include "base/kernel.h"
#include "base/text.h"

static SIGNAL_SAFE_TLS _Atomic uint32_t version; /* odd while the label changes */
static SIGNAL_SAFE_TLS char own_label[MAX_THREAD_NAME];

void thread_label_set(const char *label)
{
    atomic_fetch_add(&version, 1);
    size_t size = label ? text_fitting_length(label, MAX_THREAD_NAME - 1) : 0;
    if (size > 0)
        memcpy(own_label, label, size);
    own_label[size] = 0;
    atomic_fetch_add(&version, 1);
}

uint32_t thread_label_version(void)
{
    return atomic_load_explicit(&version, memory_order_relaxed);
}

bool thread_label_get(char name[MAX_THREAD_NAME])
{
    memcpy(name, own_label, MAX_THREAD_NAME);
    return name[0] != 0 && thread_label_version() % 2 == 0;
}
