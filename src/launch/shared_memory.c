/* It is a file without a name, so that it vanishes with its last user, and is opened through our
 * descriptor in /proc. Only if some program cannot do that does it get a name. */
#include "launch/shared_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

/* With all its pages, or a full folder would kill a writer with SIGBUS. */
static fw_status create_file(int *fd, fw_error *error)
{
    const off_t size = sizeof(struct channel_memory);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (limit.rlim_max < (rlim_t)size)
        return FAIL(error, FW_ERROR_SYSTEM,
                    "`ulimit -Hf` must allow %jd KB here; lower it inside the command instead",
                    (intmax_t)size / 1024 + 1);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    *fd = open(CHANNEL_FOLDER, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (*fd < 0 || fallocate(*fd, 0, 0, size) != 0) {
        if (*fd >= 0)
            close(*fd);
        *fd = memfd_create("framewright", MFD_CLOEXEC);
    }
    fw_status status =
        *fd >= 0 && ftruncate(*fd, size) == 0 ? FW_OK : FAIL_ERRNO(error, "making shared memory");
    setrlimit(RLIMIT_FSIZE, &limit);
    return status;
}

static void hold_life(struct channel_memory *memory)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&memory->life.mutex, &attributes);
    pthread_mutex_lock(&memory->life.mutex);
    pthread_mutexattr_destroy(&attributes);
}

fw_status shared_memory_init(struct shared_memory *shared, fw_error *error)
{
    *shared = (struct shared_memory){.fd = -1};
    TRY(create_file(&shared->fd, error));
    struct channel_memory *memory;
    struct stat status;
    if (fstat(shared->fd, &status) != 0 ||
        (memory = mmap(NULL, sizeof *memory, PROT_READ | PROT_WRITE, MAP_SHARED, shared->fd, 0)) ==
            MAP_FAILED)
        return FAIL_ERRNO(error, "mapping shared memory");
    shared->inode = status.st_ino;
    channel_init(&shared->channel, memory);
    hold_life(memory);
    atomic_store(&memory->heartbeat, 1);
    memory->settings.version = CHANNEL_VERSION;

    char pid[16] = ""; /* as /proc has it, which may belong to an outer namespace */
    if (readlink("/proc/self", pid, sizeof pid - 1) < 0)
        return FAIL_ERRNO(error, "/proc/self");
    snprintf(shared->first_path, sizeof shared->first_path, "/proc/%s/fd/%d", pid, shared->fd);
    memcpy(memory->settings.first_path, shared->first_path, sizeof shared->first_path);
    return FW_OK;
}

static void remove_link(struct shared_memory *shared)
{
    unlink(shared->link);
    *strrchr(shared->link, '/') = '\0';
    rmdir(shared->link);
    shared->link[0] = '\0';
}

/* The mutex stays locked and mapped: the program may have scribbled on its links. */
void shared_memory_deinit(struct shared_memory *shared)
{
    if (shared->channel.memory)
        atomic_store(&shared->channel.memory->is_closed, true);
    if (shared->link[0])
        remove_link(shared);
    if (shared->fd >= 0)
        close(shared->fd);
}

/* Anyone may open the file, but nobody else can list its folder. */
const char *shared_memory_link(struct shared_memory *shared)
{
    char folder[] = CHANNEL_FOLDER "/framewright-XXXXXX";
    uint64_t secret[2];
    if (shared->link[0])
        return shared->link;
    if (getrandom(secret, sizeof secret, 0) != sizeof secret || !mkdtemp(folder))
        return NULL;
    snprintf(shared->link, sizeof shared->link, "%s/%016" PRIx64 "%016" PRIx64, folder, secret[0],
             secret[1]);
    if (linkat(AT_FDCWD, shared->first_path, AT_FDCWD, shared->link, AT_SYMLINK_FOLLOW) == 0 &&
        chmod(folder, 0711) == 0 && fchmod(shared->fd, 0666) == 0)
        return shared->link;
    remove_link(shared);
    return NULL;
}
