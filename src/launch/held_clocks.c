#include "launch/held_clocks.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "sample/signal.h"

enum { SHORTEST_PERIOD = 20000, SWEEP_STEP = 32, SPARE_DESCRIPTORS = 512 };

void held_clocks_deinit(struct held_clocks *held)
{
    for (size_t i = 0; i < held->clocks.count; i++)
        close(held->clocks.items[i].clock.fd);
    vector_deinit(&held->clocks);
}

/* The kernel forgets the owner of a clock's signals once that thread has ended. */
static bool has_ended(const struct held_clock *clock)
{
    struct f_owner_ex owner = {0};
    return fcntl(clock->clock.fd, F_GETOWN_EX, &owner) == 0 && owner.pid == 0;
}

void held_clocks_drop(struct held_clocks *held, uint32_t pid)
{
    size_t kept = 0;
    for (size_t i = 0; i < held->clocks.count; i++) {
        struct held_clock clock = held->clocks.items[i];
        if (clock.pid == pid || has_ended(&clock))
            close(clock.clock.fd);
        else
            held->clocks.items[kept++] = clock;
    }
    held->clocks.count = held->count_at_sweep = kept;
}

/* Files must still be opened, however many threads there are. */
static bool leaves_enough(int fd)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (rlim_t)fd + MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 2) < limit.rlim_cur;
}

/* The signal has no handler after an exec. A clock ends at the next one, so this check holds for
 * all of a clock's life if it is made once the clock is open. */
static bool may_signal(const struct held_clocks *held, struct peer peer)
{
    struct proc_status status;
    return proc_read_status(peer.pid, peer.tid, &status) && (status.caught & SAMPLE_SIGNAL_BIT) &&
           perf_clock_has_room(&status, held->window);
}

/* The first period is a random part of a whole one, so that threads and processes that are shorter
 * than a period are sampled in proportion. */
static void open_clock(struct held_clocks *held, struct peer peer)
{
    if (held->clocks.count >= held->count_at_sweep + held->count_at_sweep / 8 + SWEEP_STEP)
        held_clocks_drop(held, 0);
    held->random = hash_add(held->random, peer.tid);
    int fd = perf_clock_open(peer.tid, MAX(held->random % held->period, SHORTEST_PERIOD));
    if (fd < 0)
        return;
    if (!leaves_enough(fd) || !may_signal(held, peer) ||
        !vector_reserve(&held->clocks, held->clocks.count + 1)) {
        close(fd);
        return;
    }
    size_t index = vector_upper_bound(&held->clocks, tid, peer.tid);
    vector_splice(&held->clocks, index, 0, 1);
    held->clocks.items[index] = (struct held_clock){peer.tid, peer.pid, {.fd = fd}};
    perf_clock_grant(&held->clocks.items[index].clock, 1);
}

void held_clocks_supply(struct held_clocks *held, struct peer peer, uint32_t received)
{
    if (peer.tid == 0 || held->window == 0)
        return;
    size_t count = vector_upper_bound(&held->clocks, tid, peer.tid);
    struct held_clock *found = count > 0 ? &held->clocks.items[count - 1] : NULL;
    if (found && found->tid == peer.tid) {
        struct perf_clock *clock = &found->clock;
        bool is_first = clock->granted == 1;
        if (received > 0 && (is_first || may_signal(held, peer))) {
            if (is_first)
                perf_clock_set_period(clock, held->period);
            perf_clock_grant(clock, MIN(received, clock->granted) + held->window);
            return;
        }
        close(clock->fd);
        vector_splice(&held->clocks, count - 1, 1, 0);
    }
    if (received == 0)
        open_clock(held, peer);
}
