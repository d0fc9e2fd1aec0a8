/* Crash reports that say what the runtime was doing, and calls that survive a fault.
 *
 * The fatal signals are SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS and SIGABRT. One is
 * offered to the claims, then to the thread's protected calls, and then to the program's earlier
 * handler. If none recovers, a report is written and the process dies by that signal.
 * docs/crashes.md is the guide. All of this is thread-safe, and signal-safe only where it says so.
 */
#ifndef FRAMEWRIGHT_CRASH_H
#define FRAMEWRIGHT_CRASH_H

#include <framewright/status.h>

/* ---- Reports ---- */

typedef enum fw_crash_flags {
    FW_CRASH_WITH_ENVIRONMENT = 1 << 0, /* it often holds secrets */
    /* The earlier handlers never recover, so report before they run. Without this, one that calls
     * _exit or exec, faults, or is killed before it returns leaves no report. */
    FW_CRASH_BEFORE_HANDLERS = 1 << 1,
} fw_crash_flags;

typedef struct fw_crash_options {
    size_t size; /* sizeof(fw_crash_options) */
    /* A file, or a folder for crash-PROGRAM-PID.jsonl; NULL is the current folder. A name that is
     * taken gets a number. */
    const char *path;
    unsigned flags;         /* a set of fw_crash_flags */
    int report_signal;      /* one that writes a report without dying, such as SIGUSR2; or 0 */
    unsigned agent_time_ms; /* for each dump agent; 0 means 2000 */
} fw_crash_options;

/* Installs the handlers for good, and attaches the calling thread. `options` may be NULL. Another
 * call replaces the options, gives back an earlier `report_signal`, and goes in front of handlers
 * that have been installed since. */
FW_API fw_status fw_crash_install(const fw_crash_options *options, fw_error *error);

/* Gives the calling thread an alternate stack until it ends, and unblocks the fatal signals. A
 * thread that is not attached is in every report, but overflows its stack without one. */
FW_API fw_status fw_crash_attach(fw_error *error);

/* Puts a copy of a value in all later reports; NULL removes it. A key has up to 59 bytes, a value
 * up to 4031, and there are up to 256. */
FW_API fw_status fw_crash_annotate(const char *key, const char *value, fw_error *error);

/* Adds to the ring of the last 512 events, which also has what was published and retired. The first
 * 19 bytes of `kind` are copied, and 79 of `text`, which may be NULL. Signal-safe. */
FW_API void fw_crash_event(const char *kind, const char *text);

typedef struct fw_fault fw_fault;

/* Writes a report and goes on, as for a hang. It is about `fault`, from that fault's handler, or
 * about the caller if that is NULL. `reason` may be NULL. It stops the other threads with a signal,
 * which ends calls such as nanosleep early. False if no report was written. Signal-safe. */
FW_API bool fw_crash_report(const char *reason, const fw_fault *fault);

/* ---- Phases: what a thread is doing ---- */

typedef struct fw_phase {
    const struct fw_phase *outer; /* NULL for the outermost */
    const char *what;             /* "compiling" */
    const char *subject;          /* "rehash", or NULL */
    uintptr_t check;
} fw_phase;

/* The phase and its texts last until it is left. Leaving one also leaves those inside it, which a
 * longjmp may have skipped. Both are signal-safe. */
FW_API void fw_phase_enter(fw_phase *phase, const char *what, const char *subject);
FW_API void fw_phase_leave(fw_phase *phase);

/* A phase from here to the end of the block, however that is left but by longjmp. */
#define FW_PHASE(what, subject) FW_PHASE_AT(__COUNTER__, what, subject)
/* These two only give its variable a name. */
#define FW_PHASE_AT(id, what, subject) FW_PHASE_NAMED(id, what, subject)
#define FW_PHASE_NAMED(id, what, subject)                                                          \
    fw_phase fw_phase_##id __attribute__((cleanup(fw_phase_leave)));                               \
    fw_phase_enter(&fw_phase_##id, what, subject)

/* ---- Faults ---- */

typedef enum fw_access {
    FW_ACCESS_UNKNOWN = 0,
    FW_ACCESS_READ,
    FW_ACCESS_WRITE,
    FW_ACCESS_EXECUTE,
} fw_access;

/* It lasts until its handler returns. Later versions may add fields at the end. */
struct fw_fault {
    int signal, code; /* as in a siginfo_t */
    const void *pc;
    const void *address; /* of the memory, for SIGSEGV and SIGBUS, if the kernel says */
    fw_access access;
    bool is_stack_overflow;
    const fw_phase *phase; /* the thread's innermost, or NULL */
    void *ucontext;
};

typedef enum fw_verdict {
    FW_FAULT_PASS = 0, /* to the next claim or protected call, and at last to a report */
    FW_FAULT_RETURN,   /* from the protected call; for a claim, from the innermost one */
    FW_FAULT_RESUME,   /* with the registers of `ucontext`, which the handler may have changed */
} fw_verdict;

/* It runs in a signal handler, on the faulting thread. It is also offered the thread's own abort()
 * and raise(), but no signal from elsewhere. */
typedef fw_verdict fw_fault_handler(void *context, fw_fault *fault);

/* Stores an address inside the current instruction of up to `max` frames, the faulting one first
 * and the interpreted ones among them, for fw_jit_lookup or a symbolizer. If `fault` is NULL the
 * first is the caller's. Signal-safe. */
FW_API int fw_fault_backtrace(const fw_fault *fault, const void **addresses, int max);

/* Where FW_FAULT_RESUME goes on. Signal-safe. */
FW_API void fw_fault_set_pc(fw_fault *fault, const void *pc);

/* Calls `function(context)`. If that faults, `handler` decides; NULL always returns. The result is
 * then FW_ERROR_FAULT: the phases are as they were, and the frames between are abandoned as by
 * longjmp, with the locks that they hold. Calls nest, and exceptions and longjmp may leave them.
 * A thread's first call attaches it. Later ones make no system call, and are signal-safe. */
FW_API fw_status fw_protected_call(void (*function)(void *context), fw_fault_handler *handler,
                                   void *context, fw_error *error);

/* Offers every thread's faults to `handler` first, which passes on those that are not in its own
 * code. Up to 16 claims are asked, in no given order. */
FW_API fw_status fw_fault_claim(fw_fault_handler *handler, void *context, fw_error *error);

/* A thread that has faulted already may still call the handler. */
FW_API void fw_fault_unclaim(fw_fault_handler *handler, void *context);

/* ---- Dump agents ---- */

typedef struct fw_crash_dump fw_crash_dump;

/* It runs on the reporting thread once the report is on disk, while the others are stopped. It may
 * fault, exit or hang; it is then abandoned, and the report says so. `fault` is NULL for a request.
 */
typedef void fw_crash_agent(void *context, fw_crash_dump *dump, const fw_fault *fault);

/* There are up to 16. `name` lasts until the agent is removed. */
FW_API fw_status fw_crash_add_agent(const char *name, fw_crash_agent *agent, void *context,
                                    fw_error *error);
FW_API void fw_crash_remove_agent(fw_crash_agent *agent, void *context);

/* Appends text to a section of the report. Signal-safe, as is the next. */
FW_API void fw_crash_dump_text(fw_crash_dump *dump, const char *section, const char *text);

/* Appends bytes to a new file beside the report, which is named as that is, with "." and `ending`
 * after it. An agent writes its files one after another. False if that failed. */
FW_API bool fw_crash_dump_file(fw_crash_dump *dump, const char *ending, const void *bytes,
                               size_t size);

#endif
