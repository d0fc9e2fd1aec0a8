#include "inspect/tracer_server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/kernel.h"
#include "base/proc.h"
#include "inspect/tracee.h"

enum { LOOK_INTERVAL = NS_PER_SECOND };

struct held_thread {
    struct tracee tracee;
    bool is_unreported; /* the command has asked for its stop, and has not been told of it */
};

struct wait_status {
    uint32_t tid;
    int status;
};

struct server {
    int socket;
    bool has_command;
    bool is_ending; /* by SIGTERM */
    bool is_awaiting;
    uint64_t deadline; /* of the wait */
    VECTOR(struct held_thread) threads;
};

/* What the handler of SIGCHLD has collected. */
static VECTOR(struct wait_status) collected;
static volatile sig_atomic_t is_told_to_end;

static bool collect(struct wait_status *found)
{
    pid_t tid = waitpid(-1, &found->status, __WALL | __WNOTHREAD | WNOHANG);
    found->tid = (uint32_t)tid;
    return tid > 0;
}

/* A seize waits for an exec, and that for us to collect the threads that it has ended. */
static void on_child(int number)
{
    (void)number;
    int saved = errno;
    while (collected.count < collected.capacity && collect(&collected.items[collected.count]))
        collected.count++;
    errno = saved;
}

static void on_termination(int number)
{
    (void)number;
    is_told_to_end = true;
}

static struct held_thread *find_thread(struct server *server, uint32_t tid)
{
    for (size_t i = 0; i < server->threads.count; i++) {
        if (server->threads.items[i].tracee.tid == tid)
            return &server->threads.items[i];
    }
    return NULL;
}

/* A thread that executes a program takes over the ID of the main one, which may be new to us. */
static void take_status(struct server *server, struct wait_status found)
{
    struct held_thread *thread = find_thread(server, found.tid);
    struct tracee stranger = {.tid = found.tid, .state = TRACEE_ASKED};
    tracee_take_status(thread ? &thread->tracee : &stranger, found.status);
    if (stranger.state == TRACEE_STOPPED) {
        tracee_abandon_transfer(&stranger);
        tracee_release(&stranger);
    }
}

static void take_statuses(struct server *server)
{
    for (size_t i = 0; i < collected.count; i++)
        take_status(server, collected.items[i]);
    collected.count = 0;
    for (struct wait_status found; collect(&found);)
        take_status(server, found);
}

static bool is_gone(uint32_t tid)
{
    struct proc_status status;
    return !proc_read_status(tid, 0, &status) || proc_has_ended(&status) ||
           status.tracer != kernel_tid();
}

/* No status comes for a main thread that ends before the others, or for one that changes its ID. */
static void drop_gone(struct server *server)
{
    for (size_t i = 0; i < server->threads.count; i++) {
        struct tracee *tracee = &server->threads.items[i].tracee;
        if (tracee->state < TRACEE_FREE && is_gone(tracee->tid))
            tracee->state = TRACEE_ENDED;
    }
}

static void let_go(struct server *server)
{
    for (size_t i = server->threads.count; i-- > 0;) {
        struct held_thread *thread = &server->threads.items[i];
        thread->is_unreported &= server->has_command;
        if (server->is_ending)
            tracee_abandon_transfer(&thread->tracee);
        if (!server->has_command && thread->tracee.state == TRACEE_STOPPED)
            tracee_release(&thread->tracee);
        if (thread->tracee.state >= TRACEE_FREE && !thread->is_unreported)
            *thread = server->threads.items[--server->threads.count];
    }
}

static void reply(struct server *server, struct tracer_reply message)
{
    server->is_awaiting = false;
    send(server->socket, &message, sizeof message, MSG_NOSIGNAL);
}

static int ask(struct server *server, uint32_t tid)
{
    struct held_thread thread = {.is_unreported = true};
    struct proc_status status;
    size_t count = server->threads.count + 1;
    struct held_thread *earlier = find_thread(server, tid);
    if (earlier && !is_gone(tid))
        return EBUSY;
    if (earlier)
        *earlier = server->threads.items[--server->threads.count];
    if (!vector_reserve(&server->threads, count) ||
        !vector_reserve(&collected, 2 * count)) /* each may stop, and then end */
        return ENOMEM;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_UNBLOCK, &child, NULL);
    int number = tracee_seize(&thread.tracee, tid);
    pthread_sigmask(SIG_BLOCK, &child, NULL);
    if (number == 0)
        server->threads.items[server->threads.count++] = thread;
    else if (proc_read_status(tid, 0, &status) && tracer_is_ours(status.tracer))
        return EBUSY;
    return number;
}

static void answer_wait(struct server *server)
{
    bool expects_stop = false;
    for (size_t i = 0; i < server->threads.count; i++) {
        struct held_thread *thread = &server->threads.items[i];
        expects_stop |= thread->is_unreported;
        if (!thread->is_unreported || thread->tracee.state == TRACEE_ASKED)
            continue;
        struct tracer_reply message = {.stop.tid = thread->tracee.tid};
        message.stop.has_ended = thread->tracee.state != TRACEE_STOPPED ||
                                 !tracer_read(NATIVE_ARCH, message.stop.tid, &message.stop.state);
        thread->is_unreported = false;
        reply(server, message);
        return;
    }
    if (!expects_stop || clock_now(CLOCK_MONOTONIC) >= server->deadline)
        reply(server, (struct tracer_reply){.error = ETIMEDOUT});
}

static void take_order(struct server *server)
{
    struct tracer_order order;
    if (recv(server->socket, &order, sizeof order, 0) != sizeof order) {
        server->has_command = server->is_awaiting = false;
        drop_gone(server);
    } else if (order.kind == ORDER_ASK) {
        reply(server, (struct tracer_reply){.error = ask(server, order.tid)});
    } else if (order.kind == ORDER_AWAIT) {
        server->is_awaiting = true;
        server->deadline = order.deadline;
    } else {
        struct held_thread *thread = find_thread(server, order.tid);
        if (thread && thread->tracee.state == TRACEE_STOPPED)
            tracee_release(&thread->tracee);
    }
}

static void await_order_or_status(struct server *server)
{
    struct pollfd orders = {server->has_command ? server->socket : -1, POLLIN, 0};
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    uint64_t deadline = server->is_awaiting ? server->deadline : now + LOOK_INTERVAL;
    struct timespec rest = timespec_of(deadline - MIN(deadline, now));
    sigset_t mask;
    sigfillset(&mask);
    sigdelset(&mask, SIGCHLD);
    if (kernel_tid() == kernel_pid())
        sigdelset(&mask, SIGTERM);
    int ready = ppoll(&orders, 1, &rest, &mask);
    server->is_ending = is_told_to_end;
    if (ready > 0)
        take_order(server);
    else if (ready == 0 && !server->is_awaiting)
        drop_gone(server);
}

void tracer_serve(int socket)
{
    struct server server = {.socket = socket, .has_command = true};
    prctl(PR_SET_NAME, TRACER_NAME);
    sighandler_t child_handler = signal(SIGCHLD, on_child);
    sighandler_t termination_handler = signal(SIGTERM, on_termination);
    while (server.has_command || server.threads.count > 0) {
        await_order_or_status(&server);
        take_statuses(&server);
        if (server.is_awaiting)
            answer_wait(&server);
        let_go(&server);
    }
    signal(SIGCHLD, child_handler);
    signal(SIGTERM, termination_handler);
    vector_deinit(&server.threads);
    vector_deinit(&collected);
    memset(&collected, 0, sizeof collected);
    close(socket);
}
