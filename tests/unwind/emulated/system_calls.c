#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"
#include "guest.h"

enum { SUPERVISOR_CALL = 2 };

static int64_t open_file(struct guest *guest, const uint64_t *arguments)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s", guest->root, (char *)guest_at(guest, arguments[1], 1));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fd >= GUEST_MAX_FILES)
        return -ENOENT;
    free(guest->paths[fd]);
    guest->paths[fd] = strdup(path);
    return fd;
}

static int64_t read_file(struct guest *guest, const uint64_t *arguments)
{
    return read((int)arguments[0], guest_at(guest, arguments[1], arguments[2]), arguments[2]);
}

static int64_t close_file(struct guest *guest, const uint64_t *arguments)
{
    return arguments[0] < GUEST_MAX_FILES && guest->paths[arguments[0]] ? close((int)arguments[0])
                                                                        : 0;
}

/* Its output goes to stderr, because the report has stdout. */
static int64_t write_file(struct guest *guest, const uint64_t *arguments)
{
    return write(STDERR_FILENO, guest_at(guest, arguments[1], arguments[2]), arguments[2]);
}

/* struct statx is the same on every architecture. */
static int64_t describe_file(struct guest *guest, const uint64_t *arguments)
{
    return statx((int)arguments[0], "", AT_EMPTY_PATH, STATX_BASIC_STATS,
                 guest_at(guest, arguments[4], sizeof(struct statx)))
               ? -ENOENT
               : 0;
}

/* The device, inode and size lie where they do on x86-64. */
static int64_t describe_file_64(struct guest *guest, const uint64_t *arguments)
{
    struct stat status;
    if (fstat((int)arguments[0], &status) != 0)
        return -ENOENT;
    uint64_t fields[16] = {status.st_dev, status.st_ino, status.st_mode, [6] = status.st_size};
    memcpy(guest_at(guest, arguments[2], sizeof fields), fields, sizeof fields);
    return 0;
}

static int64_t map(struct guest *guest, const uint64_t *arguments)
{
    uint64_t size = arguments[1];
    uint64_t start = arguments[3] & MAP_FIXED ? arguments[0] : guest_reserve(guest, size);
    int fd = (int)arguments[4];
    off_t offset = (off_t)arguments[5] * (guest->is_arm ? 4096 : 1);
    memset(guest_at(guest, start, size), 0, size);
    if (arguments[3] & MAP_ANONYMOUS)
        return (int64_t)start;
    if (pread(fd, guest_at(guest, start, size), size, offset) < 0)
        return -errno;
    if (offset == 0 && (arguments[2] & PROT_EXEC))
        guest_add_module(guest, guest->paths[fd], start, start, start + size);
    return (int64_t)start;
}

static int64_t move_heap_end(struct guest *guest, const uint64_t *arguments)
{
    guest->heap_end = MAX(arguments[0], guest->heap_end);
    return (int64_t)guest->heap_end;
}

static int64_t set_thread_pointer(struct guest *guest, const uint64_t *arguments)
{
    return uc_reg_write(guest->engine, UC_ARM_REG_C13_C0_3, &arguments[0]);
}

static int64_t end(struct guest *guest, const uint64_t *arguments)
{
    guest->exit_status = (uint8_t)arguments[0];
    return uc_emu_stop(guest->engine);
}

static const struct {
    int aarch64, arm;
    int64_t (*run)(struct guest *guest, const uint64_t *arguments); /* NULL does nothing */
} calls[] = {
    {56, 322, open_file}, {63, 3, read_file},        {57, 6, close_file},
    {64, 4, write_file},  {291, 397, describe_file}, {79, -1, describe_file_64},
    {222, 192, map},      {214, 45, move_heap_end},  {-1, 0xf0005, set_thread_pointer},
    {94, 248, end},       {215, 91, NULL}, /* munmap */
    {226, 125, NULL},                      /* mprotect */
    {135, 175, NULL},                      /* rt_sigprocmask */
    {98, 240, NULL},                       /* futex */
};

void guest_system_call(uc_engine *engine, uint32_t interrupt, void *context)
{
    struct guest *guest = context;
    fw_registers registers;
    guest_registers(guest, &registers);
    if (interrupt != SUPERVISOR_CALL)
        errx(1, "the guest has raised exception %u", interrupt);
    int64_t result = -ENOSYS;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (guest->is_arm ? calls[i].arm == (int64_t)registers.value[7]
                          : calls[i].aarch64 == (int64_t)registers.value[8])
            result = calls[i].run ? calls[i].run(guest, registers.value) : 0;
    }
    uc_reg_write(engine, guest->is_arm ? (int)UC_ARM_REG_R0 : UC_ARM64_REG_X0, &result);
}
