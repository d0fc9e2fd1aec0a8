/* One number from a thread's file in /proc that has a field on each line. */
#ifndef INSPECT_PROC_FIELD_H
#define INSPECT_PROC_FIELD_H

#include "base/proc.h"

/* The number after `label`, which starts its line. 0 if the file or the field is missing. */
static inline uint64_t proc_field(uint32_t tid, const char *name, const char *label, unsigned base)
{
    char path[PROC_PATH_SIZE];
    struct proc_file file;
    uint64_t value = 0;
    proc_open(&file, proc_path(path, tid, 0, name));
    for (struct bytes line; proc_next(&file, '\n', &line);) {
        if (bytes_start_with(line, label)) {
            struct reader text = reader_between(line, strlen(label), line.size);
            value = proc_read_number(&text, base);
            break;
        }
    }
    proc_close(&file);
    return value;
}

#endif
