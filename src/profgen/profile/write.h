/* LLVM's formats of a sample profile. `listed` is from profile_finish. */
#ifndef PROFGEN_PROFILE_WRITE_H
#define PROFGEN_PROFILE_WRITE_H

#include "base/writer.h"
#include "profgen/profile/profile.h"

void write_text_profile(const struct profile *profile, const node_list *listed, struct writer *out);

/* It has neither contexts nor probes. */
void write_binary_profile(struct profile *profile, const node_list *listed, struct writer *out);

/* `symbols` are all the binary's functions, sorted; it may be empty. */
void write_extended_profile(struct profile *profile, const node_list *listed,
                            const id_list *symbols, bool uses_md5, struct writer *out);

/* The indices of the listed profiles, from the highest total, as a list for the caller to free. */
id_list order_by_total(const node_list *listed);

/* Returns the calls at a line, from the most frequent. `*next` starts at 0 and moves past them. */
struct call *calls_at_line(const struct names *names, struct samples *samples, location at,
                           size_t *next, size_t *count);

#endif
