#include "replay/phases.h"

#include "codemap/journal.h"

enum { MAX_PHASES = 8, MAX_SUBJECT = 150 };

void phases_write(struct writer *out, const fw_phase *outside)
{
    const fw_phase *phases[MAX_PHASES];
    size_t count = 0;
    for (const fw_phase *phase = journal_thread.innermost;
         phase && phase != outside && count < MAX_PHASES; phase = phase->outer)
        phases[count++] = phase;
    while (count-- > 0) {
        write_text(out, phases[count]->what);
        if (phases[count]->subject) {
            write_text(out, " ");
            write_bytes(out, phases[count]->subject, strnlen(phases[count]->subject, MAX_SUBJECT));
        }
        write_text(out, count > 0 ? " > " : ": ");
    }
}
