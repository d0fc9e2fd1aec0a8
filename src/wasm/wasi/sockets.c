/* A guest cannot make a socket, but a standard stream may be one. */
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wasm/wasi/call.h"

int wasi_sock_accept(const struct wasi_call *call)
{
    int flags = SOCK_CLOEXEC | (wasi_host_flags(call->at[1].number) & O_NONBLOCK);
    int fd = (int)TEMP_FAILURE_RETRY(accept4(call->at[0].file->fd, NULL, NULL, flags));
    return fd < 0 ? errno
                  : wasi_add_file(call->wasi, (struct wasi_file){fd, .is_accepted = true},
                                  call->at[2].memory);
}

int wasi_sock_shutdown(const struct wasi_call *call)
{
    /* WASI has a bit for each direction, which is Linux's number and one. */
    return wasi_outcome(shutdown(call->at[0].file->fd, (int)(call->at[1].number & 0xff) - 1));
}

static struct msghdr message_of(const struct wasi_call *call)
{
    return (struct msghdr){.msg_iov = call->at[1].vectors, .msg_iovlen = call->at[2].number};
}

int wasi_sock_recv(const struct wasi_call *call)
{
    enum { PEEKS = 1, WAITS_FOR_ALL = 2 };
    struct msghdr message = message_of(call);
    int flags = (call->at[3].number & PEEKS ? MSG_PEEK : 0) |
                (call->at[3].number & WAITS_FOR_ALL ? MSG_WAITALL : 0);
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(call->at[0].file->fd, &message, flags));
    if (size >= 0) {
        wasi_put(call->at[4].memory, (uint64_t)size, 4);
        wasi_put(call->at[5].memory, (message.msg_flags & MSG_TRUNC) != 0, 2);
    }
    return wasi_outcome(size);
}

int wasi_send(const struct wasi_call *call, uint8_t *result)
{
    struct msghdr message = message_of(call);
    ssize_t size = TEMP_FAILURE_RETRY(sendmsg(call->at[0].file->fd, &message, MSG_NOSIGNAL));
    if (size >= 0)
        wasi_put(result, (uint64_t)size, 4);
    return wasi_outcome(size);
}

int wasi_sock_send(const struct wasi_call *call)
{
    return wasi_send(call, call->at[4].memory);
}
