/* The one name that the benchmark's copy of the shared library adds. */
#ifndef BENCH_CLEAR_H
#define BENCH_CLEAR_H

void forget_rules(void);

#endif
