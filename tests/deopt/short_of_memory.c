/* Fails each allocation of the runtime in turn, and prints how many: short_of_memory OBJECT */
#include "client.h"
#include "failing_allocations.h"

static fw_status exit_status;

static fw_exit_end interpret(void *context, fw_exit *exit)
{
    (void)context;
    exit->result.integer[0] = exit->frames[0].values[0].bits;
    return FW_EXIT_DONE;
}

static void note_failure(void *context, fw_exit *exit, fw_status status, const fw_error *error)
{
    (void)context, (void)exit;
    EXPECT(status == FW_ERROR_MEMORY && strstr(error->message, "memory"));
    exit_status = status;
}

static void expect_one(void *argument, void **const *references, size_t count)
{
    EXPECT(count == 1 && *references[0] == argument);
}

static fw_error problem;
static fw_status collection_status;

static void collect(void)
{
    collection_status = fw_deopt_collect(self, expect_one, &problem, &problem);
}

static fw_status run_generated(void)
{
    long paused = countdown;
    fw_states *states;
    fw_unit *unit;
    countdown = 0;
    emitter_begin(e, 0, 16, FROM_SP);
    emit_store(e, argument_registers[0], e->base, slot_at(e, 0));
    size_t ends[] = {emit_call(e, (void *)collect), emit_call(e, fw_deopt_stub(FW_STUB_EXIT))};
    void *code;
    MUST(fw_jit_allocate(jit, e->size, &code, &error));
    MUST(fw_jit_write(jit, code, e->bytes, e->size, &error));
    countdown = paused;

    fw_status status = fw_states_create(&states, &problem);
    for (size_t i = 0; i < COUNT(ends) && status == FW_OK; i++) {
        fw_states_begin(states, ends[i], 1);
        fw_states_frame(states, 1, 0);
        fw_states_slot(states, FW_TYPE_REFERENCE, e->base, slot_at(e, 0));
    }
    fw_function function = {sizeof function, .name = "compiled", .code = code, .code_size = e->size,
                            .frame = e->frame};
    status = status ?: fw_deopt_publish(deopt, &function, 1, states, NULL, &unit, &problem);
    fw_states_destroy(states);
    if (status != FW_OK)
        return status;
    uint64_t result = call_code(code, (uintptr_t)&problem);
    EXPECT(result == (exit_status == FW_OK ? (uintptr_t)&problem : 0));
    status = fw_unit_invalidate(unit, &problem);
    fw_deopt_safepoint(self);
    return status ?: collection_status;
}

static fw_status prepare_kernel(void)
{
    uint64_t memory[32];
    fw_states *states;
    fw_unit *unit;
    fw_area *area = NULL;
    fw_status status = fw_states_create(&states, &problem);
    if (status != FW_OK)
        return status;
    fw_states_begin(states, 0, 1);
    fw_states_frame(states, 1, 0);
    fw_states_word(states, FW_TYPE_I32, 0);
    status = fw_deopt_publish_kernel(deopt, "k", states, NULL, &unit, &problem)
                 ?: fw_area_create(self, memory, 1, 1, 1, &area, &problem);
    fw_area_destroy(area);
    fw_states_destroy(states);
    return status;
}

int main(int count, char **arguments)
{
    static uint8_t bytes[1 << 16];
    size_t size = read_file(arguments[count - 1], bytes, sizeof bytes);
    fw_deopt_options options = {sizeof options, interpret, note_failure};
    fw_deopt_thread_options thread_options = {sizeof thread_options, .poll = &poll_word};
    for (long number = 1;; number++) {
        fw_unit *unit;
        countdown = 0;
        MUST(fw_jit_create(NULL, &jit, &error));
        countdown = number;
        deopt = NULL, self = NULL, exit_status = FW_OK;
        fw_status status = fw_deopt_create(jit, &options, &deopt, &problem)
                               ?: fw_deopt_attach(deopt, &thread_options, &self, &problem)
                               ?: run_generated()
                               ?: prepare_kernel()
                               ?: fw_deopt_load(deopt, bytes, size, NULL, NULL, &unit, &problem);
        stop_runtime();
        fw_frame_destroy(e->frame);
        fw_states_destroy(e->states);
        e->frame = NULL, e->states = NULL;
        EXPECT(status == FW_OK || (status == FW_ERROR_MEMORY && strstr(problem.message, "memory")));
        EXPECT(live_blocks <= 0);
        if (countdown > 0)
            return printf("%ld\n", number - 1) < 0 || status != FW_OK || exit_status != FW_OK;
    }
}
