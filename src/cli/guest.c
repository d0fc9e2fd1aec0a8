#include "cli/guest.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/text.h"
#include "wasm/wasi/wasi.h"

enum { EXIT_TRAP = 128 + SIGABRT, MAX_VALUES = 1000, SHOWN_REPEATS = 3 };

static bool is_same_place(const fw_wasm_frame *a, const fw_wasm_frame *b)
{
    return b && b->function && strcmp(a->function, b->function) == 0 && a->line == b->line &&
           a->column == b->column;
}

static void print_frame(const fw_wasm_frame *frame, unsigned number, const char *module)
{
    fprintf(stderr, "  #%-2u ", number);
    text_print(stderr, frame->function);
    fputs(" at ", stderr);
    text_print(stderr, frame->file ?: module);
    if (!frame->file || strcmp(frame->file, module) == 0)
        fprintf(stderr, ":0x%x", frame->line);
    else if (frame->line)
        fprintf(stderr, frame->column ? ":%u:%u" : ":%u", frame->line, frame->column);
    fprintf(stderr, " (%s)%s\n", frame->is_interpreted ? "interpreted" : "compiled",
            frame->is_inlined ? " [inlined]" : "");
}

static void print_stack(const fw_wasm_trap *trap, const char *module)
{
    unsigned number = 0;
    unsigned repeats = 0;
    for (const fw_wasm_frame *frame = trap->innermost, *next; frame; frame = next) {
        for (next = frame->caller; next && !next->function;)
            next = next->caller;
        if (repeats++ < SHOWN_REPEATS)
            print_frame(frame, number, module);
        number++;
        if (is_same_place(frame, next))
            continue;
        if (repeats > SHOWN_REPEATS)
            fprintf(stderr, "      and %u more of the same\n", repeats - SHOWN_REPEATS);
        repeats = 0;
    }
    if (trap->is_cut)
        fputs("      the stack goes on\n", stderr);
}

static int status_of_failure(struct guest *guest, const fw_wasm *engine, fw_status status,
                             const fw_error *error)
{
    guest->has_lacked_memory =
        status == FW_ERROR_MEMORY ||
        (status == FW_ERROR_TRAP && fw_wasm_last_trap(engine)->cause == FW_WASM_TRAP_OUT_OF_MEMORY);
    if (status != FW_ERROR_TRAP)
        return status == FW_ERROR_ARGUMENT ? cli_bad_usage(guest->command, "%s", error->message)
                                           : cli_fail(error);
    const fw_wasm_trap *trap = fw_wasm_last_trap(engine);
    /* Only 8 bits reach the parent, and a failure must not become a success. */
    if (trap->cause == FW_WASM_TRAP_EXITED)
        return trap->exit_code > UINT8_MAX ? (int)(trap->exit_code & UINT8_MAX) ?: 1
                                           : (int)trap->exit_code;
    if (guest->is_quiet) {
        printf("trap: %s\n", trap->message);
    } else {
        cli_message("%s: trap: %s", *guest->arguments, trap->message);
        print_stack(trap, *guest->arguments);
    }
    return EXIT_TRAP;
}

static bool parse_value(char type, const char *text, fw_wasm_value *value)
{
    char *end = NULL;
    errno = 0;
    if (type == 'f') {
        value->f32 = strtof(text, &end);
    } else if (type == 'F') {
        value->f64 = strtod(text, &end);
    } else if (type == 'i' || type == 'I') {
        bool is_negative = strchr(text, '-');
        int base = strpbrk(text, "xX") ? 16 : 10;
        value->bits =
            is_negative ? (uint64_t)strtoll(text, &end, base) : strtoull(text, &end, base);
        if (errno ||
            (type == 'i' && (is_negative ? value->i64 < INT32_MIN : value->bits > UINT32_MAX)))
            return false;
    } else {
        return strcmp(text, "null") == 0;
    }
    return end != text && !*end;
}

static void print_value(char type, fw_wasm_value value)
{
    if (type == 'i' || type == 'I')
        printf("%" PRId64 "\n", type == 'i' ? value.i32 : value.i64);
    else if (type == 'f' || type == 'F')
        printf("%.*g\n", type == 'f' ? 9 : 17, type == 'f' ? (double)value.f32 : value.f64);
    else
        puts(value.bits ? "a reference" : "null");
}

