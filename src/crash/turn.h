/* One thread reports at a time, and the others wait for it. The turn is a lease, so that nobody
 * waits for ever. Signal-safe. */
#ifndef CRASH_TURN_H
#define CRASH_TURN_H

#include <stdbool.h>
#include <stdint.h>

/* False if the calling thread has it already, or if another has overstayed. */
bool turn_take(void);

/* Until a while after that time of CLOCK_MONOTONIC. */
void turn_extend(uint64_t time);

/* Lets the waiting threads go on. */
void turn_end(void);

/* The process is about to die. If it does not, the turn ends when the lease does. */
void turn_keep(void);

/* The present turn's number, and the wait for its end. */
uint32_t turn_number(void);
void turn_await(uint32_t awaited);

#endif
