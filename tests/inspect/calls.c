/* Makes system calls that a tracer's stop could disturb: calls NAME
 * It prints a line once it is set up. It answers each line of input with what has gone wrong, or
 * with "fine".
 */
#include <errno.h>
#include <fcntl.h>
#include <framewright/crash.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>

#include "mixed_stack.h"

enum { LONG_SECONDS = 1000, CHUNK_SIZE = 4 << 20, PERIOD = 251 };

static const struct timespec long_time = {LONG_SECONDS, 0};
static volatile int zero;
static _Atomic(const char *) first_fault;
static uint8_t pattern[CHUNK_SIZE];

#define EXPECT(condition) ((condition) ? (void)0 : (void)(first_fault = #condition))

/* None of these returns while the test lasts. */
#define WAIT(call) ((void)(call), first_fault = #call " returned", wait_for_ever())

static void serve(void)
{
    char line[16];
    settle();
    for (puts(""); fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        const char *fault = first_fault;
        puts(fault ? fault : "fine");
    }
    _exit(0);
}

/* ---- Waits that a stop would end ---- */

FRAME int timed_socket(int option)
{
    int ends[2];
    need(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    need(setsockopt(ends[0], SOL_SOCKET, option, &(struct timeval){LONG_SECONDS, 0},
                    sizeof(struct timeval)) == 0);
    return ends[0];
}

FRAME void in_epoll(void)
{
    struct epoll_event event;
    WAIT(epoll_wait(epoll_create1(0), &event, 1, 1000 * LONG_SECONDS));
}

FRAME void in_sigtimedwait(void)
{
    sigset_t set;
    sigemptyset(&set);
    WAIT(sigtimedwait(&set, NULL, &long_time));
}

FRAME void in_io_getevents(void)
{
    aio_context_t context = 0;
    struct io_event event;
    if (syscall(SYS_io_setup, 1, &context) == 0)
        WAIT(syscall(SYS_io_getevents, context, 1, 1, &event, &long_time));
    wait_for_ever();
}

FRAME void in_io_uring(void)
{
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    if (ring >= 0)
        WAIT(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0));
    wait_for_ever();
}

FRAME void in_recv(void)
{
    char byte;
    WAIT(recv(timed_socket(SO_RCVTIMEO), &byte, 1, 0));
}

FRAME void in_connect(void)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    socklen_t size = sizeof address;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    int first = socket(AF_UNIX, SOCK_STREAM, 0);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    need(listener >= 0 && first >= 0 && client >= 0);
    need(bind(listener, (struct sockaddr *)&address, sizeof address.sun_family) == 0 &&
         listen(listener, 0) == 0 &&
         getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){LONG_SECONDS, 0},
               sizeof(struct timeval));
    need(connect(first, (struct sockaddr *)&address, size) == 0);
    WAIT(connect(client, (struct sockaddr *)&address, size));
}

FRAME void in_write(void)
{
    int ends[2];
    need(pipe(ends) == 0);
    WAIT(write(ends[1], pattern, sizeof pattern));
}

FRAME void in_waitall(void)
{
    int ends[2];
    char bytes[2];
    need(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "", 1) == 1);
    WAIT(recv(ends[0], bytes, sizeof bytes, MSG_WAITALL));
}

FRAME void in_terminal(void)
{
    int master;
    int slave;
    need(openpty(&master, &slave, NULL, NULL, NULL) == 0);
    WAIT(write(slave, pattern, sizeof pattern));
}

FRAME void fill_with_records(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 0)
        fill_with_records(depth - 1);
    zero = 0;
}

/* Its array covers the frame records that an earlier call has left. */
FRAME void variable_frame(void)
{
    struct epoll_event event;
    fill_with_records(20);
    volatile char bytes[zero + 1000];
    bytes[0] = 0;
    WAIT(epoll_wait(epoll_create1(0), &event, 1, 1000 * LONG_SECONDS + bytes[0]));
}

FRAME void over_variable_frame(void)
{
    variable_frame();
}

FRAME void with_pushed_arguments(void)
{
    struct epoll_event event;
    WAIT(syscall(SYS_epoll_pwait, epoll_create1(0), &event, 1, 1000 * LONG_SECONDS, NULL, 8));
}

FRAME void over_pushed_arguments(void)
{
    with_pushed_arguments();
}

FRAME void in_script(void)
{
    FW_PHASE("running", "main.js");
    interpret(in_epoll);
}

