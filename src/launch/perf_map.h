/* Follows /tmp/perf-PID.map, in which other JITs name their code, while it grows. The file has no
 * times, so a line gets that of the look before the one that found it. */
#ifndef LAUNCH_PERF_MAP_H
#define LAUNCH_PERF_MAP_H

#include "capture/stream.h"

struct perf_map {
    uint64_t process;
    uint32_t pid;
    int root;            /* a descriptor of its root folder, or 0 for ours */
    uint32_t owner;      /* whose file is believed, besides ours and root's */
    uint64_t not_before; /* Unix time; an older file is of an earlier process with this pid */
    uint64_t last_look;
    uint64_t inode, offset, line; /* how far it has been read */
    uint64_t bad_lines, first_bad_line;
    const char *refusal; /* why the file is not used, or NULL */
};

/* Writes a code record for each new line. The last look also takes a line without its end, and
 * notes what was wrong with the file. False if the sink failed. */
bool perf_map_look(struct perf_map *map, bool is_last, struct sink sink);

#endif
