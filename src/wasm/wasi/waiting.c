/* Clocks, and waiting for them and for files. */
#include <poll.h>
#include <sys/ioctl.h>
#include <time.h>

#include "wasm/wasi/call.h"

/* WASI numbers its four clocks as Linux does. */
enum { CLOCK_COUNT = 4 };
enum { ON_CLOCK, ON_READ, ON_WRITE };
enum { IS_ABSOLUTE = 1, HAS_HUNG_UP = 1, MAX_SUBSCRIPTIONS = 1 << 16 };

struct subscription {
    uint64_t userdata;
    uint8_t kind, padding[7];
    uint32_t source, more_padding; /* a clock or a descriptor */
    uint64_t timeout, precision;
    uint16_t flags;
};

struct event {
    uint64_t userdata;
    uint16_t error;
    uint8_t kind, padding[5];
    uint64_t size;
    uint64_t flags;
};

struct wait {
    struct event event;
    uint64_t deadline; /* on the monotonic clock */
    const struct pollfd *file;
};

/* A file stands here once, however many wait for it: ppoll takes no more than `ulimit -n`. */
struct polled {
    struct pollfd *files;
    size_t count;
    struct pollfd **by_number; /* of the guest */
};

static short poll_event_of(uint8_t kind)
{
    return kind == ON_READ ? POLLIN : POLLOUT;
}

static int read_clock(int (*read)(clockid_t, struct timespec *), uint64_t clock, uint8_t *result)
{
    struct timespec time;
    if (clock >= CLOCK_COUNT || read((clockid_t)clock, &time) != 0)
        return EINVAL;
    wasi_put(result, wasi_time_of(time), 8);
    return 0;
}

int wasi_clock_res_get(const struct wasi_call *call)
{
    return read_clock(clock_getres, call->at[0].number, call->at[1].memory);
}

int wasi_clock_time_get(const struct wasi_call *call)
{
    return read_clock(clock_gettime, call->at[0].number, call->at[2].memory);
}

static int subscribe(const struct wasi *wasi, const struct subscription *given, uint64_t start,
                     struct wait *wait, struct polled *polled)
{
    if (given->kind == ON_CLOCK) {
        if (given->source > CLOCK_MONOTONIC)
            return given->source < CLOCK_COUNT ? ENOTSUP : EINVAL;
        uint64_t span = given->timeout;
        if (given->flags & IS_ABSOLUTE) {
            uint64_t time = clock_now((clockid_t)given->source);
            span -= MIN(span, time);
            start = clock_now(CLOCK_MONOTONIC);
        }
        wait->deadline = start + MIN(span, UINT64_MAX - start);
        return 0;
    }
    const struct wasi_file *source = wasi_file_at(wasi, given->source);
    if (given->kind > ON_WRITE || !source)
        return given->kind > ON_WRITE ? EINVAL : EBADF;
    struct pollfd **file = &polled->by_number[given->source];
    *file = *file ?: &polled->files[polled->count++];
    **file = (struct pollfd){source->fd, (short)((*file)->events | poll_event_of(given->kind)), 0};
    wait->file = *file;
    return 0;
}

/* Returns once a file is ready, or at the deadline. */
static int await(struct pollfd *files, size_t count, uint64_t deadline)
{
    for (;;) {
        uint64_t time = clock_now(CLOCK_MONOTONIC);
        struct timespec span = timespec_of(deadline - MIN(deadline, time));
        if (ppoll(files, count, &span, NULL) >= 0)
            return 0;
        if (errno != EINTR)
            return errno;
    }
}

static uint32_t report(struct wait *waits, size_t count, uint8_t *out)
{
    uint32_t reported = 0;
    uint64_t time = clock_now(CLOCK_MONOTONIC);
    for (size_t i = 0; i < count; i++) {
        struct event *event = &waits[i].event;
        const struct pollfd *file = waits[i].file;
        int met = file ? file->revents & (poll_event_of(event->kind) | ~(POLLIN | POLLOUT)) : 0;
        int size = 0;
        if (met & POLLIN && ioctl(file->fd, FIONREAD, &size) == 0)
            event->size = (uint64_t)MAX(size, 0);
        event->flags = met & (POLLHUP | POLLERR) ? HAS_HUNG_UP : 0;
        if (met || waits[i].deadline <= time)
            memcpy(out + reported++ * sizeof *event, event, sizeof *event);
    }
    return reported;
}

static int poll_all(const struct wasi_call *call, size_t count, struct wait *waits,
                    struct polled *polled)
{
    const uint8_t *in = wasi_memory(call, call->at[0].number, count * sizeof(struct subscription));
    uint8_t *out = wasi_memory(call, call->at[1].number, count * sizeof(struct event));
    if (!in || !out)
        return EFAULT;
    uint64_t start = clock_now(CLOCK_MONOTONIC);
    uint64_t deadline = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        struct subscription given;
        memcpy(&given, in + i * sizeof given, sizeof given);
        waits[i] = (struct wait){{given.userdata, .kind = given.kind}, UINT64_MAX, NULL};
        waits[i].event.error =
            wasi_errno_of(subscribe(call->wasi, &given, start, &waits[i], polled));
        if (waits[i].event.error)
            waits[i].deadline = 0;
        deadline = MIN(deadline, waits[i].deadline);
    }
    int result = await(polled->files, polled->count, deadline);
    if (result == 0)
        wasi_put(call->at[3].memory, report(waits, count, out), 4);
    return result;
}

int wasi_poll_oneoff(const struct wasi_call *call)
{
    size_t count = call->at[2].number;
    if (count == 0 || count > MAX_SUBSCRIPTIONS)
        return EINVAL;
    struct wait *waits = calloc(count, sizeof *waits);
    struct polled polled = {.files = calloc(count, sizeof *polled.files),
                            .by_number = calloc(call->wasi->files.count + 1, sizeof(void *))};
    int result =
        waits && polled.files && polled.by_number ? poll_all(call, count, waits, &polled) : ENOMEM;
    free(waits);
    free(polled.files);
    free(polled.by_number);
    return result;
}
