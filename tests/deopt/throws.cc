/* Exceptions from the interpreter, and from native code while parked. */
#include <stdexcept>

#include "heap.h"

namespace
{

fw_unit *unit;

fw_exit_end throw_from_interpreter(void *, fw_exit *)
{
    MUST(fw_unit_invalidate(unit, &error));
    collect();
    throw std::runtime_error("trap");
}

void throw_from_native(void *)
{
    throw 1;
}

void throw_from_callback(void *)
{
    fw_deopt_unpark(self, throw_from_native, nullptr);
}

volatile long sources[] = {101, 102, 103, 104, 105, 106};
volatile double fractions[] = {0.5, 0.25};

/* The compiler keeps what lives across the call in preserved registers. */
CALLS_CODE void catch_with_registers_in_use(const void *code)
{
    long a = sources[0], b = sources[1], c = sources[2], d = sources[3], f = sources[4];
    double x = fractions[0], y = fractions[1];
    bool is_caught = false;
    try {
        reinterpret_cast<void (*)(cell *)>(const_cast<void *>(code))(new_cell(7));
    } catch (const std::runtime_error &) {
        is_caught = true;
    }
    EXPECT(is_caught && a == 101 && b == 102 && c == 103 && d == 104 && f == 105);
    EXPECT(x == 0.5 && y == 0.25);
}

void *make_exiting()
{
    emitter_begin(e, 0x5555, 16, FROM_SP);
    emit_set(e, SCRATCH, 0xbad);
    for (unsigned i = 0; i < COUNT(preserved); i += 2) {
        if (e->saved >> i & 1)
            (preserved[i] < VECTOR ? emit_move : emit_to_vector)(e, preserved[i], SCRATCH);
    }
    emit_stub(e, FW_STUB_EXIT, 1);
    fw_states_frame(e->states, 1, 0);
    fw_states_register(e->states, FW_TYPE_REFERENCE, argument_registers[0]);
    return publish(&unit);
}

/* Only a running thread is asked to come to a safepoint. */
void expect_running()
{
    make_exiting();
    MUST(fw_unit_invalidate(unit, &error));
    EXPECT(poll_word == 1);
    fw_deopt_safepoint(self);
}

} // namespace

int main() // NOLINT(bugprone-exception-escape)
{
    fw_deopt_options options{};
    options.resume = throw_from_interpreter;
    start_runtime(options);
    catch_with_registers_in_use(make_exiting());
    EXPECT(heap.used == 1 && fw_deopt_reclaim(deopt) == 1);
    collect();
    EXPECT(heap.used == 0 && released_count() == 1);

    for (auto *function : {throw_from_native, throw_from_callback}) {
        try {
            fw_deopt_park(self, function, nullptr);
            return 1;
        } catch (int) {
            expect_running();
        }
    }
    stop_runtime();
    return 0;
}