FRAME void waits(void)
{
    static const struct scenario threads[] = {{"epoll", in_epoll},
                                              {"sigtimedwait", in_sigtimedwait},
                                              {"aio", in_io_getevents},
                                              {"io_uring", in_io_uring},
                                              {"recv", in_recv},
                                              {"connect", in_connect},
                                              {"write", in_write},
                                              {"waitall", in_waitall},
                                              {"terminal", in_terminal},
                                              {"variable", over_variable_frame},
                                              {"pushed", over_pushed_arguments}};
    for (size_t i = 0; i < sizeof threads / sizeof threads[0]; i++)
        start_thread(threads[i].name, threads[i].run);
    serve();
}

FRAME void script(void)
{
    mixed_publish();
    start_thread("script", in_script);
    serve();
}

/* Two records on the stack could be that of its inner call. */
FRAME void variable_recursion(int depth, int timeout) /* NOLINT(misc-no-recursion) */
{
    struct epoll_event event;
    volatile char bytes[zero + 100];
    bytes[0] = 0;
    if (depth > 0)
        variable_recursion(depth - 1, timeout);
    WAIT(epoll_wait(epoll_create1(0), &event, 1, timeout + bytes[0]));
}

FRAME void recurse_with_timeout(void)
{
    variable_recursion(1, 1000 * LONG_SECONDS);
}

FRAME void recurse_for_ever(void)
{
    variable_recursion(1, -1);
}

FRAME void ambiguous(void)
{
    start_thread("timed", recurse_with_timeout);
    start_thread("endless", recurse_for_ever);
    serve();
}

/* ---- Threads that are always inside a call, or about to make one ---- */

FRAME void read_zeroes(void)
{
    static uint8_t block[CHUNK_SIZE];
    struct iovec halves[] = {{block, CHUNK_SIZE / 2}, {block + CHUNK_SIZE / 2, CHUNK_SIZE / 2}};
    for (int fd = open("/dev/zero", O_RDONLY);;) {
        block[CHUNK_SIZE - 1] = 1;
        EXPECT(read(fd, block, CHUNK_SIZE) == CHUNK_SIZE && block[CHUNK_SIZE - 1] == 0);
        block[CHUNK_SIZE - 1] = 1;
        EXPECT(readv(fd, halves, 2) == CHUNK_SIZE && block[CHUNK_SIZE - 1] == 0);
        EXPECT(syscall(SYS_getrandom, block, CHUNK_SIZE / 32, 0) == CHUNK_SIZE / 32);
    }
}

FRAME void devices(void)
{
    start_thread("reader", read_zeroes);
    serve();
}

/* Most of its time goes to the kernel's way into each wait. */
FRAME void wait_briefly(void)
{
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    prctl(PR_SET_TIMERSLACK, 1);
    for (int events = epoll_create1(0);;) {
        EXPECT(syscall(SYS_epoll_pwait2, events, &event, 1, &(struct timespec){0, 2000}, NULL, 0) ==
                   0 ||
               errno == ENOSYS);
        EXPECT(sigtimedwait(&none, NULL, &(struct timespec){0, 1}) < 0 && errno == EAGAIN);
    }
}

FRAME void brief_waits(void)
{
    start_thread("waiter", wait_briefly);
    serve();
}

FRAME void copy_files(void)
{
    int from = memfd_create("from", 0);
    int to = memfd_create("to", 0);
    need(write(from, pattern, CHUNK_SIZE) == CHUNK_SIZE);
    for (;;) {
        EXPECT(copy_file_range(from, &(off_t){0}, to, &(off_t){0}, CHUNK_SIZE, 0) == CHUNK_SIZE);
        EXPECT(lseek(to, 0, SEEK_SET) == 0 &&
               sendfile(to, from, &(off_t){0}, CHUNK_SIZE) == CHUNK_SIZE);
    }
}

FRAME void files(void)
{
    start_thread("copier", copy_files);
    serve();
}

/* One of its two events is there at once, and the other comes a moment later. */
FRAME void await_two_events(void)
{
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 2, &context) != 0)
        return;
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct iocb ready = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_buf = POLLOUT, .aio_fildes = 1};
    struct iocb later = {
        .aio_lio_opcode = IOCB_CMD_POLL, .aio_buf = POLLIN, .aio_fildes = (uint32_t)timer};
    for (struct io_event events[2];;) {
        timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 30000}}, NULL);
        need(syscall(SYS_io_submit, context, 2, (struct iocb *[]){&ready, &later}) == 2);
        EXPECT(syscall(SYS_io_getevents, context, 2, 2, events, NULL) == 2 &&
               events[0].obj != events[1].obj);
    }
}

/* Each call submits a timeout and waits for it. */
FRAME void submit_and_wait(void)
{
    struct io_uring_params layout = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0)
        return;
    _Atomic uint32_t *words = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0);
    struct io_uring_sqe *entry =
        mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    struct timespec moment = {0, 10000};
    *entry =
        (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&moment, .len = 1};
    for (uint32_t count = 1;; count++) {
        words[layout.sq_off.tail / 4] = count;
        EXPECT(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1 &&
               words[layout.cq_off.tail / 4] == count);
        words[layout.cq_off.head / 4] = count;
    }
}

