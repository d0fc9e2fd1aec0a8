#include "jit/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/proc.h"
#include "base/text.h"
#include "jit/index.h"
#include "jit/jitdump.h"
#include "jit/own_file.h"

enum { FLUSH_SIZE = 32 << 10 };

struct perf_file {
    fw_jit_tools tool;
    fw_status (*create)(struct perf_file *file, fw_error *error);
    void (*write)(const fw_jit *jit, const struct generated_function *function, struct writer *out);
    struct own_file open;
    char *path;
    void *marker; /* the mapping by which perf learns of it */
};

static fw_status check_result(const struct perf_file *file, int result, fw_error *error)
{
    if (result == 0)
        return FW_OK;
    errno = -result;
    return FAIL_ERRNO(error, "%s: cannot write", file->path);
}

/* O_NONBLOCK, since anyone can put a FIFO in /tmp. */
static fw_status open_path(struct perf_file *file, int flags, fw_error *error)
{
    return check_result(
        file, own_file_open(&file->open, file->path, O_RDWR | O_APPEND | O_NONBLOCK | flags),
        error);
}

/* Another JIT in this process may be writing it too. An earlier process's is emptied. */
static fw_status create_map(struct perf_file *file, fw_error *error)
{
    const uint64_t clock_slack = NS_PER_SECOND / 10;
    if (asprintf(&file->path, "/tmp/perf-%u.map", kernel_pid()) < 0) {
        file->path = NULL;
        return FAIL_MEMORY(error);
    }
    TRY(open_path(file, O_CREAT, error));
    struct stat status;
    if (fstat((int)file->open.fd, &status) != 0 || status.st_uid != geteuid() ||
        status.st_nlink != 1)
        return FAIL(error, FW_ERROR_SYSTEM, "%s: it belongs to somebody else", file->path);
    uint64_t changed =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec;
    struct proc_times times = {0};
    proc_read_times(0, &times);
    if (changed + clock_slack < times.start)
        return check_result(file, (int)KERNEL(SYS_ftruncate, file->open.fd, 0), error);
    return FW_OK;
}

static void write_map_line(const fw_jit *jit, const struct generated_function *function,
                           struct writer *out)
{
    (void)jit;
    write_hex(out, function->start, 0);
    write_u8(out, ' ');
    write_hex(out, function->size, 0);
    write_u8(out, ' ');
    text_write(out, bytes_of_string(function_name(function)));
    write_u8(out, '\n');
}

/* `perf inject` puts a file for each function beside it, so it gets a folder of its own. */
static fw_status create_dump(struct perf_file *file, fw_error *error)
{
    const char *parent = secure_getenv("JITDUMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/framewright-jit-XXXXXX", parent);
    char *absolute = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    if (!absolute)
        return FAIL_ERRNO(error, "%s: cannot make a folder for the jitdump file", parent);
    if (asprintf(&file->path, "%s/jit-%u.dump", absolute, kernel_pid()) < 0)
        file->path = NULL;
    free(absolute);
    if (!file->path)
        return FAIL_MEMORY(error);
    TRY(open_path(file, O_CREAT | O_EXCL, error));

    uint8_t header[64];
    struct writer out = writer_of(header, sizeof header);
    jitdump_write_header(&out);
    TRY(check_result(file, own_file_append(&file->open, writer_bytes(&out)), error));
    file->marker = kernel_map(1, PROT_READ | PROT_EXEC, MAP_PRIVATE, (int)file->open.fd);
    return file->marker ? FW_OK
                        : FAIL(error, FW_ERROR_SYSTEM,
                               "%s: cannot map it as executable; set JITDUMPDIR to a file system "
                               "without noexec",
                               file->path);
}

static struct perf_file files[] = {{FW_JIT_PERF_MAP, create_map, .write = write_map_line},
                                   {FW_JIT_JITDUMP, create_dump, .write = jitdump_write_function}};

static void close_file(struct perf_file *file)
{
    own_file_close(&file->open);
    if (file->marker)
        kernel_unmap(file->marker, 1);
    free(file->path);
    file->marker = file->path = NULL;
}

void perf_close(void)
{
    for (size_t i = 0; i < COUNT_OF(files); i++)
        close_file(&files[i]);
}

static fw_status make_ready(struct perf_file *file, fw_error *error)
{
    if (own_file_is_open(&file->open) ||
        (file->open.pid == kernel_pid() && open_path(file, 0, error) == FW_OK))
        return FW_OK;
    close_file(file);
    fw_status status = file->create(file, error);
    if (status != FW_OK)
        close_file(file);
    return status;
}

/* Part of a record would spoil all that follow it, so a failed write is undone. */
static fw_status flush(const struct perf_file *file, struct writer *out, fw_error *error)
{
    if (out->failed)
        return FAIL_MEMORY(error);
    off_t end = lseek((int)file->open.fd, 0, SEEK_END);
    int result = own_file_append(&file->open, writer_bytes(out));
    if (result != 0 && end >= 0)
        KERNEL(SYS_ftruncate, file->open.fd, end);
    writer_clear(out);
    return check_result(file, result, error);
}

struct addition {
    const struct perf_file *file;
    fw_error *error;
};

static fw_status write_batch(fw_jit *jit, fw_code *batch, void *context)
{
    const struct addition *addition = context;
    for (uint32_t i = 0; i < batch->count; i++) {
        if (function_is_native(&batch->functions[i]))
            addition->file->write(jit, &batch->functions[i], &jit->scratch);
        if (jit->scratch.size >= FLUSH_SIZE)
            TRY(flush(addition->file, &jit->scratch, addition->error));
    }
    return FW_OK;
}

fw_status perf_add(fw_jit *jit, fw_code *batch, unsigned tools, fw_error *error)
{
    for (struct perf_file *file = files; file < files + COUNT_OF(files); file++) {
        if (!(tools & file->tool))
            continue;
        struct addition addition = {file, error};
        TRY(make_ready(file, error));
        writer_clear(&jit->scratch);
        TRY(batch ? write_batch(jit, batch, &addition) : index_visit(jit, write_batch, &addition));
        TRY(flush(file, &jit->scratch, error));
    }
    return FW_OK;
}
