/* Gives a thread the alternate stack on which its overflow is handled. */
#include <framewright/crash.h>
#include <pthread.h>

#include "base/error.h"
#include "base/signal_stack.h"
#include "base/signals.h"

static pthread_key_t stack_key;
static bool has_key;

static void release_stack(void *stack)
{
    if (signal_stack_withdraw(stack))
        signal_stack_destroy(stack);
}

static void create_key(void)
{
    has_key = pthread_key_create(&stack_key, release_stack) == 0;
}

fw_status fw_crash_attach(fw_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    signals_unblock_faults();
    if (signal_stack_current().ss_size >= ROOMY_SIGNAL_STACK_SIZE)
        return FW_OK;
    pthread_once(&once, create_key);
    struct signal_stack *stack =
        has_key ? pthread_getspecific(stack_key) ?: signal_stack_create() : NULL;
    if (!stack)
        return FAIL_MEMORY(error);
    if (pthread_setspecific(stack_key, stack) != 0) {
        signal_stack_destroy(stack);
        return FAIL_MEMORY(error);
    }
    stack_t extent = signal_stack_extent(stack);
    return sigaltstack(&extent, NULL) == 0 ? FW_OK
                                           : FAIL_ERRNO(error, "setting an alternate stack");
}
