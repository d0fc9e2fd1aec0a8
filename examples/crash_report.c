/* A runtime that survives a crash of its optimizer, and leaves a report that says what went wrong:
 *
 *     ./crash_report && framewright report crash-crash_report-*.jsonl
 */
#include <err.h>
#include <stdio.h>

#include <framewright/crash.h>

struct function {
    const char *name;
    const char *code;
    int *volatile loop_counts; /* NULL until it has run */
};

static void hoist_invariants(struct function *function)
{
    FW_PHASE("hoisting", NULL);
    function->loop_counts[0]++; /* NOLINT(*NullDereference): the bug */
}

static void optimize(void *argument)
{
    struct function *function = argument;
    FW_PHASE("optimizing", function->name);
    hoist_invariants(function);
}

static void dump_function(void *argument, fw_crash_dump *dump, const fw_fault *fault)
{
    (void)fault;
    fw_crash_dump_text(dump, "bytecode", ((const struct function *)argument)->code);
}

static fw_verdict report_and_give_up(void *argument, fw_fault *fault)
{
    (void)argument;
    fw_crash_report("the optimizer failed", fault);
    return FW_FAULT_RETURN;
}

int main(void)
{
    struct function rehash = {"rehash", "loop\n  local.get 0\n  br_if 0\nend\n", NULL};
    fw_error error;
    if (fw_crash_install(NULL, &error) != FW_OK ||
        fw_crash_annotate("build", "2.1-beta", &error) != FW_OK ||
        fw_crash_add_agent("function", dump_function, &rehash, &error) != FW_OK)
        errx(1, "%s", error.message);

    fw_crash_event("hot", rehash.name);
    if (fw_protected_call(optimize, report_and_give_up, &rehash, &error) != FW_OK)
        printf("%s stays in the interpreter: %s\n", rehash.name, error.message);
    fw_crash_remove_agent(dump_function, &rehash);
    return 0;
}
