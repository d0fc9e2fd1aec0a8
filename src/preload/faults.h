/* Under `catch`, decides which fatal signals are crashes, and reports them. Signal-safe, except for
 * the first function. */
#ifndef PRELOAD_FAULTS_H
#define PRELOAD_FAULTS_H

#include <ucontext.h>

#include "crash/actions.h"

/* False if memory ran out. */
bool faults_start(void);
void faults_after_fork(void);

/* Calls a handler of the program's, and does something before or after. */
typedef void handler_runner(int number, siginfo_t *info, void *context, signal_handler *handler);

/* Sees each signal first. True if nothing more is to be done with it. Otherwise it may set `*run`,
 * which must then call the program's handler. */
bool faults_take(siginfo_t *info, ucontext_t *context, struct program_action action,
                 handler_runner **run);

/* Reports it, under `catch`. The process dies of it as our handler returns. */
void faults_crash(siginfo_t *info, ucontext_t *context);

/* For exit and exec: reports the signal whose handler the calling thread is in, if any. */
void faults_report_exit(void);

#endif
