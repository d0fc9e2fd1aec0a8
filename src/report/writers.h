/* One writer for each output format. Each returns false if memory ran out; the caller looks for
 * write errors on the stream. */
#ifndef REPORT_WRITERS_H
#define REPORT_WRITERS_H

#include <stdio.h>

#include "report/profile.h"

bool write_firefox(const struct profile *profile, FILE *out); /* needs the timeline */
bool write_folded(const struct profile *profile, FILE *out);
bool write_html(const struct profile *profile, FILE *out);
bool write_pprof(const struct profile *profile, FILE *out);

#endif
