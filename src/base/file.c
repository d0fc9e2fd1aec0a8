#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

fw_status file_open(const char *path, int *fd, size_t *size, fw_error *error)
{
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (*fd < 0)
        return FAIL_ERRNO(error, "%s", path);
    struct stat status = {0};
    if (fstat(*fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(*fd);
        *fd = -1;
        return FAIL(error, FW_ERROR_SYSTEM, "%s: %s", path,
                    S_ISDIR(status.st_mode) ? "is a directory" : "is not a regular file");
    }
    *size = (size_t)status.st_size;
    return FW_OK;
}

static bool map_start(int fd, size_t size, struct bytes *contents)
{
    void *data = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    *contents = data != MAP_FAILED ? (struct bytes){data, size} : (struct bytes){0};
    return data != MAP_FAILED;
}

bool file_map_descriptor(int fd, struct bytes *contents)
{
    struct stat status;
    *contents = (struct bytes){0};
    return fstat(fd, &status) == 0 && map_start(fd, (size_t)status.st_size, contents);
}

fw_status file_map(const char *path, struct bytes *contents, fw_error *error)
{
    int fd;
    size_t size;
    TRY(file_open(path, &fd, &size, error));
    fw_status status = map_start(fd, size, contents) ? FW_OK : FAIL_ERRNO(error, "%s", path);
    close(fd);
    return status;
}

void file_unmap(struct bytes contents)
{
    if (contents.size > 0)
        munmap((void *)contents.data, contents.size);
}

bool paths_are_one_file(const char *path, const char *other)
{
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
