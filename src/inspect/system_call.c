#include "inspect/system_call.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/proc.h"
#include "inspect/proc_field.h"

enum {
    MAX_TRANSFER = 0x7ffff000, /* the kernel's MAX_RW_COUNT */
    IO_EVENT_SIZE = 32,
    USB_SERIAL_MAJOR = 188,
};

/* What a descriptor of the thread is open on. */
enum file_kind {
    FILE_OTHER = 1 << 0, /* also a pipe, socket or terminal that does not block */
    FILE_REGULAR = 1 << 1,
    FILE_PIPE = 1 << 2,
    FILE_STREAM_SOCKET = 1 << 3,
    FILE_TERMINAL = 1 << 4,
    FILE_MEMORY_DEVICE = 1 << 5, /* /dev/zero, /dev/urandom and the like */
};

static bool is_stream_socket(const char *path)
{
    /* Before Linux 5.15 a stream is called "UNIX", as datagrams are. */
    static const char *const streams[] = {"TCP", "TCPv6", "MPTCP", "MPTCPv6", "UNIX-STREAM"};
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        if (strcmp(protocol, streams[i]) == 0)
            return true;
    }
    return false;
}

static bool is_terminal(unsigned major)
{
    return major == TTY_MAJOR || major == TTYAUX_MAJOR || major == USB_ACM_MAJOR ||
           major == USB_SERIAL_MAJOR || major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
}

/* The file is never opened: even that can be seen by whoever has its other end. */
static enum file_kind kind_of(uint32_t tid, uint64_t descriptor)
{
    char name[32];
    char path[PROC_PATH_SIZE];
    struct stat status;
    snprintf(name, sizeof name, "fd/%d", (int)descriptor);
    if (stat(proc_path(path, tid, 0, name), &status) != 0)
        return FILE_OTHER;
    if (S_ISREG(status.st_mode))
        return FILE_REGULAR;
    if (S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR)
        return FILE_MEMORY_DEVICE;
    snprintf(name, sizeof name, "fdinfo/%d", (int)descriptor);
    if (proc_field(tid, name, "flags:\t", 8) & O_NONBLOCK)
        return FILE_OTHER;
    if (S_ISFIFO(status.st_mode))
        return FILE_PIPE;
    if (S_ISSOCK(status.st_mode) && is_stream_socket(path))
        return FILE_STREAM_SOCKET;
    return S_ISCHR(status.st_mode) && is_terminal(major(status.st_rdev)) ? FILE_TERMINAL
                                                                         : FILE_OTHER;
}

/* These fail with EINTR, and the tracer has them made again. That would also restart a timeout. */
static bool is_endless_wait(uint64_t number, const uint64_t *arguments)
{
    switch (number) {
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0;
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return arguments[3] == 0;
    case SYS_rt_sigtimedwait:
        return arguments[2] == 0;
    case SYS_semop:
        return true;
    default:
        return false;
    }
}

bool system_call_resumes_exactly(uint32_t tid, const struct system_call *call)
{
    const struct system_call_registers *registers = NATIVE_ARCH->system_calls;
    if (call->number == NO_SYSTEM_CALL)
        return true;
    uint64_t number = registers ? registers->portable_number(call->number) : call->number;
    switch (number) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_msgrcv:
        return true;
    case SYS_read:
    case SYS_readv:
        return kind_of(tid, call->arguments[0]) == FILE_PIPE;
    default:
        return registers && is_endless_wait(number, call->arguments);
    }
}

static bool waits_for_all(uint32_t tid, uint64_t descriptor, uint64_t flags)
{
    return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) == MSG_WAITALL &&
           kind_of(tid, descriptor) == FILE_STREAM_SOCKET;
}

