/* Writes the engine's compile dumps. docs/formats.md has their sections. */
#ifndef WASM_TIER_DUMPS_H
#define WASM_TIER_DUMPS_H

#include <framewright/crash.h>

#include "wasm/tier/tiering.h"

/* The section "inputs" of the last compilation, to free; or empty if memory ran out. */
struct bytes dumps_inputs_of(const struct compiler *compiler);

/* Its table of inline sites as text, to free; or NULL if memory ran out. */
char *dumps_sites_of(const struct compiler *compiler);

/* Each is about the last compilation, and warns. `dump` may be NULL. */
void dumps_save_healthy(const struct tiering *tiering, const struct tier_unit *unit);
void dumps_report_failure(const struct tiering *tiering, const struct tier_unit *unit,
                          fw_replay *dump, const fw_error *failure);

/* For a crash: dumps the compilations on the faulting stack. The context is the tiering. */
fw_crash_agent dumps_agent;

#endif
