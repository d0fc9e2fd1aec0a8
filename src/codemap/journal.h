/* What a runtime says of itself for crash reports: recent events, annotations, and each thread's
 * phases. Each copy of the core has a journal, which an ELF note leads to. docs/formats.md defines
 * it, because other copies and other processes read it. */
#ifndef CODEMAP_JOURNAL_H
#define CODEMAP_JOURNAL_H

#include <framewright/crash.h>
#include <stdatomic.h>

#include "base/compiler.h"

enum { JOURNAL_VERSION = 1, JOURNAL_EVENTS = 512, JOURNAL_ANNOTATIONS = 256 };

#define JOURNAL_THREAD_MARK UINT64_C(0x7365736168705746)

/* Its texts are terminated. */
struct journal_event {
    _Atomic uint64_t number; /* from 1; 0 while it is written */
    uint64_t time;           /* CLOCK_MONOTONIC's, to within a kernel tick */
    uint64_t address;        /* of the code that it is about, or 0 */
    uint32_t count;          /* of the functions that it is about */
    char kind[20];
    char text[80];
};

struct journal_annotation {
    _Atomic uint32_t changes; /* odd while it is written */
    char key[60];             /* empty in a free one */
    char value[4032];
};

/* The mark shows that a reader has found the right place. */
struct journal_thread {
    uint64_t mark;
    const fw_phase *innermost;
};

struct journal {
    uint32_t version;
    _Atomic uint32_t annotation_count;
    _Atomic uint64_t event_count;
    uint64_t events, annotations; /* the addresses of the arrays */
    uint64_t thread_offset;       /* of a thread's journal_thread from its pointer */
};

extern struct journal journal __attribute__((visibility("hidden")));
extern SIGNAL_SAFE_TLS struct journal_thread journal_thread __attribute__((visibility("hidden")));

/* Tells a phase from what has overwritten one that was never left. */
static inline uint64_t phase_check(uint64_t address, uint64_t outer, uint64_t what,
                                   uint64_t subject)
{
    return ~(address + outer + what + subject);
}

/* Long texts are cut. Signal-safe. */
void journal_add_event(const char *kind, const char *text, uint64_t address, uint32_t count);

#endif
