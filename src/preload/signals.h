/* Under `catch`, keeps the crash handler in front of the program's, and faults unblocked. */
#ifndef PRELOAD_SIGNALS_H
#define PRELOAD_SIGNALS_H

/* At the start, and in the child of a fork. */
void signals_adopt_process(void);

#endif
