// Threads that compile, exit to the interpreter, trap and throw: soak EMBEDDED_MODULE SECONDS
// It prints its rounds and its resident kilobytes twenty times.
#include <err.h>
#include <framewright/wasm.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

static std::atomic<bool> is_over;
static std::atomic<long> rounds;

static fw_status throw_if_odd(void *, fw_wasm_instance *, fw_wasm_value *values, fw_error *)
{
    if (values->i32 % 2 != 0)
        throw std::runtime_error("odd");
    return FW_OK;
}

// -1 for a trap, and -2 for an exception.
static int call(fw_wasm_instance *instance, const char *name, int argument)
try {
    fw_wasm_value value = {};
    value.i32 = argument;
    return fw_wasm_call(fw_wasm_find(instance, name)->function, "i:i", &value, nullptr) == FW_OK
               ? value.i32
               : -1;
} catch (const std::runtime_error &) {
    return -2;
}

static void work(const std::string &bytes)
{
    for (; !is_over; rounds++) {
        fw_wasm_options options = {};
        options.size = sizeof options;
        options.jit = "eager,threshold=5,deopt-every=7";
        fw_wasm *engine;
        fw_wasm_module *module;
        fw_wasm_instance *instance;
        fw_error error;
        if (fw_wasm_create(&options, &engine, &error) != FW_OK ||
            fw_wasm_define(engine, "host", "call", "i:i", throw_if_odd, nullptr, &error) != FW_OK ||
            fw_wasm_load(engine, "soak", bytes.data(), bytes.size(), &module, &error) != FW_OK ||
            fw_wasm_instantiate(module, nullptr, &instance, &error) != FW_OK)
            errx(1, "%s", error.message);
        for (int i = 0; i < 400; i++) {
            if (call(instance, "fib", 12) != 144 || call(instance, "peek", -1) != -1 ||
                call(instance, "through", i) != (i % 2 ? -2 : i + 1))
                errx(1, "a result is wrong");
        }
        fw_wasm_destroy(engine);
    }
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    std::ostringstream bytes;
    bytes << std::ifstream(arguments[1]).rdbuf();
    std::thread threads[] = {std::thread(work, bytes.str()), std::thread(work, bytes.str())};
    for (int i = 0; i < 20; i++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50 * std::stol(arguments[2])));
        long pages;
        std::ifstream("/proc/self/statm") >> pages >> pages;
        printf("%ld %ld\n", rounds.load(), pages * getpagesize() / 1024);
        fflush(stdout);
    }
    is_over = true;
    for (std::thread &thread : threads)
        thread.join();
    return 0;
}
