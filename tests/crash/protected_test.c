#include <errno.h>
#include <fenv.h>
#include <framewright/crash.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/test.h"

/* A sanitizer would report these faults itself. */
#define FAULTY static __attribute__((noinline, no_sanitize("address", "thread", "undefined")))

static int *volatile nowhere = (int *)16;

FAULTY void bad_write(void *unused)
{
    (void)unused;
    *nowhere = 1;
}

struct seen {
    fw_verdict verdict;
    unsigned count;
    fw_fault fault;
    const char *phase;
    const void *frames[4];
};

static fw_verdict look(void *context, fw_fault *fault)
{
    struct seen *seen = context;
    seen->count++;
    seen->fault = *fault;
    seen->phase = fault->phase ? fault->phase->what : NULL;
    fw_fault_backtrace(fault, seen->frames, 4);
    return seen->verdict;
}

static void do_nothing(void *unused)
{
    (void)unused;
}

/* cmocka puts its own handler in front for each test, so each begins with this. */
static void put_ours_in_front(void **state)
{
    (void)state;
    static struct sigaction ours;
    assert_int_equal(fw_protected_call(do_nothing, NULL, NULL, NULL), FW_OK);
    sigaction(SIGSEGV, ours.sa_sigaction ? &ours : NULL, ours.sa_sigaction ? NULL : &ours);
}

static void write_in_phase(void *unused)
{
    FW_PHASE("inside", NULL);
    bad_write(unused);
}

static void a_handler_sees_the_fault_the_stack_and_the_phases(void **state)
{
    put_ours_in_front(state);
    struct seen seen = {.verdict = FW_FAULT_RETURN};
    fw_error error;
    FW_PHASE("outside", NULL);
    assert_int_equal(fw_protected_call(do_nothing, look, &seen, &error), FW_OK);
    assert_int_equal(fw_protected_call(write_in_phase, look, &seen, &error), FW_ERROR_FAULT);
    assert_string_equal(error.message, "SIGSEGV at 0x10: address not mapped");
    assert_int_equal(seen.count, 1);
    assert_int_equal(seen.fault.signal, SIGSEGV);
    assert_int_equal(seen.fault.access, FW_ACCESS_WRITE);
    assert_ptr_equal(seen.fault.address, nowhere);
    assert_ptr_equal(seen.frames[0], seen.fault.pc);
    assert_in_range((uintptr_t)seen.frames[0] - (uintptr_t)bad_write, 0, 64);
    assert_in_range((uintptr_t)seen.frames[1] - (uintptr_t)write_in_phase, 1, 512);
    assert_string_equal(seen.phase, "inside");

    fw_protected_call(bad_write, look, &seen, NULL);
    assert_string_equal(seen.phase, "outside");
}

struct nest {
    struct seen outer, inner; /* the first is also the outer handler's context */
    fw_status inner_status;
};

static void call_inner(void *context)
{
    struct nest *nest = context;
    nest->inner_status = fw_protected_call(bad_write, look, &nest->inner, NULL);
}

static void a_fault_goes_outwards_until_a_handler_takes_it(void **state)
{
    put_ours_in_front(state);
    struct nest taken = {.outer.verdict = FW_FAULT_RETURN, .inner.verdict = FW_FAULT_RETURN};
    assert_int_equal(fw_protected_call(call_inner, look, &taken, NULL), FW_OK);
    assert_int_equal(taken.inner_status, FW_ERROR_FAULT);
    assert_int_equal(taken.outer.count, 0);

    struct nest passed = {.outer.verdict = FW_FAULT_RETURN, .inner.verdict = FW_FAULT_PASS};
    assert_int_equal(fw_protected_call(call_inner, look, &passed, NULL), FW_ERROR_FAULT);
    assert_int_equal(passed.inner.count, 1);
    assert_int_equal(passed.outer.count, 1);
}

static jmp_buf landing;

static void jump_out(void *unused)
{
    (void)unused;
    longjmp(landing, 1);
}

static void leave_inner_and_fault(void *context)
{
    struct nest *nest = context;
    if (setjmp(landing) == 0)
        fw_protected_call(jump_out, look, &nest->inner, NULL);
    bad_write(NULL);
}

static void a_call_that_a_longjmp_has_left_takes_no_fault(void **state)
{
    put_ours_in_front(state);
    struct nest nest = {.outer.verdict = FW_FAULT_RETURN, .inner.verdict = FW_FAULT_RETURN};
    assert_int_equal(fw_protected_call(leave_inner_and_fault, look, &nest, NULL), FW_ERROR_FAULT);
    assert_int_equal(nest.inner.count, 0);
}

static void the_mask_and_the_rounding_are_as_before(void **state)
{
    put_ours_in_front(state);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    fesetround(FE_UPWARD);
    fw_protected_call(bad_write, NULL, NULL, NULL);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, &mask);
    assert_true(sigismember(&mask, SIGUSR1));
    assert_false(sigismember(&mask, SIGUSR2) || sigismember(&mask, SIGSEGV));
}

static void *fault_often(void *failures)
{
    for (int i = 0; i < 2000; i++)
        *(int *)failures += fw_protected_call(bad_write, NULL, NULL, NULL) == FW_ERROR_FAULT;
    return NULL;
}

