/* States that publishing or a collection refuses. Each case is one mistake in a function that is
 * right without it. */
#include "client.h"

static size_t call_end, pad, exit_end;

static fw_exit_end never(void *context, fw_exit *exit)
{
    (void)context, (void)exit;
    abort();
}

/* A frame with 32 bytes of slots, a call with its nop, a call without, and an exit. */
static fw_states *begin(enum frame_style style)
{
    emitter_begin(e, 1, 32, style);
    call_end = emit_call(e, (const void *)abort);
    emit_reserved_nop(e);
    emit_call(e, (const void *)abort);
    emit_return(e);
    pad = e->size;
    emit_stub(e, FW_STUB_EXIT, 1);
    exit_end = e->size;
    emit_reserved_nop(e);
    fw_states_frame(e->states, 1, 0);
    return e->states;
}

#define REFUSED(text, ...)                                                                         \
    do {                                                                                           \
        void *code;                                                                                \
        fw_unit *unit;                                                                             \
        __VA_ARGS__;                                                                               \
        EXPECT_REFUSAL(try_publishing(jit, deopt, e, &code, &unit, &error), FW_ERROR_ARGUMENT,     \
                       text);                                                                      \
        EXPECT(!unit && fw_jit_release(jit, code, NULL) == FW_OK);                                 \
    } while (0)

static void slots(enum frame_style style)
{
    const char *outside = "value 0 of frame 0 is in a slot outside its frame";
    fw_states *states = begin(style);
    unsigned base = e->base;
    fw_states_slot(states, FW_TYPE_I64, base, slot_at(e, 0));
    fw_states_slot(states, FW_TYPE_I32, base, slot_at(e, 3) + 4);
    fw_states_arguments(states, 8);
    fw_states_slot(states, FW_TYPE_I64, base, e->arguments);
    fw_states_after_call(states, call_end, pad);
    publish(NULL);
    REFUSED(outside, fw_states_slot(begin(style), FW_TYPE_I64, base, slot_at(e, -1)));
    REFUSED(outside, fw_states_slot(begin(style), FW_TYPE_I32, base, e->arguments));
    REFUSED(outside, fw_states_slot(begin(style), FW_TYPE_I64, SP, 4096));
    REFUSED(outside, fw_states_slot(begin(style), FW_TYPE_I64, base, (ptrdiff_t)1 << 40));
    REFUSED("return address",
            fw_states_slot(begin(style), FW_TYPE_I32, base, e->arguments + RETURN_SLOT + 4));
    REFUSED("misaligned", fw_states_slot(begin(style), FW_TYPE_REFERENCE, base, slot_at(e, 0) + 4));
    REFUSED("neither sp", fw_states_slot(begin(style), FW_TYPE_I64, RESULT, 0));
}

static void values(void)
{
    fw_states *s = e->states;
    REFUSED("unknown register", fw_states_register(begin(FROM_SP), FW_TYPE_I64, SP));
    REFUSED("unknown register", fw_states_register(begin(FROM_SP), FW_TYPE_I64, REGISTER_COUNT));
    REFUSED("unknown register",
            fw_states_register(begin(FROM_SP), FW_TYPE_F64, VECTOR + REGISTER_COUNT));
    REFUSED("unknown register", fw_states_register(begin(FROM_SP), FW_TYPE_I64, 256 + RESULT));
    REFUSED("vector register", fw_states_register(begin(FROM_SP), FW_TYPE_REFERENCE, VECTOR));
    REFUSED("does not preserve", fw_states_register(begin(FROM_SP), FW_TYPE_REFERENCE, SCRATCH),
            fw_states_after_call(s, call_end, 0));
    REFUSED("missing object", fw_states_virtual(begin(FROM_SP), 0));
    REFUSED("lack `allocate`", fw_states_object(begin(FROM_SP), 0));
    REFUSED("unknown type", fw_states_dead(begin(FROM_SP), (fw_type)7));
    REFUSED("kernel's word", fw_states_word(begin(FROM_SP), FW_TYPE_I32, 0));
    REFUSED("neither a reference", fw_states_roots(begin(FROM_SP)),
            fw_states_register(s, FW_TYPE_I64, RESULT));
    REFUSED("roots do not come last", fw_states_roots(begin(FROM_SP)), fw_states_frame(s, 1, 0));
    REFUSED("limit on values", begin(FROM_SP);
            for (int i = 0; i <= 1 << 20; i++) fw_states_dead(s, FW_TYPE_I32));
}

