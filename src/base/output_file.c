#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/threads.h"

enum { MAX_LINKS = 40 };

static fw_status fail_to_write(const struct output_file *output, fw_error *error)
{
    return FAIL_ERRNO(error, "cannot write %s", output->name);
}

static fw_status create_beside(const struct output_file *output, char path[PATH_MAX], FILE **file,
                               fw_error *error)
{
    int folder = (int)(path_base_name(output->path) - output->path);
    snprintf(path, PATH_MAX, "%.*s.framewright-XXXXXX", folder, output->path);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return fail_to_write(output, error);
    *file = fdopen(fd, "w+");
    if (*file)
        return FW_OK;
    close(fd);
    unlink(path);
    return FAIL_MEMORY(error);
}

/* realpath does not follow a link to a file that is yet to be made. */
static bool follow_links(char name[PATH_MAX])
{
    char target[PATH_MAX];
    ssize_t size;
    for (unsigned i = 0; i < MAX_LINKS && (size = readlink(name, target, sizeof target)) > 0; i++) {
        size_t kept = target[0] == '/' ? 0 : (size_t)(path_base_name(name) - name);
        if (kept + (size_t)size >= PATH_MAX)
            return errno = ENAMETOOLONG, false;
        *(char *)mempcpy(name + kept, target, (size_t)size) = '\0';
    }
    return true;
}

static fw_status resolve_new_path(struct output_file *output, fw_error *error)
{
    char name[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(name, sizeof name, "%s", output->name);
    if (errno != ENOENT || !follow_links(name))
        return fail_to_write(output, error);
    const char *base = path_base_name(name);
    if (!*base)
        return FAIL(error, FW_ERROR_ARGUMENT, "cannot write '%s': it names no file", output->name);
    snprintf(output->path, PATH_MAX, "%.*s.", (int)(base - name), name);
    if (!realpath(output->path, folder))
        return fail_to_write(output, error);
    if (snprintf(output->path, PATH_MAX, "%s/%s", folder, base) < PATH_MAX)
        return FW_OK;
    errno = ENAMETOOLONG;
    return fail_to_write(output, error);
}

fw_status output_file_prepare(struct output_file *output, fw_error *error)
{
    struct stat status;
    if (!realpath(output->name, output->path))
        TRY(resolve_new_path(output, error));
    else if (stat(output->path, &status) != 0 || access(output->path, W_OK) != 0)
        return fail_to_write(output, error);
    else if (!S_ISREG(status.st_mode))
        return FAIL(error, FW_ERROR_SYSTEM, "cannot write %s: it is not a regular file",
                    output->name);
    FILE *trial;
    char path[PATH_MAX];
    TRY(create_beside(output, path, &trial, error));
    unlink(path);
    fclose(trial);
    return FW_OK;
}

/* That of the file to be replaced, or else that of any new file. */
static mode_t mode_for(const char *path)
{
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    return stat(path, &status) == 0 ? status.st_mode & 0777 : 0666 & ~mask;
}

static fw_status write_and_rename(const struct output_file *output, output_filler *fill,
                                  const void *context, fw_error *error)
{
    char path[PATH_MAX];
    FILE *file;
    TRY(create_beside(output, path, &file, error));
    fw_status status = FW_OK;
    if (!fill(context, file))
        status = FAIL(error, FW_ERROR_MEMORY, "cannot write %s: out of memory", output->name);
    if (status == FW_OK && (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0))
        status = fail_to_write(output, error);
    fchmod(fileno(file), output->is_private ? S_IRUSR | S_IWUSR : mode_for(output->path));
    fclose(file);
    if (status == FW_OK && rename(path, output->path) != 0)
        status = fail_to_write(output, error);
    if (status != FW_OK)
        unlink(path);
    return status;
}

fw_status output_file_write(const struct output_file *output, output_filler *fill,
                            const void *context, fw_error *error)
{
    /* A Ctrl-C waits, so that it leaves no temporary file behind. */
    sigset_t before = thread_block_signals();
    fw_status status = write_and_rename(output, fill, context, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static bool fill_with_bytes(const void *context, FILE *file)
{
    const struct bytes *bytes = context;
    fwrite(bytes->data, 1, bytes->size, file);
    return true;
}

fw_status output_file_write_bytes(const struct output_file *output, struct bytes bytes,
                                  fw_error *error)
{
    return output_file_write(output, fill_with_bytes, &bytes, error);
}
