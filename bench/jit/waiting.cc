// waiting COUNT: publishes functions with lines for gdb, one by one, and waits in the last of them
// until its input ends. It prints a line when it is there.
#include <sys/prctl.h>
#include <unistd.h>

#include "functions.h"

static void wait_for_input()
{
    puts("waiting");
    fflush(stdout);
    getchar();
}

int main(int, char **arguments)
try {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    Functions functions("ours", std::stoul(arguments[1]));
    MUST(fw_jit_enable(functions.jit, FW_JIT_GDB, &error));
    assemble_caller(&functions.a, 0, 0);
    for (uint32_t i = 0; i < functions.all.size(); i++) {
        functions.place(i);
        fw_position positions[] = {{0, 3 * i + 1, 0, 0, nullptr}, {1, 3 * i + 2, 0, 0, nullptr}};
        fw_function function = function_at(functions.all[i].code, functions.a.size,
                                           functions.all[i].name, functions.a.frame);
        function.file = "program.js";
        function.positions = positions;
        function.position_count = 2;
        MUST(fw_jit_publish(functions.jit, &function, 1, nullptr, &error));
    }
    if (functions.all.empty())
        wait_for_input();
    else
        reinterpret_cast<void (*)(void (*)())>(functions.all.back().code)(wait_for_input);
} catch (...) {
    return 2;
}
