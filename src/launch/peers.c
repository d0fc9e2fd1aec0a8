#include "launch/peers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/text.h"

static uint64_t namespace_of(uint32_t pid)
{
    char path[PROC_PATH_SIZE];
    struct file_status status = {0};
    kernel_file_status(proc_path(path, pid, 0, "ns/pid"), &status);
    return status.inode;
}

void peers_init(struct peers *peers, uint64_t channel_inode)
{
    *peers = (struct peers){.own_namespace = namespace_of(0), .channel_inode = channel_inode};
}

void peers_deinit(struct peers *peers)
{
    for (size_t i = 0; i < KNOWN_PEER_COUNT; i++) {
        if (peers->known[i].pid != 0)
            close(peers->known[i].folder);
    }
}

const char *peer_path(struct peer peer, const char *name, char path[PROC_PATH_SIZE])
{
    return proc_path(path, peer.tid != 0 ? peer.tid : peer.pid, 0, name);
}

bool peer_find_mapping(struct peer peer, uint64_t address, struct proc_file *maps,
                       struct proc_mapping *mapping)
{
    char path[PROC_PATH_SIZE];
    maps->fd = -1;
    if (peer.pid == 0 || !proc_open(maps, peer_path(peer, "maps", path)))
        return false;
    while (proc_next_mapping(maps, mapping)) {
        if (mapping->end > address)
            return true;
    }
    return false;
}

static bool has_channel(const struct peers *peers, struct peer peer)
{
    struct proc_file maps;
    struct proc_mapping mapping;
    bool is_found = false;
    for (bool has_more = peer_find_mapping(peer, 0, &maps, &mapping); has_more && !is_found;) {
        is_found = mapping.inode == peers->channel_inode && memchr(mapping.access.data, 's', 4);
        has_more = !is_found && proc_next_mapping(&maps, &mapping);
    }
    proc_close(&maps);
    return is_found;
}

/* The process or thread, among those of a folder, that has this id in the request's namespace. */
static uint32_t search_folder(const char *path, const struct request_record *request, uint64_t id)
{
    struct proc_file folder;
    struct proc_status status;
    uint32_t found;
    proc_open(&folder, path);
    while ((found = proc_next_thread(&folder)) &&
           !(namespace_of(found) == request->pid_namespace && proc_read_status(found, 0, &status) &&
             status.own_tid == id)) {
    }
    proc_close(&folder);
    return found;
}

static uint32_t find_thread(uint32_t pid, const struct request_record *request, bool is_foreign)
{
    char path[PROC_PATH_SIZE];
    if (request->tid == request->pid)
        return pid;
    if (is_foreign)
        return search_folder(proc_path(path, pid, 0, "task"), request, request->tid);
    uint32_t tid = (uint32_t)request->tid;
    return tid != 0 && access(proc_path(path, pid, tid, ""), F_OK) == 0 ? tid : 0;
}

struct peer peers_identify(struct peers *peers, const struct request_record *request)
{
    bool is_foreign = request->pid_namespace != 0 && request->pid_namespace != peers->own_namespace;
    struct known_peer *known = &peers->known[request->pid % KNOWN_PEER_COUNT];
    if (known->pid != 0 && known->own_pid == request->pid &&
        known->pid_namespace == request->pid_namespace &&
        faccessat(known->folder, "stat", F_OK, 0) == 0)
        return (struct peer){known->pid, find_thread(known->pid, request, is_foreign)};

    char path[PROC_PATH_SIZE];
    uint32_t pid =
        is_foreign ? search_folder("/proc", request, request->pid) : (uint32_t)request->pid;
    int folder = pid != 0 ? open(proc_path(path, pid, 0, ""), O_PATH | O_CLOEXEC) : -1;
    if (folder < 0)
        return (struct peer){0};
    struct peer peer = {pid, find_thread(pid, request, is_foreign)};
    if (pid == (uint32_t)getpid() || !has_channel(peers, peer)) {
        close(folder);
        return (struct peer){0};
    }
    if (known->pid != 0)
        close(known->folder);
    *known = (struct known_peer){request->pid_namespace, request->pid, pid, folder};
    return peer;
}

static bool is_our_root(const char *path)
{
    struct statx its;
    struct statx ours;
    return statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &its) != 0 ||
           (statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) == 0 &&
            its.stx_mnt_id == ours.stx_mnt_id && its.stx_ino == ours.stx_ino);
}

/* Absolute links must not lead out of that root. */
static int locate_in_root(const char *root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int folder = open(root, O_PATH | O_CLOEXEC);
    if (folder < 0)
        return -1;
    int fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    if (fd < 0 && errno != ENOENT)
        fd = openat(folder, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    close(folder);
    return fd;
}

static int locate(struct peer peer, const char *path)
{
    static const struct {
        const char *prefix, *name;
    } own_folders[] = {{"/proc/self/", ""}, {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"}};
    char folder[PROC_PATH_SIZE];
    char whole[PROC_PATH_SIZE + PATH_MAX];
    const char *name = path[0] == '/' ? NULL : "cwd/";
    for (size_t i = 0; i < COUNT_OF(own_folders) && !name; i++) {
        if (text_starts_with(path, own_folders[i].prefix)) {
            name = own_folders[i].name;
            path += strlen(own_folders[i].prefix);
        }
    }
    if (name) {
        snprintf(whole, sizeof whole, "%s%s", peer_path(peer, name, folder), path);
        return open(whole, O_PATH | O_CLOEXEC);
    }
    return peer.pid == 0 || is_our_root(peer_path(peer, "root", folder))
               ? open(path, O_PATH | O_CLOEXEC)
               : locate_in_root(folder, path);
}

/* Opening a device or a FIFO would have effects. */
int peer_open(struct peer peer, const char *path)
{
    int located = locate(peer, path);
    if (located < 0)
        return -1;
    char link[32];
    struct stat status;
    snprintf(link, sizeof link, "/proc/self/fd/%d", located);
    errno = EINVAL;
    int fd = fstat(located, &status) == 0 && S_ISREG(status.st_mode)
                 ? open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    int cause = errno;
    close(located);
    errno = cause;
    return fd;
}
