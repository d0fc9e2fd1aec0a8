/* A capture's mmap and fork events, in order, and what they say of the binary. */
#ifndef PROFGEN_INPUT_EVENTS_H
#define PROFGEN_INPUT_EVENTS_H

#include "profgen/binary/binary.h"

enum event_kind { MAPS_BINARY, MAPS_OTHER, FORKS };

struct event {
    uint64_t position;
    uint64_t start, size; /* of the binary: where its code's origin lies, and the code's span */
    uint32_t pid, parent;
    enum event_kind kind;
    uint32_t file_size;
    const uint8_t *file; /* the name under which it maps the binary */
};

typedef VECTOR(struct event) event_list;

enum identity { IDENTITY_UNKNOWN, IDENTITY_SAME, IDENTITY_DIFFERS };

struct events {
    const struct binary *binary;
    event_list list;
    struct interner files;      /* all that are mapped as code */
    VECTOR(uint8_t) identities; /* of those, by build ID */
    bool maps_binary;
    bool maps_binary_elsewhere; /* in a process other than the wanted one */
    uint64_t last_origin;
    uint32_t changed_file; /* one with the binary's name and another build ID, or NO_INDEX */
};

void events_init(struct events *events, const struct binary *binary);
void events_deinit(struct events *events);

/* A line of `perf buildid-list`. It gives a file's build ID to the events that have none. */
void events_read_build_id(struct events *events, const char *line);

/* `at` is after "PERF_RECORD_", and `end` at the line's end. False if it is an unreadable mmap. */
bool events_read(struct events *events, const char *at, const char *end, uint64_t position);

#endif
