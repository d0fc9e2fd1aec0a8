/* The processes that send requests to a supervisor, as the supervisor can reach them. */
#ifndef LAUNCH_PEERS_H
#define LAUNCH_PEERS_H

#include "base/proc.h"
#include "capture/record.h"

/* In our namespace. Both are 0 if the sender has ended, or hides from us; `tid` alone if only its
 * thread has ended. Where a peer is wanted and there is none, this process stands in. */
struct peer {
    uint32_t pid, tid;
};

enum { KNOWN_PEER_COUNT = 64 };

struct peers {
    uint64_t own_namespace, channel_inode;
    struct known_peer {
        uint64_t pid_namespace, own_pid;
        uint32_t pid; /* 0 in a free entry */
        int folder;   /* in /proc; it does not follow a pid that is used again */
    } known[KNOWN_PEER_COUNT];
};

void peers_init(struct peers *peers, uint64_t channel_inode);
void peers_deinit(struct peers *peers);

/* A request can say anything, so its sender counts only if it has the channel mapped. */
struct peer peers_identify(struct peers *peers, const struct request_record *request);

/* A file of the peer's in /proc, which is there after its main thread has ended too. */
const char *peer_path(struct peer peer, const char *name, char path[PROC_PATH_SIZE]);

/* Opens a regular file for reading, by a path that holds in the peer's root and folder. Returns -1,
 * with errno, if that fails. */
int peer_open(struct peer peer, const char *path);

/* The first mapping that ends after the address, which lasts until proc_close of `maps`. */
bool peer_find_mapping(struct peer peer, uint64_t address, struct proc_file *maps,
                       struct proc_mapping *mapping);

#endif
