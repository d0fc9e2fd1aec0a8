/* sampled COUNT: takes that many samples by SIGPROF of a loop that lives in libc and libm. Prints
 * how many reach main: ours, and libgcc's. Ours must be the same from the cache as from a cursor.
 */
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unwind.h>

#include "../situations/situation.h"

static void *anchor;
static volatile int samples, ours, libgccs, guessed;
static sigjmp_buf after_fault;

static _Unwind_Reason_Code look_for_main(struct _Unwind_Context *context, void *left)
{
    bool is_main = _Unwind_GetIP(context) == (uintptr_t)anchor;
    libgccs += is_main;
    return is_main || --*(int *)left == 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Once, because a handler may take longer than a period under an emulator. */
static void set_timer(void)
{
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 1000}}, NULL) == 0);
}

static void on_fault(int number)
{
    siglongjmp(after_fault, number);
}

static void on_sample(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    void *pcs[2][MAX_FRAMES];
    int count = fw_backtrace_context(context, pcs[0], MAX_FRAMES);
    CHECK(fw_backtrace_context(context, pcs[1], MAX_FRAMES) == count);
    fw_cursor cursor;
    fw_cursor_init_context(&cursor, context, 0);
    int frames = 0;
    do {
        CHECK(frames < count && (uintptr_t)pcs[0][frames] == fw_cursor_pc(&cursor));
        CHECK(pcs[0][frames] == pcs[1][frames]);
        guessed += fw_cursor_found_by(&cursor) == FW_FOUND_BY_CODE;
        frames++;
    } while (fw_cursor_step(&cursor));
    CHECK(frames == count);
    bool reaches_main = has_frame(pcs[0], count, anchor);
    ours += reaches_main;

    /* From inside the handler, the same frames follow the signal frame. */
    int more = fw_backtrace(pcs[1], MAX_FRAMES);
    CHECK(more == count + 2 && pcs[1][2] == pcs[0][0] && pcs[1][more - 1] == pcs[0][count - 1]);

    signal(SIGSEGV, on_fault);
    if (sigsetjmp(after_fault, true) == 0)
        _Unwind_Backtrace(look_for_main, &(int){MAX_FRAMES});
    signal(SIGSEGV, SIG_DFL);
    samples++;
    set_timer();
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static NOINLINE void live_in_libc(int wanted)
{
    anchor = RETURN_ADDRESS();
    set_timer();
    for (unsigned round = 1; samples < wanted; round++) {
        size_t count = 8 + round % 40;
        double *numbers = malloc(count * sizeof *numbers);
        char *text = malloc(100 + round * 37 % 5000);
        CHECK(numbers && text);
        for (size_t i = 0; i < count; i++)
            numbers[i] = pow(fabs(sin((double)(round + i))), 1.5) + log(round) * exp(-(double)i);
        qsort(numbers, count, sizeof *numbers, compare);
        CHECK(snprintf(text, 100, "%u %s %g %.3e", round, "and", numbers[0], numbers[1]) > 0);
        free(numbers);
        free(text);
    }
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL) == 0);
}

int main(int count, char **arguments)
{
    struct sigaction action = {.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    CHECK(count == 2 && sigaction(SIGPROF, &action, NULL) == 0);
    _Unwind_Backtrace(look_for_main, &(int){1}); /* it binds its symbols */
    live_in_libc((int)strtol(arguments[1], NULL, 10));
    printf("%d %d %d %d\n", samples, ours, libgccs, guessed);
    return 0;
}
