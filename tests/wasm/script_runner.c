/* Runs the commands that wast2json writes, through the public interface, and prints how many
 * assertions held: script_runner TIER OPTIONS SPECTEST.wasm SCRIPT.json... */
#include <fenv.h>
#include <framewright/wasm.h>
#include <jansson.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

#include "base/file.h"

enum { MAX_VALUES = 1000 };

struct script {
    fw_wasm *engine;
    fw_wasm_instance *latest;
    json_t *named; /* addresses of instances */
    fw_error error;
};

static unsigned warnings;

static void warn(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "%s\n", message);
    warnings++;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static fw_status load(struct script *script, const char *path, fw_wasm_module **module)
{
    struct bytes bytes;
    if (file_map(path, &bytes, &script->error) != FW_OK)
        return FW_ERROR_SYSTEM;
    fw_status status =
        fw_wasm_load(script->engine, path, bytes.data, bytes.size, module, &script->error);
    file_unmap(bytes);
    return status;
}

static fw_status instantiate(struct script *script, const char *path, fw_wasm_instance **instance)
{
    fw_wasm_module *module;
    fw_status status = load(script, path, &module);
    return status ?: fw_wasm_instantiate(module, NULL, instance, &script->error);
}

static fw_wasm_instance *instance_named(const struct script *script, const char *name)
{
    return *name ? (fw_wasm_instance *)json_integer_value(json_object_get(script->named, name))
                 : script->latest;
}

/* An externref of 0 is not null. */
static uint64_t bits_of(const json_t *value)
{
    const char *text = text_at(value, "value");
    return strcmp(text, "null") == 0
               ? 0
               : strtoull(text, NULL, 10) + (strcmp(text_at(value, "type"), "externref") == 0);
}

static bool matches(const json_t *wanted, fw_wasm_value found)
{
    const char *text = text_at(wanted, "value");
    if (strncmp(text, "nan:", strlen("nan:")) != 0)
        return bits_of(wanted) == found.bits;
    bool is_wide = strcmp(text_at(wanted, "type"), "f64") == 0;
    uint64_t quiet = is_wide ? 0x7ff8000000000000 : 0x7fc00000;
    uint64_t magnitude = found.bits & (is_wide ? INT64_MAX : ~(1ULL << 31));
    return (strcmp(text, "nan:canonical") == 0 ? magnitude : magnitude & quiet) == quiet;
}

static fw_status act(struct script *script, const json_t *action, fw_wasm_value *values)
{
    const fw_wasm_instance *instance = instance_named(script, text_at(action, "module"));
    const json_t *field = json_object_get(action, "field");
    struct bytes name = {(const uint8_t *)json_string_value(field), json_string_length(field)};
    const fw_wasm_export *export;
    for (size_t i = 0; instance && (export = fw_wasm_export_at(instance, i)); i++) {
        if (!bytes_equal(name, (struct bytes){(const uint8_t *)export->name, export->name_size}))
            continue;
        if (export->global)
            return *values = *export->global, FW_OK;
        const json_t *arguments = json_object_get(action, "args");
        for (size_t j = 0; j < json_array_size(arguments); j++)
            values[j].bits = bits_of(json_array_get(arguments, j));
        return fw_wasm_call(export->function, export->type, values, &script->error);
    }
    return FW_ERROR_UNDEFINED;
}

/* The scripts add an element's index to some causes. */
static bool says(const struct script *script, const json_t *command)
{
    char cause[100];
    const char *text = text_at(command, "text");
    size_t length = strcspn(text, "0123456789");
    snprintf(cause, sizeof cause, "%.*s", (int)(length - (text[length] != 0)), text);
    return strstr(script->error.message, cause);
}