FRAME void completions(void)
{
    start_thread("aio", await_two_events);
    start_thread("io_uring", submit_and_wait);
    start_thread("reader", read_zeroes); /* so that there are samples where those are forbidden */
    serve();
}

static int channel[2];

static void expect_pattern(const uint8_t *bytes, size_t size, size_t *position)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done < CHUNK_SIZE - *position ? size - done : CHUNK_SIZE - *position;
        EXPECT(memcmp(bytes + done, pattern + *position, part) == 0);
        *position = (*position + part) % CHUNK_SIZE;
    }
}

FRAME void drain(void)
{
    static uint8_t bytes[1 << 16];
    size_t position = 0;
    for (ssize_t size; (size = read(channel[0], bytes, sizeof bytes)) > 0;)
        expect_pattern(bytes, (size_t)size, &position);
    first_fault = "the reader failed";
}

FRAME void drain_all_at_once(void)
{
    static uint8_t block[CHUNK_SIZE];
    struct iovec parts[] = {{block, 1000}, {block + 1000, CHUNK_SIZE - 1000}};
    for (size_t position = 0;;) {
        EXPECT(recv(channel[0], block, CHUNK_SIZE, MSG_WAITALL) == CHUNK_SIZE);
        expect_pattern(block, CHUNK_SIZE, &position);
        EXPECT(recvmsg(channel[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
                       MSG_WAITALL) == CHUNK_SIZE);
        expect_pattern(block, CHUNK_SIZE, &position);
    }
}

static struct iovec pattern_parts[] = {{pattern, CHUNK_SIZE / 4},
                                       {pattern, 0},
                                       {pattern + CHUNK_SIZE / 4, CHUNK_SIZE - CHUNK_SIZE / 4}};

FRAME void write_blocks(void)
{
    for (;;) {
        EXPECT(write(channel[1], pattern, CHUNK_SIZE) == CHUNK_SIZE);
        EXPECT(writev(channel[1], pattern_parts, 3) == CHUNK_SIZE);
    }
}

FRAME void send_blocks(void)
{
    int file = memfd_create("pattern", 0);
    need(write(file, pattern, CHUNK_SIZE) == CHUNK_SIZE);
    for (;;) {
        EXPECT(write(channel[1], pattern, CHUNK_SIZE) == CHUNK_SIZE);
        EXPECT(send(channel[1], pattern, CHUNK_SIZE, 0) == CHUNK_SIZE);
        EXPECT(sendmsg(channel[1], &(struct msghdr){.msg_iov = pattern_parts, .msg_iovlen = 3},
                       0) == CHUNK_SIZE);
        EXPECT(sendfile(channel[1], file, &(off_t){0}, CHUNK_SIZE) == CHUNK_SIZE);
    }
}

FRAME void pipes(void)
{
    need(pipe(channel) == 0);
    start_thread("writer", write_blocks);
    start_thread("reader", drain);
    serve();
}

FRAME void sockets(void)
{
    need(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    start_thread("writer", send_blocks);
    start_thread("reader", drain_all_at_once);
    serve();
}

FRAME void terminals(void)
{
    struct termios raw = {0};
    cfmakeraw(&raw);
    need(openpty(&channel[0], &channel[1], NULL, &raw, NULL) == 0);
    start_thread("writer", write_blocks);
    start_thread("reader", drain);
    serve();
}

static void ignore(int number)
{
    (void)number;
}

/* Each line of input starts one write of 256 MB to standard output, whose count goes to standard
 * error. SIGUSR1 has a handler. */
FRAME void one_write(void)
{
    enum { BLOCKS = 64 };
    struct iovec blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = (struct iovec){pattern, CHUNK_SIZE};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    need(write(STDOUT_FILENO, "\n", 1) == 1);
    while (getchar() == '\n')
        fprintf(stderr, "%zd\n", writev(STDOUT_FILENO, blocks, BLOCKS));
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        SCENARIO(waits),       SCENARIO(script), SCENARIO(ambiguous),  SCENARIO(devices),
        SCENARIO(brief_waits), SCENARIO(pipes),  SCENARIO(sockets),    SCENARIO(terminals),
        SCENARIO(one_write),   SCENARIO(files),  SCENARIO(completions)};
    need(count == 2);
    for (size_t i = 0; i < CHUNK_SIZE; i++)
        pattern[i] = (uint8_t)(i % PERIOD);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
    RUN_SCENARIO(scenarios, arguments[1]);
    return 0;
}
