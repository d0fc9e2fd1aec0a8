/* A shortcut from an FDE to a rule, for the tables that compilers usually write. Signal-safe. */
#ifndef TABLES_BRIEF_H
#define TABLES_BRIEF_H

#include "tables/rule.h"

/* The short rule of the row at `address`. Of kind RULE_NONE if that has none, or if the program has
 * anything unusual before `address`, or is corrupt: cfi_row_at then has the answer. */
packed_rule cfi_brief_rule_at(const struct arch *arch, const struct cfi_section *section,
                              const struct fde *fde, uint64_t address);

#endif