static bool holds_for_action(struct script *script, const json_t *command, const char *type)
{
    fw_wasm_value values[MAX_VALUES];
    fw_status status = act(script, json_object_get(command, "action"), values);
    if (strcmp(type, "assert_trap") == 0 || strcmp(type, "assert_exhaustion") == 0)
        return status == FW_ERROR_TRAP && says(script, command);
    const json_t *wanted = json_object_get(command, "expected");
    for (size_t i = 0;
         status == FW_OK && strcmp(type, "action") != 0 && i < json_array_size(wanted); i++) {
        snprintf(script->error.message, sizeof script->error.message, "result %zu is 0x%lx", i,
                 values[i].bits);
        if (!matches(json_array_get(wanted, i), values[i]))
            return false;
    }
    return status == FW_OK;
}

static bool holds(struct script *script, const json_t *command, const char *type)
{
    const char *path = text_at(command, "filename");
    const char *name = text_at(command, "name");
    fw_wasm_module *module;
    fw_wasm_instance *instance;
    if (json_object_get(command, "action"))
        return holds_for_action(script, command, type);
    if (strcmp(type, "register") == 0)
        return fw_wasm_register(instance_named(script, name), text_at(command, "as"), NULL) ==
               FW_OK;
    if (strcmp(type, "module") == 0)
        return instantiate(script, path, &script->latest) == FW_OK &&
               json_object_set_new(script->named, name, json_integer((intptr_t)script->latest)) ==
                   0;
    if (strcmp(type, "assert_invalid") == 0 || strcmp(type, "assert_malformed") == 0) {
        fw_status status = load(script, path, &module);
        return status == FW_ERROR_FORMAT || status == FW_ERROR_UNSUPPORTED;
    }
    bool is_trap = strcmp(type, "assert_uninstantiable") == 0;
    fw_status status = instantiate(script, path, &instance);
    return status != FW_OK && (status == FW_ERROR_TRAP) == is_trap && says(script, command);
}

/* What a host may do after it has made an engine. */
static void disturb_thread(void)
{
    enum { FLUSHES_SUBNORMALS = 0x8040 };
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGINT);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        signal(faults[i], SIG_DFL);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    _mm_setcsr(_mm_getcsr() | FLUSHES_SUBNORMALS);
}

/* A word may follow the number of the tier: "guarded" or "disturbed". */
int main(int argc, char **argv)
{
    unsigned passed = 0;
    unsigned failed = 0;
    fw_wasm_options options = {sizeof options, (fw_wasm_tier)strtol(argv[1], NULL, 10), argv[2],
                               .warn = warn};
    options.flags = strstr(argv[1], "guarded") ? FW_WASM_GUARD_PAGES : 0;
    for (int i = 4; i < argc; i++) {
        fesetenv(FE_DFL_ENV);
        struct script script = {.named = json_object()};
        json_t *root = json_load_file(argv[i], JSON_ALLOW_NUL, NULL);
        if (!root || fw_wasm_create(&options, &script.engine, &script.error) != FW_OK ||
            instantiate(&script, argv[3], &script.latest) != FW_OK ||
            fw_wasm_register(script.latest, "spectest", &script.error) != FW_OK)
            return fprintf(stderr, "%s: %s\n", argv[i], script.error.message), 1;
        if (strstr(argv[1], "disturbed"))
            disturb_thread();
        const json_t *commands = json_object_get(root, "commands");
        for (size_t j = 0; j < json_array_size(commands); j++) {
            const json_t *command = json_array_get(commands, j);
            const char *type = text_at(command, "type");
            script.error.message[0] = 0;
            if (strcmp(text_at(command, "module_type"), "text") == 0)
                continue;
            if (holds(&script, command, type)) {
                passed += strncmp(type, "assert", strlen("assert")) == 0;
                continue;
            }
            failed++;
            fprintf(stderr, "%s:%lld: %s '%s': %s\n", argv[i],
                    json_integer_value(json_object_get(command, "line")), type,
                    text_at(command, "text"), script.error.message);
        }
        fw_wasm_destroy(script.engine);
        json_decref(script.named);
        json_decref(root);
    }
    printf("%u\n", passed);
    return failed + warnings > 0;
}
