/* What a generated program is made of. Each action logs what it observes, and the log is the same
 * in every run, whatever the order of the actions.
 *
 * For that, only one thread acts at a time. The others wait or spin with all signals blocked, so a
 * signal for the process has one possible receiver. A process waits for each child that it starts.
 * No address, ID or time is logged. */
#ifndef ACTIONS_H
#define ACTIONS_H

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef SS_AUTODISARM
#define SS_AUTODISARM INT32_MIN
#endif

/* A set of signals. */
#define BIT(signal) ((uint64_t)1 << ((signal) - 1))
#define ALL_SIGNALS UINT64_MAX

/* The generated program defines these. It starts with block 0, or with the one that its argument
 * names. */
typedef void block(void);
extern block *const blocks[];

/* ---- steps.c ---- */

/* Where a handler jumps to. */
struct landing {
    jmp_buf plain;
    sigjmp_buf with_mask;
};

extern _Thread_local struct landing *landing;
extern const char *own_path;

void begin_step(struct landing *here, const char *text);
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Runs an action, which a handler may leave by a jump. */
#define STEP(action)                                                                               \
    do {                                                                                           \
        struct landing here;                                                                       \
        struct landing *volatile outer = landing;                                                  \
        if (_setjmp(here.plain) != 0) {                                                            \
            say("landed with the handler's mask");                                                 \
        } else if (sigsetjmp(here.with_mask, 1) != 0) {                                            \
            say("landed with the saved mask");                                                     \
        } else {                                                                                   \
            begin_step(&here, #action);                                                            \
            action;                                                                                \
        }                                                                                          \
        landing = outer;                                                                           \
    } while (0)

/* Uses CPU time, and logs if that changes errno or a result. */
void burn(unsigned microseconds);
void nap(unsigned microseconds);
void show_everything(void);

/* ---- masks.c ---- */

sigset_t set_of(uint64_t signals);
unsigned long long bits_of(const sigset_t *set);
unsigned long long current_mask(void);
sigset_t block_everything(void);

enum sender { BY_RAISE, BY_KILL, BY_SIGQUEUE, BY_PTHREAD_KILL };

void change_mask(int how, uint64_t signals, bool by_pthread);
void show_mask(void);
/* Unless `may_die`, it does nothing if the signal would end the process. */
void send_signal(int signal, enum sender sender, bool may_die);
void await_signal(int signal, enum sender sender);
void drain_signals(void);
void suspend_for(int signal, uint64_t mask);

/* ---- handlers.c ---- */

enum leaving { BY_RETURN, BY_LONGJMP, BY_SIGLONGJMP };

/* What a handler does after it has logged its circumstances. */
struct plan {
    unsigned burn;
    int nested; /* a signal to raise, or 0 */
    enum leaving leaving;
};

enum fault { PROTECTED_PAGE, PAGE_PAST_FILE, TRAP, STACK_OVERFLOW };

extern _Thread_local unsigned nested_signals_left;

bool has_handler(int signal);
void install(int signal, int flags, uint64_t mask, struct plan plan);
void install_by_signal(int number, struct plan plan);
void dispose(int number, void (*disposition)(int));
void show_actions(void);
/* Unless `may_die`, it does nothing if no handler could take the fault. */
void commit_fault(enum fault fault, bool may_die);
void profile_oneself(void);

/* ---- stacks.c ---- */

const char *name_of_stack(const void *address);
void set_alternate_stack(size_t size, int flags);
void show_alternate_stack(void);
/* A handler uses `room` bytes, and CPU time, on an alternate stack that has little more. */
void handle_on_small_stack(size_t room, int flags, unsigned microseconds);

/* ---- threads.c ---- */

enum cancellation { IN_A_WAIT, WHILE_SPINNING, AFTER_ENABLING };

void in_thread(int index);
void beside_busy_thread(int index);
void cancel_thread(enum cancellation when);

/* ---- processes.c ---- */

enum spawning {
    FORK_ALONE,
    FORK_AND_EXEC,
    RAW_FORK_AND_EXEC,
    VFORK_AND_EXEC,
    POSIX_SPAWN,
    POSIX_SPAWN_WITH_DEFAULTS,
    SYSTEM,
    POPEN
};
enum executing { EXECV, EXECVP, EXECLE_WITH_OWN_ENVIRONMENT, FEXECVE };

void in_child(enum spawning spawning, int index);
void become(enum executing executing, int index);
void fail_to_execute(void);
void await_child(int child);

/* ---- resources.c ---- */

void open_file(int flags);
void move_descriptor(int target);
void close_descriptors(int first, int last);
void reopen_often(unsigned times);
void show_descriptors(void);
/* The file is the program's own, which an observer may want to read. */
void lock_own_file(void);
void show_lock(void);
/* A NULL value removes the variable, and a NULL name removes all. */
void set_variable(const char *name, const char *value);
void show_environment(void);

#endif
