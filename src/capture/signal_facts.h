/* What a report says of a signal. All supported targets number signals alike. Signal-safe. */
#ifndef CAPTURE_SIGNAL_FACTS_H
#define CAPTURE_SIGNAL_FACTS_H

#include <framewright/crash.h>

struct signal_facts {
    int number;
    int code;
    uint64_t address; /* with signal_has_address */
    uint32_t sender;  /* the process, for a code of 0 or less */
    fw_access access;
    bool is_overflow;
};

enum { SIGNAL_CODE_UNKNOWN = INT32_MAX };

/* NULL for a signal without a name. */
const char *signal_name(int number);

/* A few words, or NULL. */
const char *signal_cause(const struct signal_facts *signal);

bool signal_has_address(const struct signal_facts *signal);

/* Sets what follows from the faulting thread's place: a fetch of code, or a stack overflow. */
void signal_deduce(struct signal_facts *signal, uint64_t pc, uint64_t sp, bool sp_is_readable);

/* x86-64 reports an int3 with the pc after it. */
bool signal_follows_trap(int64_t number, int64_t code);

#endif
