/* Its interpreter aborts. */
#include "client.h"

static fw_exit_end interpret(void *context, fw_exit *exit)
{
    (void)context;
    MUST(fw_unit_invalidate(exit->unit, &error));
    abort();
}

int main(void)
{
    static const char *const reasons[] = {"invalidated", "overflow", NULL};
    start_runtime((fw_deopt_options){.resume = interpret, .reason_names = reasons});
    emitter_begin(e, 0, 0, FROM_SP);
    emit_stub(e, FW_STUB_EXIT, 1);
    fw_states_frame(e->states, 1, 0);
    return (int)call_code(publish(NULL), 0) + 1;
}
