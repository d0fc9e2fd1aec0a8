/* Under `catch`, keeps the crash handler in front of the program's, and faults unblocked. */
#ifndef PRELOAD_SIGNALS_H
#define PRELOAD_SIGNALS_H

/* At the start, and in the child of a fork. */
void signals_adopt_process(void);

/* The second returns the result of an exec that has failed. */
void signals_before_exec(void);
int signals_after_exec(int result);

#endif
