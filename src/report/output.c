#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "report/writers.h"

static const struct format formats[] = {
    {".html", write_html, false},   {".json", write_firefox, true},
    {".pb.gz", write_pprof, false}, {".folded", write_folded, false},
    {".fwp", NULL, false},
};

const struct format *format_of_name(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t ending = strlen(formats[i].ending);
        if (length >= ending && strcasecmp(name + length - ending, formats[i].ending) == 0)
            return &formats[i];
    }
    return NULL;
}

static fw_status fail_to_write(const struct output *output, fw_error *error)
{
    return FAIL_ERRNO(error, "cannot write %s", output->name);
}

static fw_status create_beside(const struct output *output, char path[PATH_MAX], FILE **file,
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

fw_status output_open_scratch(const struct output *output, FILE **file, fw_error *error)
{
    char path[PATH_MAX];
    TRY(create_beside(output, path, file, error));
    unlink(path);
    return FW_OK;
}

static fw_status resolve_new_path(struct output *output, fw_error *error)
{
    char name[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(name, sizeof name, "%s", output->name);
    if (errno != ENOENT || !realpath(dirname(name), folder))
        return fail_to_write(output, error);
    if (snprintf(output->path, PATH_MAX, "%s/%s", folder, path_base_name(output->name)) < PATH_MAX)
        return FW_OK;
    errno = ENAMETOOLONG;
    return fail_to_write(output, error);
}

fw_status output_prepare(struct output *output, fw_error *error)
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
    TRY(output_open_scratch(output, &trial, error));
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

static fw_status write_and_rename(const struct output *output, const struct profile *profile,
                                  struct bytes raw, fw_error *error)
{
    char path[PATH_MAX];
    FILE *file;
    TRY(create_beside(output, path, &file, error));
    fw_status status = FW_OK;
    if (!output->format->write)
        fwrite(raw.data, 1, raw.size, file);
    else if (!output->format->write(profile, file))
        status = FAIL(error, FW_ERROR_MEMORY, "cannot write %s: out of memory", output->name);
    if (status == FW_OK && (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0))
        status = fail_to_write(output, error);
    fchmod(fileno(file), mode_for(output->path));
    fclose(file);
    if (status == FW_OK && rename(path, output->path) != 0)
        status = fail_to_write(output, error);
    if (status != FW_OK)
        unlink(path);
    return status;
}

fw_status output_write(const struct output *output, const struct profile *profile, struct bytes raw,
                       fw_error *error)
{
    /* A Ctrl-C waits, so that it leaves no temporary file behind. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    fw_status status = write_and_rename(output, profile, raw, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}