static fw_verdict pass(void *unused, fw_fault *fault)
{
    (void)unused, (void)fault;
    return FW_FAULT_PASS;
}

static void threads_fault_at_once_while_claims_come_and_go(void **state)
{
    put_ours_in_front(state);
    pthread_t threads[4];
    int failures[4] = {0};
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, fault_often, &failures[i]), 0);
    for (int i = 0; i < 20000; i++) {
        assert_int_equal(fw_fault_claim(pass, NULL, NULL), FW_OK);
        fw_fault_unclaim(pass, NULL);
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(failures[i], 2000);
    }
}

FAULTY void touch(void *page)
{
    *(volatile int *)page = 7;
}

static fw_verdict mend(void *page, fw_fault *fault)
{
    errno = EINVAL;
    return fault->address == page && mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0
               ? FW_FAULT_RESUME
               : FW_FAULT_PASS;
}

static fw_verdict trap(void *page, fw_fault *fault)
{
    return fault->address == page ? FW_FAULT_RETURN : FW_FAULT_PASS;
}

static void a_claim_comes_first_and_resumes_or_returns(void **state)
{
    put_ours_in_front(state);
    int *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct nest nest = {0};
    assert_int_equal(fw_fault_claim(trap, page, NULL), FW_OK);
    assert_int_equal(fw_protected_call(touch, pass, page, NULL), FW_ERROR_FAULT);
    nest.inner.verdict = FW_FAULT_RETURN;
    call_inner(&nest);
    assert_int_equal(nest.inner.count, 1);
    fw_fault_unclaim(trap, page);

    assert_int_equal(fw_fault_claim(mend, page, NULL), FW_OK);
    *(volatile int *)&errno = EDOM;
    touch(page);
    assert_int_equal(*(volatile int *)&errno, EDOM);
    assert_int_equal(*page, 7);
    fw_fault_unclaim(mend, page);
    munmap(page, 4096);
}

/* As generated code that checks bounds by a guard page: -1 if the load faults. */
int checked_load(const int *address);
extern const char load_instruction[], out_of_bounds[];

static fw_verdict divert(void *unused, fw_fault *fault)
{
    (void)unused;
    if (fault->pc != load_instruction)
        return FW_FAULT_PASS;
    fw_fault_set_pc(fault, out_of_bounds);
    return FW_FAULT_RESUME;
}

static void a_claim_sends_its_code_to_a_landing_pad(void **state)
{
    put_ours_in_front(state);
    assert_int_equal(fw_fault_claim(divert, NULL, NULL), FW_OK);
    assert_int_equal(checked_load(&(int){5}), 5);
    assert_int_equal(checked_load(nowhere), -1);
    fw_fault_unclaim(divert, NULL);
}

static void limits_and_bad_arguments_are_refused(void **state)
{
    put_ours_in_front(state);
    static char text[5000];
    fw_error error;
    for (int i = 0; i <= 16; i++)
        assert_int_equal(fw_fault_claim(pass, &text[i], &error), i < 16 ? FW_OK : FW_ERROR_BUSY);
    for (int i = 0; i < 16; i++)
        fw_fault_unclaim(pass, &text[i]);
    assert_int_equal(fw_fault_claim(NULL, NULL, &error), FW_ERROR_ARGUMENT);
    assert_int_equal(fw_crash_add_agent(NULL, NULL, NULL, &error), FW_ERROR_ARGUMENT);
    memset(text, 'x', 4031);
    assert_int_equal(fw_crash_annotate("key", text, &error), FW_OK);
    assert_int_equal(fw_crash_annotate(text, "value", &error), FW_ERROR_ARGUMENT);
    text[4031] = 'x';
    assert_int_equal(fw_crash_annotate("key", text, &error), FW_ERROR_ARGUMENT);
    fw_crash_options options = {sizeof options, .report_signal = SIGSEGV};
    assert_int_equal(fw_crash_install(&options, &error), FW_ERROR_ARGUMENT);
    assert_false(fw_crash_report("nothing is installed", NULL));
}

static void a_signal_that_asks_for_reports_no_more_is_given_back(void **state)
{
    (void)state;
    struct sigaction action;
    for (int number = SIGQUIT; number >= 0; number -= SIGQUIT) {
        fw_crash_options options = {sizeof options, .report_signal = number};
        assert_int_equal(fw_crash_install(&options, NULL), FW_OK);
        sigaction(SIGQUIT, NULL, &action);
        assert_int_equal(!(action.sa_flags & SA_SIGINFO), number == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handler_sees_the_fault_the_stack_and_the_phases),
        cmocka_unit_test(a_fault_goes_outwards_until_a_handler_takes_it),
        cmocka_unit_test(a_call_that_a_longjmp_has_left_takes_no_fault),
        cmocka_unit_test(the_mask_and_the_rounding_are_as_before),
        cmocka_unit_test(threads_fault_at_once_while_claims_come_and_go),
        cmocka_unit_test(a_claim_comes_first_and_resumes_or_returns),
        cmocka_unit_test(a_claim_sends_its_code_to_a_landing_pad),
        cmocka_unit_test(limits_and_bad_arguments_are_refused),
        cmocka_unit_test(a_signal_that_asks_for_reports_no_more_is_given_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
