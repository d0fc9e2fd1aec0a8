/* Says what the first thread's registers point at, and what its instruction is. */
#ifndef REPORT_CRASH_EXPLAIN_H
#define REPORT_CRASH_EXPLAIN_H

#include "report/crash/crash.h"

/* The report lists the mappings of registers and of the fault's address, but not those of other
 * values. So for those, it may be "". */
const char *explain_value(struct crash *crash, uint64_t value, bool is_in_register);
const char *explain_register(struct crash *crash, const struct crash_register *which);

/* The function or module that a value points into, or NULL. */
const char *explain_code(struct crash *crash, uint64_t value);

/* In a redacted report, a register may be shown only if it holds an address, flags or a small
 * number. Any other value could be a piece of a password or a key. */
bool is_register_withheld(struct crash *crash, const struct crash_register *which);

struct crash_instruction {
    const char *bytes; /* in hexadecimal; NULL if there is no code at the pc */
    bool is_withheld;  /* the report is redacted, and the pc points at data */
    const char *text;  /* NULL if it is not x86-64, or no instruction */
    uint64_t address;
};

struct crash_instruction explain_instruction(struct crash *crash);

#endif
