/* The program's signal actions. Where the kernel's own delivery would not do, the kernel knows only
 * our handler, and that one starts the program's just as the kernel would have. */
#ifndef PRELOAD_SIGNALS_H
#define PRELOAD_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

/* Our handler gets these signals even if the program has no handler for them. */
void signals_watch(uint64_t signals);

/* Our handler gets every signal for which the program has one. */
void signals_stand_in_for_all(void);

/* Gives the kernel all of the program's own actions. */
void signals_withdraw(void);

/* Around the start of another program, which inherits only what the kernel knows to be ignored. */
void signals_expose_ignored(bool is_exposed);

#endif
