// An exception from a host function passes through both tiers, and the engine goes on.
#include <framewright/wasm.h>

#include <fstream>
#include <iterator>
#include <string>

static fw_status call_back(void *, fw_wasm_instance *caller, fw_wasm_value *values, fw_error *error)
{
    if (values->i32-- == 0)
        throw 42;
    return fw_wasm_call(fw_wasm_find(caller, "through")->function, "i:i", values, error);
}

static bool survives(const std::string &bytes, fw_wasm_tier tier)
{
    fw_wasm_options options{};
    options.size = sizeof options;
    options.tier = tier;
    options.jit = "sync,threshold=30";
    fw_wasm *engine;
    fw_wasm_module *module;
    fw_wasm_instance *instance;
    if (fw_wasm_create(&options, &engine, nullptr) != FW_OK ||
        fw_wasm_define(engine, "host", "call", "i:i", call_back, nullptr, nullptr) != FW_OK ||
        fw_wasm_load(engine, "embedded", bytes.data(), bytes.size(), &module, nullptr) != FW_OK ||
        fw_wasm_instantiate(module, nullptr, &instance, nullptr) != FW_OK)
        return false;
    int caught = 0;
    fw_wasm_value value{};
    for (int depth = 0; depth < 20; depth++) {
        try {
            value.i32 = depth;
            fw_wasm_call(fw_wasm_find(instance, "through")->function, "i:i", &value, nullptr);
        } catch (int number) {
            caught += number == 42;
        }
    }
    value.i32 = -1;
    bool traps = fw_wasm_call(fw_wasm_find(instance, "peek")->function, "i:i", &value, nullptr) ==
                 FW_ERROR_TRAP;
    int guests = 0;
    for (const fw_wasm_frame *frame = fw_wasm_last_trap(engine)->innermost; frame;
         frame = frame->caller)
        guests += frame->function != nullptr;
    fw_wasm_destroy(engine);
    return caught == 20 && traps && guests == 1;
}

int main(int, char **argv)
{
    std::ifstream file(argv[1]);
    std::string bytes(std::istreambuf_iterator<char>(file), {});
    return !(survives(bytes, FW_WASM_TIER_INTERP) && survives(bytes, FW_WASM_TIER_JIT) &&
             survives(bytes, FW_WASM_TIER_AUTO));
}
