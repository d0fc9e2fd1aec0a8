/* Saves a recording whose outputs could not be written, so that the run need not be repeated. */
#ifndef CLI_RESCUE_H
#define CLI_RESCUE_H

#include "base/reader.h"

/* From now on, a signal that ends this process saves `raw` first, and then removes the spool. */
void rescue_arm(struct bytes raw, const char *spool_path);
void rescue_disarm(void);

/* Writes the raw profile to the temporary folder, and says where. Signal-safe. */
void rescue_now(void);

#endif
