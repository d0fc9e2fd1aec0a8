#include "launch/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"

#define ENDING ".fwp"

fw_status spool_create(struct spool *spool, const char *folder, fw_error *error)
{
    *spool = (struct spool){0};
    snprintf(spool->path, sizeof spool->path, "%s/framewright-unfinished-XXXXXX" ENDING, folder);
    int fd = mkostemps(spool->path, strlen(ENDING), O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(error, "cannot keep samples in %s", folder);
    if ((spool->file = fdopen(fd, "w+")))
        return FW_OK;
    close(fd);
    unlink(spool->path);
    return FAIL_MEMORY(error);
}

void spool_destroy(struct spool *spool)
{
    unlink(spool->path);
    fclose(spool->file);
}

void spool_save(struct spool *spool)
{
    if (fflush(spool->file) != 0 && spool->write_error == 0)
        spool->write_error = errno;
}

static bool write_to_file(void *context, const void *data, size_t size)
{
    struct spool *spool = context;
    if (spool->write_error == 0 && fwrite(data, 1, size, spool->file) != size)
        spool->write_error = errno;
    return spool->write_error == 0;
}

struct sink spool_sink(struct spool *spool)
{
    return (struct sink){write_to_file, spool};
}

fw_status spool_begin(struct spool *spool, struct start_record *start, fw_error *error)
{
    start->time = clock_now(CLOCK_MONOTONIC);
    start->unix_time = clock_now(CLOCK_REALTIME);
    stream_begin(spool_sink(spool), start);
    return fflush(spool->file) == 0 ? FW_OK
                                    : FAIL_ERRNO(error, "writing samples to %s", spool->path);
}

void spool_write(struct spool *spool, const struct record *record)
{
    stream_write(spool_sink(spool), record);
}

void spool_note(struct spool *spool, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    spool_write(spool, &(struct record){RECORD_NOTE, .note = {bytes_of_string(text)}});
}

void spool_end(struct spool *spool, struct totals_record totals)
{
    totals.is_final = true;
    spool_write(spool, &(struct record){RECORD_TOTALS, .totals = totals});
    spool_save(spool);
}
