/* Finds how much of a raw profile can be believed.
 *
 * After a power cut or an interrupted copy, a file can stop anywhere, or go on in zeros or garbage.
 * Records have no checksum, so the one in which the tear lies may still parse, with frames that
 * never existed, and garbage often parses as records of an unknown type. In such a file, a record
 * therefore counts only if a later record is recognizably ours. */
#ifndef REPORT_TORN_TAIL_H
#define REPORT_TORN_TAIL_H

#include "report/raw_profile.h"

/* The offset at which the records to believe end. `reader` is at the first record. A file that has
 * no tear counts whole, even if some record in it is malformed. */
size_t intact_size(const struct raw_profile *raw, struct reader reader);

#endif