static int parse_values(const struct guest *guest, const fw_wasm_export *export,
                        fw_wasm_value *values)
{
    size_t wanted = strcspn(export->type, ":");
    size_t given = 0;
    while (guest->arguments[given + 1])
        given++;
    if (given != wanted)
        return cli_bad_usage(guest->command, "%s takes %zu arguments, not %zu", export->name,
                             wanted, given);
    for (size_t i = 0; i < wanted; i++) {
        char type = export->type[i];
        if (!parse_value(type, guest->arguments[i + 1], &values[i]))
            return cli_bad_usage(guest->command, "argument %zu of %s must be %s, not '%s'", i + 1,
                                 export->name,
                                 type == 'i'          ? "an integer of 32 bits"
                                 : type == 'I'        ? "an integer of 64 bits"
                                 : strchr("fF", type) ? "a number"
                                                      : "null",
                                 guest->arguments[i + 1]);
    }
    return EXIT_SUCCESS;
}

static int refuse_export(const struct guest *guest, const fw_wasm_instance *instance,
                         const char *name)
{
    char names[600] = "";
    struct writer out = writer_of(names, sizeof names - sizeof "...");
    const fw_wasm_export *export;
    for (size_t i = 0; !out.failed && (export = fw_wasm_export_at(instance, i)); i++) {
        write_text(&out, export->function && out.size ? ", " : "");
        write_text(&out, export->function ? export->name : "");
    }
    cli_message("%s exports no function %s; %s%s%s", *guest->arguments, name,
                out.size ? "--invoke can call " : "it exports none", names,
                out.failed ? "..." : "");
    return EXIT_BAD_INPUT;
}

static int call_entry(struct guest *guest, fw_wasm *engine, const fw_wasm_instance *instance)
{
    const char *name = guest->invoked ?: "_start";
    const fw_wasm_export *export = fw_wasm_find(instance, name);
    const fw_wasm_export *initialize = fw_wasm_find(instance, "_initialize");
    static fw_wasm_value values[MAX_VALUES]; /* perf copies only 8 KB of the stack */
    fw_error error;
    if (!export || !export->function)
        return refuse_export(guest, instance, name);
    if (guest->invoked && strcmp(export->type, ":") != 0 &&
        parse_values(guest, export, values) != EXIT_SUCCESS)
        return EXIT_BAD_USAGE;
    guest->has_run = true;
    fw_status status = initialize && initialize != export && strcmp(initialize->type, ":") == 0
                           ? fw_wasm_call(initialize->function, ":", NULL, &error)
                           : FW_OK;
    status =
        status
            ?: fw_wasm_call(export->function, guest->invoked ? export->type : ":", values, &error);
    if (status != FW_OK)
        return status_of_failure(guest, engine, status, &error);
    const char *results = strchr(export->type, ':') + 1;
    for (size_t i = 0; results[i]; i++)
        print_value(results[i], values[i]);
    return EXIT_SUCCESS;
}

int guest_run(struct guest *guest)
{
    fw_wasi_options wasi = {sizeof wasi, (const char *const *)guest->arguments,
                            guest->environment.items, guest->folders.items};
    fw_wasm *engine;
    fw_wasm_module *module;
    fw_wasm_instance *instance;
    fw_error error;
    fw_status status = fw_wasm_create(&guest->options, &engine, &error);
    if (status == FW_OK && guest->spares_files)
        wasi_forbid_changes(engine, &guest->has_tried_to_change_files);
    status = status
                 ?: fw_wasm_load(engine, *guest->arguments, guest->module.data, guest->module.size,
                                 &module, &error);
    status = status ?: fw_wasm_instantiate(module, &wasi, &instance, &error);
    guest->has_run = status == FW_ERROR_TRAP;
    int result = status == FW_OK ? call_entry(guest, engine, instance)
                                 : status_of_failure(guest, engine, status, &error);
    fflush(stdout);
    fw_wasm_destroy(engine);
    return result;
}
