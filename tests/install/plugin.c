/* A library with a copy of the core. It attaches the calling thread, and then destroys its handles.
 */
#include <framewright/crash.h>
#include <framewright/deopt.h>

#include "expect.h"

static fw_exit_end resume(void *context, fw_exit *exit)
{
    (void)context, (void)exit;
    abort();
}

static void fail(void *context, fw_exit *exit, fw_status status, const fw_error *error)
{
    (void)context, (void)exit, (void)status, (void)error;
    abort();
}

void attach_and_detach(void)
{
    static void *innermost;
    const fw_deopt_options options = {sizeof options, .resume = resume, .fail = fail};
    const fw_interpreter layout = {sizeof layout, &innermost, 0, 8, 16};
    fw_jit *jit;
    fw_deopt *deopt;
    fw_deopt_thread *thread;
#ifdef WITH_CRASH_STACK
    MUST(fw_crash_attach(&error));
#endif
    MUST(fw_jit_create(NULL, &jit, &error));
    MUST(fw_jit_attach(jit, &layout, &error));
    MUST(fw_deopt_create(jit, &options, &deopt, &error));
    MUST(fw_deopt_attach(deopt, NULL, &thread, &error));
    fw_deopt_detach(thread);
    fw_deopt_destroy(deopt);
    fw_jit_destroy(jit);
}