static void places(void)
{
    fw_states *s = e->states;
    REFUSED("no state has begun", fw_states_reset(begin(FROM_SP)), fw_states_frame(s, 1, 0));
    REFUSED("before its first frame", fw_states_reset(begin(FROM_SP)),
            fw_states_begin(s, exit_end, 0), fw_states_dead(s, FW_TYPE_I32));
    REFUSED("after the state before", begin(FROM_SP), fw_states_begin(s, exit_end, 0));
    REFUSED("over 255", begin(FROM_SP), fw_states_begin(s, exit_end + 1, 256));
    REFUSED("no call ends there", begin(FROM_SP), fw_states_begin(s, e->size, 0));
    REFUSED("none of the unit's", begin(FROM_SP), fw_states_begin(s, e->size + 64, 0));
    REFUSED("no call of its function", begin(FROM_SP), fw_states_after_call(s, pad, 0));
    REFUSED("another state", begin(FROM_SP), fw_states_after_call(s, exit_end, 0));
    REFUSED("pad is in another", begin(FROM_SP), fw_states_after_call(s, call_end, e->size));
    REFUSED("reserved nop", begin(FROM_SP), e->bytes[call_end]++,
            fw_states_after_call(s, call_end, pad));
    REFUSED("frame differs", begin(FROM_SP), fw_frame_grow(e->frame, emit_add(e, SP, -16), 16),
            emit_stub(e, FW_STUB_EXIT, 1), fw_states_after_call(s, call_end, 0));
    fw_frame *frame = e->frame;
    REFUSED("no unwind table", begin(FROM_SP), e->frame = NULL);
    e->frame = frame;
}

static void no_collector(void *argument, void **const *references, size_t count)
{
    (void)argument, (void)references, (void)count;
    abort();
}

static unsigned refused_collections;

static void expect_no_collection(const char *cause)
{
    EXPECT_REFUSAL(fw_deopt_collect(self, no_collector, NULL, &error), FW_ERROR_UNSUPPORTED, cause);
    refused_collections++;
}

static fw_states *begin_roots(void)
{
    emitter_begin(e, 1, 16, FROM_SP);
    emit_move(e, preserved[0], SP);
    fw_states_begin(e->states, emit_call(e, expect_no_collection), 0);
    emit_return(e);
    fw_states_roots(e->states);
    return e->states;
}

static void roots(void)
{
    fw_states *states = begin_roots();
    fw_states_slot(states, FW_TYPE_REFERENCE, preserved[0], e->arguments + RETURN_SLOT);
    call_code(publish(NULL), (uintptr_t)"return address");
    fw_states_register(begin_roots(), FW_TYPE_REFERENCE, RESULT);
    call_code(publish(NULL), (uintptr_t)"does not preserve");
    EXPECT(refused_collections == 2);
}

int main(void)
{
    start_runtime((fw_deopt_options){.resume = never});
    slots(FROM_SP);
    slots(FROM_FP);
    values();
    places();
    roots();
    fw_deopt *other;
    fw_deopt_thread *again;
    EXPECT_REFUSAL(fw_deopt_create(jit, NULL, &other, &error), FW_ERROR_ARGUMENT, "`resume`");
    EXPECT_REFUSAL(fw_deopt_attach(deopt, NULL, &again, &error), FW_ERROR_BUSY, "already");
    stop_runtime();
    EXPECT(released_count() == 4);
    return 0;
}
