/* Differential fuzzing: generated modules must do the same in the interpreter and under each way of
 * compiling. tiers_fuzzer FIRST_SEED COUNT [FOLDER] also saves the modules in the folder. */
#include <framewright/wasm.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "modules.h"

enum { ROUNDS = 5, MAX_CALLS = ROUNDS * 8, MAX_VALUES = 24, SEEN_MEMORY = 1024, ENGINE_LIFE = 40 };

/* A store that is dead may take another's place in a trap, so those ways do not compare stacks. */
static const struct way {
    fw_wasm_tier tier;
    bool has_same_stacks;
    const char *options;
    unsigned flags;
} ways[] = {
    {FW_WASM_TIER_INTERP, true, "", 0},
    {FW_WASM_TIER_JIT, false, "verify", 0},
    {FW_WASM_TIER_JIT, true, "verify,disable=all", FW_WASM_GUARD_PAGES},
    {FW_WASM_TIER_AUTO, false, "verify,sync,threshold=60", FW_WASM_GUARD_PAGES},
    {FW_WASM_TIER_AUTO, true, "verify,sync,threshold=7,eager,disable=dse", 0},
    {FW_WASM_TIER_AUTO, false, "verify,sync,threshold=2,eager,deopt-every=7", 0},
    {FW_WASM_TIER_AUTO, false, "threshold=1,deopt-every=1,disable=fold+dce", 0},
};

struct outcome {
    uint64_t results, state, stack;
    int cause; /* -1 if it returned */
};

static _Atomic unsigned warnings;
static unsigned long calls, traps;

static void warn(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "%s\n", message);
    warnings++;
}

/* It changes memory, and sometimes calls back. */
static fw_status mix(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                     fw_error *error)
{
    (void)context;
    size_t size;
    uint64_t hash = hash_add((uint32_t)values[0].i32, values[1].bits);
    fw_wasm_memory(caller, &size)[hash % 48] ^= (uint8_t)(hash >> 8);
    values->bits = hash;
    const fw_wasm_export *export = fw_wasm_find(caller, "f1");
    fw_wasm_value arguments[MAX_VALUES] = {0};
    return hash % 8 == 0 ? fw_wasm_call(export->function, export->type, arguments, error) : FW_OK;
}

static uint64_t add_value(uint64_t hash, char type, fw_wasm_value value)
{
    bool is_nan = (type == 'f' && isnan(value.f32)) || (type == 'F' && isnan(value.f64));
    return hash_add(hash, is_nan ? 1 : value.bits);
}

static struct outcome call(const fw_wasm *engine, const fw_wasm_instance *instance,
                           const fw_wasm_export *export, uint64_t seed)
{
    struct outcome outcome = {.cause = -1};
    fw_wasm_value values[MAX_VALUES];
    for (size_t i = 0; i < MAX_VALUES; i++)
        values[i].bits = hash_add(seed, i) >> hash_add(i, seed) % 64;
    fw_wasm_find(instance, "g0")->global->bits = 20 + hash_add(seed, 0) % 200;
    if (fw_wasm_call(export->function, export->type, values, NULL) == FW_OK) {
        const char *results = strchr(export->type, ':') + 1;
        for (size_t i = 0; results[i]; i++)
            outcome.results = add_value(outcome.results, results[i], values[i]);
    } else {
        const fw_wasm_trap *trap = fw_wasm_last_trap(engine);
        unsigned depth = 0;
        outcome.cause = (int)trap->cause;
        for (const fw_wasm_frame *frame = trap->innermost; frame && depth < 8;
             frame = frame->caller) {
            if (frame->function && ++depth)
                outcome.stack =
                    hash_bytes(outcome.stack + frame->line, bytes_of_string(frame->function));
        }
    }
    size_t size;
    const uint8_t *memory = fw_wasm_memory(instance, &size);
    outcome.state = hash_bytes(size, (struct bytes){memory, SEEN_MEMORY});
    for (size_t i = 0; (export = fw_wasm_export_at(instance, i))->global; i++)
        outcome.state = add_value(outcome.state, *export->type, *export->global);
    return outcome;
}

static size_t observe(fw_wasm *engine, struct bytes bytes, uint64_t seed, struct outcome *outcomes)
{
    fw_wasm_module *module;
    fw_wasm_instance *instance;
    fw_error error;
    if (fw_wasm_load(engine, "generated", bytes.data, bytes.size, &module, &error) != FW_OK ||
        fw_wasm_instantiate(module, NULL, &instance, &error) != FW_OK) {
        fprintf(stderr, "seed %" PRIu64 ": %s\n", seed, error.message);
        exit(2);
    }
    size_t count = 0;
    const fw_wasm_export *export;
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; (export = fw_wasm_export_at(instance, i)); i++) {
            if (export->function)
                outcomes[count] = call(engine, instance, export, hash_add(seed, count)), count++;
        }
    }
    fw_wasm_instance_destroy(instance);
    return count;
}

static bool agrees(fw_wasm **engines, struct bytes module, uint64_t seed)
{
    struct outcome right[MAX_CALLS];
    struct outcome seen[MAX_CALLS];
    size_t count = observe(engines[0], module, seed, right);
    for (size_t way = 1; way < COUNT_OF(ways); way++) {
        observe(engines[way], module, seed, seen);
        for (size_t i = 0; i < count; i++) {
            const char *difference = seen[i].cause != right[i].cause       ? "trap"
                                     : seen[i].results != right[i].results ? "results"
                                     : seen[i].state != right[i].state     ? "state"
                                     : ways[way].has_same_stacks && seen[i].stack != right[i].stack
                                         ? "stack"
                                         : NULL;
            if (difference)
                return printf("seed %" PRIu64 ": call %zu has another %s with %s\n", seed, i,
                              difference, ways[way].options) == 0;
        }
    }
    calls += count;
    for (size_t i = 0; i < count; i++)
        traps += right[i].cause >= 0;
    return true;
}

static void save(const char *folder, uint64_t seed, struct bytes module)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%" PRIu64 ".wasm", folder, seed);
    FILE *file = fopen(path, "w");
    if (!file || fwrite(module.data, 1, module.size, file) != module.size || fclose(file) != 0) {
        perror(path);
        exit(2);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return fprintf(stderr, "usage: %s FIRST_SEED COUNT [FOLDER]\n", *argv), 2;
    uint64_t first = strtoull(argv[1], NULL, 10);
    uint64_t end = first + strtoull(argv[2], NULL, 10);
    uint64_t seed = first;
    fw_wasm *engines[COUNT_OF(ways)] = {0};
    bool is_right = true;
    for (; is_right && warnings == 0 && seed < end; seed++) {
        for (size_t i = 0; (seed - first) % ENGINE_LIFE == 0 && i < COUNT_OF(ways); i++) {
            fw_wasm_options options = {sizeof options, ways[i].tier, ways[i].options, .warn = warn,
                                       .flags = ways[i].flags};
            fw_wasm_destroy(engines[i]);
            if (fw_wasm_create(&options, &engines[i], NULL) != FW_OK ||
                fw_wasm_define(engines[i], "host", "mix", "iI:I", mix, NULL, NULL) != FW_OK)
                return 2;
        }
        struct writer module = generate_module(seed);
        if (argc > 3)
            save(argv[3], seed, writer_bytes(&module));
        is_right = agrees(engines, writer_bytes(&module), seed);
        writer_deinit(&module);
    }
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        fw_wasm_destroy(engines[i]);
    printf("%" PRIu64 " modules, %lu calls, %lu traps\n", seed - first, calls, traps);
    return !is_right || warnings > 0;
}
