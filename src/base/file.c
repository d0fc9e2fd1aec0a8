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

fw_status file_map(const char *path, struct bytes *contents, fw_error *error)
{
    int fd;
    size_t size;
    TRY(file_open(path, &fd, &size, error));
    void *data = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    fw_status status = data == MAP_FAILED ? FAIL_ERRNO(error, "%s", path) : FW_OK;
    close(fd);
    *contents = status == FW_OK ? (struct bytes){data, size} : (struct bytes){0};
    return status;
}

void file_unmap(struct bytes contents)
{
    if (contents.size > 0)
        munmap((void *)contents.data, contents.size);
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
