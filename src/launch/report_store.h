/* The files that `catch` writes for the processes of its command: raw reports, and what dump agents
 * put beside them. They are numbered from 1. */
#ifndef LAUNCH_REPORT_STORE_H
#define LAUNCH_REPORT_STORE_H

#include "base/vector.h"
#include "crash/report_file.h"

struct stored_file {
    struct report_file file; /* its path is empty if it lies in memory */
    bool is_report;
    int first_failure; /* the errno value that ruled out the wanted place, or 0 */
};

/* All zeroes, but for the places, is an empty one. */
struct report_store {
    struct report_place places[2];      /* the second is for when the first fails */
    VECTOR(struct stored_file *) files; /* NULL once it is taken */
};

/* The files that are left are closed. */
void report_store_deinit(struct report_store *store);

/* Each returns the new file's number, or a negated errno value. */
int report_store_create(struct report_store *store, const char *program, uint32_t pid);
int report_store_create_beside(struct report_store *store, uint64_t report, const char *ending);

/* NULL if there is no such file. */
struct stored_file *report_store_at(const struct report_store *store, uint64_t number);

/* Returns 0 or an errno value. */
int report_store_write(struct report_store *store, uint64_t number, uint64_t offset,
                       struct bytes bytes);

/* Hands a file over, for stored_file_destroy. NULL if there is no such file. */
struct stored_file *report_store_take(struct report_store *store, uint64_t number);
void stored_file_destroy(struct stored_file *stored);

#endif
