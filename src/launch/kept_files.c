/* A descriptor keeps a file that is deleted or replaced. But it does not keep one that is written
 * over, and it would make unmounting fail. So a file is copied into memory if it lies on a file
 * system that we do not use anyway, or if it has frames and is not one of the system's. */
#include "launch/kept_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/kernel.h"
#include "base/text.h"
#include "object/elf.h"

enum { MAX_UNCLAIMED = 256, MAX_COPY_SIZE = 64 << 20, MAX_COPIED_SIZE = 512 << 20 };

struct kept_file {
    int fd; /* or -1 if it can be neither held nor copied */
    bool is_copy, is_claimed;
    uint64_t inode;
    struct file_stamp stamp;
    size_t build_id_size;
    uint8_t build_id[MAX_BUILD_ID_SIZE];
    char way[32];
    char path[];
};

static struct statx status_of(int folder, const char *path)
{
    struct statx status = {0};
    statx(folder, path, AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_MNT_ID, &status);
    return status;
}

static uint64_t time_of(const struct statx *status)
{
    return (uint64_t)status->stx_mtime.tv_sec * NS_PER_SECOND + status->stx_mtime.tv_nsec;
}

void kept_files_init(struct kept_files *files, bool for_long)
{
    *files = (struct kept_files){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .is_for_long = for_long,
                                 .held_mounts = {status_of(AT_FDCWD, "/").stx_mnt_id,
                                                 status_of(AT_FDCWD, "/usr").stx_mnt_id,
                                                 status_of(AT_FDCWD, ".").stx_mnt_id}};
}

static void destroy(struct kept_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    free(file);
}

void kept_files_deinit(struct kept_files *files)
{
    for (size_t i = 0; i < files->files.count; i++)
        destroy(files->files.items[i]);
    vector_deinit(&files->files);
}

static void set_descriptor(struct kept_file *file, int fd)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = fd;
    snprintf(file->way, sizeof file->way, "/proc/self/fd/%d", fd);
}

static bool copy(struct kept_files *files, struct kept_file *file)
{
    uint64_t size = file->stamp.size;
    if (size > MAX_COPY_SIZE || files->copied_size + size > MAX_COPIED_SIZE)
        return false;
    int fd = memfd_create("framewright", MFD_CLOEXEC);
    file->is_copy = fd >= 0 && sendfile(fd, file->fd, &(off_t){0}, size) == (ssize_t)size;
    if (file->is_copy) {
        set_descriptor(file, fd);
        files->copied_size += size;
    } else if (fd >= 0) {
        close(fd);
    }
    return file->is_copy;
}

static void read_identity(struct kept_file *file)
{
    struct bytes contents;
    struct elf_image image;
    struct fault fault;
    file_map_descriptor(file->fd, &contents);
    struct bytes id =
        elf_parse(contents, &image, &fault) ? elf_build_id(&image) : (struct bytes){0};
    file->build_id_size = MIN(id.size, sizeof file->build_id);
    if (id.size > 0)
        memcpy(file->build_id, id.data, file->build_id_size);
    else
        file->stamp.hash = hash_bytes(0, contents);
    file_unmap(contents);
}

/* One that is deleted can be had in no other way, so it goes last. */
static void drop_an_unclaimed_file(struct kept_files *files)
{
    size_t chosen = SIZE_MAX;
    for (size_t i = 0; i < files->files.count; i++) {
        const struct kept_file *file = files->files.items[i];
        bool is_there = !file->is_claimed && access(file->path, F_OK) == 0;
        if (is_there || (!file->is_claimed && chosen == SIZE_MAX))
            chosen = i;
        if (is_there)
            break;
    }
    struct kept_file *file = files->files.items[chosen];
    files->copied_size -= file->is_copy ? file->stamp.size : 0;
    files->unclaimed--;
    destroy(file);
    vector_splice(&files->files, chosen, 1, 0);
}

static struct kept_file *create(struct kept_files *files, int fd, const struct statx *status,
                                struct bytes path)
{
    struct kept_file *file = calloc(1, sizeof *file + path.size + 1);
    if (!file || !vector_reserve(&files->files, files->files.count + 1)) {
        free(file);
        close(fd);
        return NULL;
    }
    *file = (struct kept_file){.fd = -1,
                               .inode = status->stx_ino,
                               .stamp = {.size = status->stx_size, .modified = time_of(status)}};
    memcpy(file->path, path.data, path.size);
    set_descriptor(file, fd);
    read_identity(file);
    bool may_hold = false;
    for (size_t i = 0; i < HELD_MOUNT_COUNT; i++)
        may_hold |= status->stx_mnt_id == files->held_mounts[i];
    if (!may_hold && !copy(files, file))
        set_descriptor(file, -1);
    if (files->unclaimed == MAX_UNCLAIMED)
        drop_an_unclaimed_file(files);
    files->files.items[files->files.count++] = file;
    files->unclaimed++;
    return file;
}

