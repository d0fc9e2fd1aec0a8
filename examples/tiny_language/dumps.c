/* A compilation that fails costs only speed. It leaves a dump, and a trace from another process. */
#include <stdio.h>
#include <string.h>

#include "language.h"

#define COMPILER "tiny_language"

struct inputs {
    uint32_t function, is_reckless;
    struct instruction code[FUNCTION_COUNT][MAX_CODE];
};

bool translate_or_dump(struct function *function)
{
    fw_replay *dump;
    fw_error failure;
    if (fw_replay_protect(COMPILER, translate, function, &dump, &failure) == FW_OK)
        return true;
    printf("  %s stays in the interpreter: %s\n", function->name, failure.message);
    if (!dump)
        return false;
    struct inputs inputs = {(uint32_t)(function - functions), .is_reckless = is_reckless};
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        memcpy(inputs.code[i], functions[i].code, sizeof inputs.code[i]);
    const char *path;
    char log[256];
    MUST(fw_replay_add(dump, "inputs", &inputs, sizeof inputs, &error));
    MUST(fw_replay_save(dump, NULL, &path, &error));
    snprintf(log, sizeof log, "%s.log", path);
    MUST(fw_replay_rerun((const char *[]){"/proc/self/exe", "replay", path, NULL}, log, &error));
    printf("  see %s and %s\n", path, log);
    fw_replay_destroy(dump);
    return false;
}

int replay(const char *path)
{
    fw_replay *dump;
    size_t size;
    MUST(fw_replay_load(path, COMPILER, &dump, &error));
    const struct inputs *inputs = fw_replay_find(dump, "inputs", &size);
    if (size != sizeof *inputs || inputs->function >= FUNCTION_COUNT)
        errx(1, "%s: its inputs are not this program's", path);
    if (!fw_replay_is_same_build(dump, translate))
        puts("another build has written this dump");
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        memcpy(functions[i].code, inputs->code[i], sizeof inputs->code[i]);
    is_reckless = inputs->is_reckless;
    is_traced = true;
    fw_error failure;
    fw_status status =
        fw_replay_protect(COMPILER, translate, &functions[inputs->function], NULL, &failure);
    puts(status == FW_OK ? "it compiles" : failure.message);
    fw_replay_destroy(dump);
    return status != FW_OK;
}