bool system_call_is_to_be_repeated(uint32_t tid, const struct system_call *call, int64_t result)
{
    const uint64_t *arguments = call->arguments;
    if (result == -EINTR)
        return call->number != SYS_close; /* that has freed the descriptor, whatever it returns */
    return call->number == SYS_recvfrom && (arguments[3] & MSG_PEEK) && result > 0 &&
           (uint64_t)result < arguments[2] && waits_for_all(tid, arguments[0], arguments[3]);
}

/* ---- The rest of a transfer ---- */

static bool read_memory(uint32_t tid, uint64_t address, void *buffer, size_t size)
{
    char path[PROC_PATH_SIZE];
    int fd = open(proc_path(path, tid, 0, "mem"), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_read = pread(fd, buffer, size, (off_t)address) == (ssize_t)size;
    close(fd);
    return is_read;
}

/* Where the next byte belongs, and how many follow it there. The size is 0 at the end. */
struct span {
    uint64_t address, size;
};

static struct span rest_of_buffer(uint64_t address, uint64_t size, uint64_t done)
{
    size = MIN(size, MAX_TRANSFER);
    return (struct span){address + done, size - MIN(size, done)};
}

/* Each buffer gets a call of its own, so that nothing is written to the program's memory. */
static struct span rest_of_vector(uint32_t tid, uint64_t address, uint64_t count, uint64_t done)
{
    struct iovec buffers[UIO_MAXIOV];
    if (count > UIO_MAXIOV || !read_memory(tid, address, buffers, (size_t)count * sizeof *buffers))
        return (struct span){0};
    for (uint64_t i = 0, before = 0; i < count && before < MAX_TRANSFER;
         before += buffers[i++].iov_len) {
        if (done - before < buffers[i].iov_len)
            return rest_of_buffer((uintptr_t)buffers[i].iov_base,
                                  MIN(buffers[i].iov_len, MAX_TRANSFER - before), done - before);
    }
    return (struct span){0};
}

/* Control messages go with the first byte that is sent, but may come with any that is received. */
static struct span rest_of_message(uint32_t tid, const struct system_call *call, uint64_t done)
{
    struct msghdr message;
    if (!read_memory(tid, call->arguments[1], &message, sizeof message) ||
        (call->number == SYS_recvmsg && message.msg_control))
        return (struct span){0};
    return rest_of_vector(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
}

static struct span rest_of(uint32_t tid, const struct system_call *call, uint64_t done)
{
    switch (call->number) {
    case SYS_readv:
    case SYS_writev:
        return rest_of_vector(tid, call->arguments[1], call->arguments[2], done);
    case SYS_recvmsg:
    case SYS_sendmsg:
        return rest_of_message(tid, call, done);
    default:
        return rest_of_buffer(call->arguments[1], call->arguments[2], done);
    }
}

static bool plan(struct transfer_piece *piece, uint64_t number, uint64_t descriptor,
                 struct span rest, uint64_t last_argument)
{
    *piece = (struct transfer_piece){{number, {descriptor, rest.address, rest.size, last_argument}},
                                     rest.size};
    return rest.size > 0;
}

/* A send that has begun raises no SIGPIPE, so its rest must not. A seccomp filter that allows
 * `write` may forbid `sendto`, though. */
static bool plan_write(uint32_t tid, uint64_t descriptor, struct span rest,
                       struct transfer_piece *piece)
{
    if (rest.size == 0)
        return false;
    enum file_kind kind = kind_of(tid, descriptor);
    if (kind == FILE_STREAM_SOCKET && proc_field(tid, "status", "Seccomp:\t", 10) == 0)
        return plan(piece, SYS_sendto, descriptor, rest, MSG_NOSIGNAL);
    return !(kind & (FILE_OTHER | FILE_REGULAR)) && plan(piece, SYS_write, descriptor, rest, 0);
}

/* The kernel itself moves the offsets of these on. */
static bool plan_copy(uint32_t tid, const struct system_call *call, uint64_t done,
                      struct transfer_piece *piece)
{
    bool is_sendfile = call->number == SYS_sendfile;
    unsigned count = is_sendfile ? 3 : 4;
    *piece = (struct transfer_piece){*call, rest_of_buffer(0, call->arguments[count], done).size};
    piece->call.arguments[count] = piece->size;
    return piece->size > 0 &&
           kind_of(tid, call->arguments[is_sendfile ? 0 : 2]) & (FILE_REGULAR | FILE_STREAM_SOCKET);
}

/* With a timeout, too few events are what the caller has to expect anyway. */
static bool plan_events(const struct system_call *call, uint64_t done, struct transfer_piece *piece)
{
    enum { LEAST = 1, MOST, EVENTS, TIMEOUT };
    const uint64_t *arguments = call->arguments;
    *piece = (struct transfer_piece){*call, arguments[LEAST] - done};
    piece->call.arguments[LEAST] -= done;
    piece->call.arguments[MOST] -= done;
    piece->call.arguments[EVENTS] += done * IO_EVENT_SIZE;
    return done < arguments[LEAST] && arguments[TIMEOUT] == 0;
}

/* Once it has submitted, io_uring_enter returns that count however its wait has ended. The piece
 * submits nothing, and returns 0 at once if the completions are there. */
static bool plan_completions(const struct system_call *call, uint64_t done,
                             struct transfer_piece *piece)
{
    enum { TO_SUBMIT = 1, MIN_COMPLETE, FLAGS };
    const uint64_t *arguments = call->arguments;
    *piece = (struct transfer_piece){*call, 0};
    piece->call.arguments[TO_SUBMIT] = 0;
    return done == (uint32_t)arguments[TO_SUBMIT] && (uint32_t)arguments[MIN_COMPLETE] > 0 &&
           (arguments[FLAGS] & (IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG)) ==
               IORING_ENTER_GETEVENTS;
}

bool system_call_next_piece(uint32_t tid, const struct system_call *call, uint64_t done,
                            struct transfer_piece *piece)
{
    const uint64_t *arguments = call->arguments;
    uint64_t descriptor = arguments[0];
    bool has_message = call->number == SYS_sendmsg || call->number == SYS_recvmsg;
    uint64_t flags = (uint32_t)arguments[has_message ? 2 : 3];
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64: /* these devices have no offsets */
        return plan(piece, call->number == SYS_pread64 ? SYS_pread64 : SYS_read, descriptor,
                    rest_of(tid, call, done), 0) &&
               kind_of(tid, descriptor) == FILE_MEMORY_DEVICE;
    case SYS_write:
    case SYS_writev:
        return plan_write(tid, descriptor, rest_of(tid, call, done), piece);
    case SYS_sendto:
    case SYS_sendmsg:
        return !(flags & (MSG_DONTWAIT | MSG_ZEROCOPY)) &&
               plan(piece, SYS_sendto, descriptor, rest_of(tid, call, done),
                    (flags & ~(uint64_t)MSG_FASTOPEN) | MSG_NOSIGNAL) &&
               kind_of(tid, descriptor) == FILE_STREAM_SOCKET;
    case SYS_recvfrom:
    case SYS_recvmsg:
        return !(flags & MSG_PEEK) && waits_for_all(tid, descriptor, flags) &&
               plan(piece, SYS_recvfrom, descriptor, rest_of(tid, call, done), flags);
    case SYS_getrandom: {
        struct span rest = rest_of_buffer(arguments[0], arguments[1], done);
        *piece = (struct transfer_piece){{SYS_getrandom, {rest.address, rest.size, arguments[2]}},
                                         rest.size};
        return rest.size > 0;
    }
    case SYS_sendfile:
    case SYS_copy_file_range:
        return plan_copy(tid, call, done, piece);
    case SYS_io_getevents:
        return plan_events(call, done, piece);
    case SYS_io_uring_enter:
        return plan_completions(call, done, piece);
    default:
        return false;
    }
}