/* Takes over `fd`, which may be -1. */
static struct kept_file *keep(struct kept_files *files, int fd)
{
    char link[32];
    uint8_t buffer[PATH_MAX];
    if (fd < 0)
        return NULL;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t size = readlink(link, (char *)buffer, sizeof buffer);
    struct bytes path = proc_unmarked_path((struct bytes){buffer, (size_t)MAX(size, 0)});
    struct statx status = status_of(fd, "");
    for (size_t i = files->files.count; i-- > 0;) {
        struct kept_file *file = files->files.items[i];
        if (file->inode == status.stx_ino && file->stamp.modified == time_of(&status) &&
            file->stamp.size == status.stx_size && bytes_equal(bytes_of_string(file->path), path)) {
            close(fd);
            return file;
        }
    }
    return create(files, fd, &status, path);
}

void kept_files_offer(struct kept_files *files, int fd)
{
    pthread_mutex_lock(&files->lock);
    keep(files, fd);
    pthread_mutex_unlock(&files->lock);
}

/* What is known of the file that is sought. */
struct sought_file {
    const struct module_record *module;
    struct proc_mapping mapping; /* its inode is 0 if the process has ended */
    char path[PATH_MAX];
};

static bool is_sought(const struct kept_file *file, const struct sought_file *sought)
{
    const struct module_record *module = sought->module;
    if (module->build_id.size > 0)
        return bytes_equal(module->build_id, (struct bytes){file->build_id, file->build_id_size});
    if (sought->mapping.inode != 0)
        return file->inode == sought->mapping.inode;
    return module->stamp.size == 0 || module->stamp.modified == file->stamp.modified;
}

/* The first way takes privileges. */
static struct kept_file *find_or_open(struct kept_files *files, struct peer peer,
                                      const struct sought_file *sought)
{
    for (size_t i = files->files.count; i-- > 0;) {
        struct kept_file *file = files->files.items[i];
        if (strcmp(file->path, sought->path) == 0 && is_sought(file, sought))
            return file;
    }
    char mapped[PROC_PATH_SIZE];
    snprintf(mapped, sizeof mapped, "/proc/self/map_files/%" PRIx64 "-%" PRIx64,
             sought->mapping.start, sought->mapping.end);
    const struct {
        struct peer viewer;
        const char *path;
    } ways[] = {
        {peer, mapped}, {{0}, sought->path}, {peer, sought->path}, {peer, "/proc/self/exe"}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (sought->mapping.inode == 0 && ways[i].path != sought->path)
            continue;
        struct kept_file *file = keep(files, peer_open(ways[i].viewer, ways[i].path));
        if (file && is_sought(file, sought))
            return file;
    }
    return NULL;
}

static void claim(struct kept_files *files, struct kept_file *file)
{
    if (file->is_claimed)
        return;
    file->is_claimed = true;
    files->unclaimed--;
    if (files->is_for_long && file->fd >= 0 && !file->is_copy &&
        !text_starts_with(file->path, "/usr/") && !text_starts_with(file->path, "/lib"))
        copy(files, file);
}

static void set_sought_path(struct sought_file *sought, struct bytes path)
{
    snprintf(sought->path, sizeof sought->path, "%.*s", (int)path.size,
             path.size > 0 ? (const char *)path.data : "");
}

/* Most modules have been met in an earlier process. */
static struct kept_file *find_claimed(const struct kept_files *files,
                                      const struct sought_file *sought)
{
    for (size_t i = 0; sought->module->build_id.size > 0 && i < files->files.count; i++) {
        struct kept_file *file = files->files.items[i];
        if (file->is_claimed && is_sought(file, sought) && strcmp(file->path, sought->path) == 0)
            return file;
    }
    return NULL;
}

void kept_files_claim(struct kept_files *files, struct peer peer, uint64_t address,
                      struct module_record *module)
{
    struct sought_file sought = {.module = module};
    set_sought_path(&sought, module->path);
    pthread_mutex_lock(&files->lock);
    struct kept_file *file = find_claimed(files, &sought);
    if (!file) {
        struct proc_file maps;
        struct proc_mapping mapping;
        if (peer_find_mapping(peer, address, &maps, &mapping) && mapping.start == address &&
            mapping.inode != 0) {
            sought.mapping = mapping;
            set_sought_path(&sought, proc_unmarked_path(mapping.path));
        }
        proc_close(&maps);
        file = find_or_open(files, peer, &sought);
    }
    if (file) {
        claim(files, file);
        module->path = bytes_of_string(file->path);
    }
    if (module->build_id.size == 0) /* a size of 1 matches no file that has taken its place */
        module->stamp = file ? file->stamp : (struct file_stamp){.size = 1};
    pthread_mutex_unlock(&files->lock);
}

static bool is_intact(const struct kept_file *file)
{
    struct statx status = status_of(file->fd, "");
    return file->fd >= 0 && (file->is_copy || time_of(&status) == file->stamp.modified);
}

const char *kept_files_find(void *context, const char *path, struct bytes identity)
{
    struct kept_files *files = context;
    const char *way = NULL;
    pthread_mutex_lock(&files->lock);
    for (size_t i = files->files.count; !way && i-- > 0;) {
        const struct kept_file *file = files->files.items[i];
        struct bytes own = file->build_id_size > 0
                               ? (struct bytes){file->build_id, file->build_id_size}
                               : (struct bytes){(const uint8_t *)&file->stamp, sizeof file->stamp};
        if (file->is_claimed && (identity.size == 0 || bytes_equal(identity, own)) &&
            strcmp(file->path, path) == 0 && is_intact(file))
            way = file->way;
    }
    pthread_mutex_unlock(&files->lock);
    return way;
}
