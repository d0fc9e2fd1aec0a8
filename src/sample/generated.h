/* Writes what a JIT said of a function when a sample first meets it, so publishing costs a profiled
 * program nothing. Signal-safe. */
#ifndef SAMPLE_GENERATED_H
#define SAMPLE_GENERATED_H

#include "capture/channel.h"
#include "codemap/generated.h"

/* For one sample. */
struct announcer {
    const struct ring *ring;
    const struct channel *channel; /* to a supervisor, or NULL */
    uint32_t tid, process;
    unsigned pieces; /* of long descriptions and images, so far */
};

/* False if nothing of it has found room. Later samples go on with one that is long. */
bool generated_announce(struct announcer *announcer, const struct generated *found);

/* Makes the next sample in each function write it again. No handler may be running. */
void generated_forget(void);

#endif
