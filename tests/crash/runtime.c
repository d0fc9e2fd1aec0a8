/* A runtime that uses all of crash.h: runtime NAME [PATH] */
#include <fcntl.h>
#include <framewright/crash.h>
#include <signal.h>
#include <sys/resource.h>

#ifdef __arm__
#include "scenario.h"
#else
#include "mixed_stack.h"
#endif

/* NOLINTBEGIN(clang-analyzer-*,misc-no-recursion): faults on purpose */
static fw_crash_options options = {sizeof options, .agent_time_ms = 200};
static volatile int zero;

FRAME void bad_write(void)
{
    *nowhere = 1;
}

FRAME void collect(void)
{
    FW_PHASE("collecting", NULL);
    wait_for_ever();
}

FRAME void optimize(void)
{
    FW_PHASE("optimizer", NULL);
    {
        FW_PHASE("inlining", NULL);
    }
    FW_PHASE("partial redundancy elimination", NULL);
    bad_write();
}

FRAME void phases(void)
{
    start_thread("collector", collect);
    settle();
    need(fw_crash_annotate("tier", "1", NULL) == FW_OK &&
         fw_crash_annotate("gone", "soon", NULL) == FW_OK &&
         fw_crash_annotate("tier", "2", NULL) == FW_OK &&
         fw_crash_annotate("script", "\"a\"\n\xff", NULL) == FW_OK &&
         fw_crash_annotate("gone", NULL, NULL) == FW_OK);
    for (int i = 0; i < 2000; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i);
        fw_crash_event("collected", text);
    }
    FW_PHASE("compiling", "rehash");
    optimize();
}

FRAME void broken_phases(void)
{
    fw_phase outer;
    fw_phase inner;
    fw_phase_enter(&outer, "outer", NULL);
    fw_phase_enter(&inner, "inner", (const char *)nowhere);
    memset(&outer, 0x41, sizeof outer);
    bad_write();
}

#ifndef __arm__
FRAME void wait_in_script(void)
{
    interpret(wait_for_ever);
}

FRAME void generated(void)
{
    static const char bytecode[4];
    fw_code *code;
    mixed_publish();
    fw_function function = {sizeof function, "brief", bytecode, 4,
                            .flags = FW_FUNCTION_INTERPRETED};
    need(fw_jit_publish(mixed_jit, &function, 1, &code, NULL) == FW_OK);
    fw_jit_retire(mixed_jit, code);
    start_thread("script", wait_in_script);
    settle();
    interpret(bad_write);
}
#endif

static void dump_section(void *text, fw_crash_dump *dump, const fw_fault *fault)
{
    fw_crash_dump_text(dump, "graph", text);
    fw_crash_dump_text(dump, "graph", fault && fault->address == nowhere ? " with its fault" : "");
}

/* It copies the report as it finds it on disk. */
static void dump_file(void *unused, fw_crash_dump *dump, const fw_fault *fault)
{
    (void)unused, (void)fault;
    char bytes[4096];
    int fd = open(options.path, O_RDONLY);
    for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0;)
        fw_crash_dump_file(dump, "copy", bytes, (size_t)size);
}

static void lose_a_file(void *unused, fw_crash_dump *dump, const fw_fault *fault)
{
    (void)unused, (void)fault;
    need(!fw_crash_dump_file(dump, "no/folder", "x", 1) &&
         fw_crash_dump_file(dump, "kept", "x", 1));
}

FRAME void recurse(void)
{
    volatile char frame[200];
    frame[0] = 0;
    if (!zero)
        recurse();
    zero = frame[0] != 0;
}

FRAME void deadlock(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock);
}

FRAME void spin(void)
{
    while (!zero) {
    }
}

FRAME void leave(void)
{
    exit(0);
}

static void dump_badly(void *function, fw_crash_dump *dump, const fw_fault *fault)
{
    (void)fault;
    fw_crash_dump_text(dump, "begun", "x");
    ((void (*)(void))function)();
}

FRAME void agents(void)
{
    static const struct scenario bad[] = {SCENARIO(bad_write), SCENARIO(abort), SCENARIO(recurse),
                                          SCENARIO(deadlock),  SCENARIO(spin),  SCENARIO(leave)};
    need(fw_crash_add_agent("file", dump_file, NULL, NULL) == FW_OK &&
         fw_crash_add_agent("loss", lose_a_file, NULL, NULL) == FW_OK);
    for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++)
        need(fw_crash_add_agent(bad[i].name, dump_badly, (void *)bad[i].run, NULL) == FW_OK);
    need(fw_crash_add_agent("section", dump_section, "v1 = add v2, v3", NULL) == FW_OK &&
         fw_crash_add_agent("removed", dump_section, NULL, NULL) == FW_OK);
    fw_crash_remove_agent(dump_section, NULL);
    bad_write();
}

FRAME void asks(void)
{
    start_thread("collector", collect);
    settle();
    need(fw_crash_report("no progress", NULL));
    need(fw_crash_report(NULL, NULL));
    need(setuid(getuid()) == 0); /* libc has its signal back */
}

FRAME void is_asked(void)
{
    options.report_signal = SIGUSR2;
    need(fw_crash_install(&options, NULL) == FW_OK);
    raise(SIGUSR2);
}

FRAME void with_environment(void)
{
    options.flags = FW_CRASH_WITH_ENVIRONMENT;
    need(fw_crash_install(&options, NULL) == FW_OK);
    bad_write();
}

static void call(void *function)
{
    ((void (*)(void))function)();
}

static fw_verdict report_and_return(void *unused, fw_fault *fault)
{
    (void)unused;
    fw_crash_report("the compiler failed", fault);
    return FW_FAULT_RETURN;
}

static fw_verdict pass(void *unused, fw_fault *fault)
{
    (void)unused, (void)fault;
    return FW_FAULT_PASS;
}

FRAME fw_verdict fail_too(void *unused, fw_fault *fault)
{
    (void)unused, (void)fault;
    return (fw_verdict)*nowhere;
}

FRAME void reports_and_survives(void)
{
    need(fw_protected_call(call, report_and_return, (void *)optimize, NULL) == FW_ERROR_FAULT);
    need(fw_protected_call(call, NULL, (void *)recurse, NULL) == FW_ERROR_FAULT);
}

FRAME void passes(void)
{
    fw_protected_call(call, pass, (void *)bad_write, NULL);
}

FRAME void handler_faults(void)
{
    fw_protected_call(call, fail_too, (void *)bad_write, NULL);
}

FRAME void disk_full(void)
{
    need(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1800, 1800}) == 0);
    bad_write();
}

FRAME void reuses_standard_error(void)
{
    need(freopen("data", "w", stderr) && fileno(stderr) == STDERR_FILENO);
    bad_write();
}

FRAME void folder_gone(void)
{
    need(rmdir(options.path) == 0);
    bad_write();
}
/* NOLINTEND(clang-analyzer-*,misc-no-recursion) */

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
#ifndef __arm__
        SCENARIO(generated),
#endif
        SCENARIO(bad_write),
        SCENARIO(phases),
        SCENARIO(broken_phases),
        SCENARIO(agents),
        SCENARIO(asks),
        SCENARIO(is_asked),
        SCENARIO(with_environment),
        SCENARIO(reports_and_survives),
        SCENARIO(passes),
        SCENARIO(handler_faults),
        SCENARIO(disk_full),
        SCENARIO(reuses_standard_error),
        SCENARIO(folder_gone)};
    fw_error error;
    need(count > 1);
    options.path = arguments[2];
    if (fw_crash_install(&options, &error) != FW_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    RUN_SCENARIO(scenarios, arguments[1]);
    return 0;
}
