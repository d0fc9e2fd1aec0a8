#include "inspect/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/proc.h"
#include "base/threads.h"
#include "inspect/tracer_server.h"

enum { PARTING_PATIENCE_MS = 50 };

/* It is started for the first thread that has to be stopped, and often there is none. */
static struct {
    enum { SERVER_NONE, SERVER_PROCESS, SERVER_THREAD } kind;
    int sockets[2]; /* ours, and its own */
    pid_t pid;
    pthread_t thread;
} server;

static void close_from(int first)
{
    struct rlimit limit;
    if (KERNEL(SYS_close_range, first, UINT_MAX, 0) == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    for (rlim_t fd = (rlim_t)first; fd < limit.rlim_cur; fd++)
        close((int)fd);
}

/* It may outlive the command, so it keeps none of its pipes, terminal or folder. */
static _Noreturn void be_server(void)
{
    setsid();
    dup2(server.sockets[1], STDIN_FILENO);
    close_from(STDIN_FILENO + 1);
    if (chdir("/") == 0)
        tracer_serve(STDIN_FILENO);
    _exit(0);
}

static void *run_server_thread(void *unused)
{
    tracer_serve(server.sockets[1]);
    return unused;
}

static int start_server(bool as_process)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, server.sockets) != 0)
        return errno;
    server.pid = as_process ? fork() : -1;
    if (server.pid == 0)
        be_server();
    int number = server.pid > 0 ? 0 : pthread_create(&server.thread, NULL, run_server_thread, NULL);
    if (server.pid > 0 || number != 0)
        close(server.sockets[1]);
    if (number != 0)
        close(server.sockets[0]);
    else
        server.kind = server.pid > 0 ? SERVER_PROCESS : SERVER_THREAD;
    return number;
}

/* A server that still has a transfer to finish is left to it, if it is a process. */
static void stop_server(void)
{
    if (server.kind == SERVER_NONE)
        return;
    shutdown(server.sockets[0], SHUT_WR);
    if (server.kind == SERVER_THREAD)
        pthread_join(server.thread, NULL);
    else if (poll(&(struct pollfd){server.sockets[0], POLLIN, 0}, 1, PARTING_PATIENCE_MS) > 0)
        waitpid(server.pid, NULL, 0);
    close(server.sockets[0]);
    server.kind = SERVER_NONE;
}

fw_status tracer_run(fw_status (*work)(void *context, fw_error *error), void *context,
                     fw_error *error)
{
    sigset_t before = thread_block_signals();
    fw_status status = work(context, error);
    stop_server();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static bool send_order(struct tracer_order order)
{
    return server.kind != SERVER_NONE &&
           send(server.sockets[0], &order, sizeof order, MSG_NOSIGNAL) == sizeof order;
}

static struct tracer_reply exchange(struct tracer_order order)
{
    struct tracer_reply reply;
    if (!send_order(order) || recv(server.sockets[0], &reply, sizeof reply, 0) != sizeof reply)
        reply = (struct tracer_reply){.error = ECHILD};
    return reply;
}

int tracer_ask(uint32_t tid)
{
    struct tracer_order order = {.kind = ORDER_ASK, .tid = tid};
    struct proc_status status;
    if (server.kind != SERVER_NONE)
        return exchange(order).error;
    int number = start_server(true);
    if (number == 0)
        number = exchange(order).error;
    if (number == 0)
        return 0;
    stop_server();
    if (number != EPERM || !proc_read_status(tid, 0, &status) || proc_has_ended(&status) ||
        status.tracer != 0)
        return number;
    /* Yama lets a process trace its descendants, but does not let its child do so. */
    number = start_server(false);
    return number == 0 ? exchange(order).error : number;
}

bool tracer_is_ours(uint32_t tracer)
{
    struct proc_status status;
    return tracer != 0 && proc_read_status(tracer, 0, &status) &&
           strcmp(status.name, TRACER_NAME) == 0;
}

bool tracer_await(uint64_t deadline, struct stop *stop)
{
    struct tracer_reply reply =
        exchange((struct tracer_order){.kind = ORDER_AWAIT, .deadline = deadline});
    *stop = reply.stop;
    return reply.error == 0;
}

void tracer_release(uint32_t tid)
{
    send_order((struct tracer_order){.kind = ORDER_RELEASE, .tid = tid});
}

static size_t read_set(uint32_t tid, unsigned type, void *buffer, size_t size)
{
    struct iovec part = {buffer, size};
    return ptrace(PTRACE_GETREGSET, (pid_t)tid, pointer_at(type), &part) == 0 ? part.iov_len : 0;
}

bool tracer_read(const struct arch *arch, uint32_t tid, struct thread_state *state)
{
    uint64_t words[2 * FW_REGISTER_COUNT];
    *state = (struct thread_state){.identity.tid = tid};
    if (arch->kernel_registers->thread_pointer == 0)
        read_set(tid, NT_ARM_TLS, &state->identity.pointer, arch->address_size);
    return thread_take_registers(
        arch,
        (struct bytes){(const uint8_t *)words, read_set(tid, NT_PRSTATUS, words, sizeof words)},
        state);
}
