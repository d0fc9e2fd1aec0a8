#include "capture/channel.h"

#include <errno.h>

#include "base/kernel.h"

enum {
    OWNER_DIED = 1 << 30, /* in a robust futex */
    LOOK_INTERVAL = 50 * NS_PER_MS,
    MAX_IDLE_LOOKS = 40,
    MAX_LOOKS = 1 << 16,
};

void channel_init(struct channel *channel, struct channel_memory *memory)
{
    *channel = (struct channel){.memory = memory,
                                .ring = {.state = &memory->ring,
                                         .data = (uint8_t *)memory->data,
                                         .lane_size = CHANNEL_LANE_SIZE,
                                         .has_bell = true}};
}

bool channel_is_open(const struct channel *channel)
{
    const struct channel_memory *memory = channel->memory;
    return memory && !atomic_load_explicit(&memory->is_closed, memory_order_relaxed) &&
           !(atomic_load_explicit(&memory->life.futex, memory_order_relaxed) & OWNER_DIED);
}

bool channel_post(const struct channel *channel, struct request_record request)
{
    request.pid_namespace = channel->pid_namespace;
    request.pid = channel->is_of_guest ? 0 : kernel_pid();
    request.tid = kernel_tid();
    bool is_written = ring_write(&channel->ring, (uint32_t)request.tid,
                                 &(struct record){RECORD_REQUEST, .request = request});
    ring_wake_reader(&channel->ring);
    return is_written;
}

/* False if a later reply has taken its place meanwhile. */
static bool copy_reply(const struct reply *reply, uint32_t ticket, struct answer *answer)
{
    answer->result = reply->result;
    answer->end = reply->end;
    if (answer->text) {
        memcpy(answer->text, reply->text, MAX_REPLY_TEXT - 2);
        memset(answer->text + MAX_REPLY_TEXT - 2, 0, 2);
    }
    atomic_thread_fence(memory_order_acquire);
    return atomic_load(&reply->ticket) == ticket;
}

static uint32_t new_ticket(struct channel_memory *memory)
{
    const uint32_t never_zero = 1u << 31;
    return atomic_fetch_add(&memory->last_ticket, 1) | never_zero;
}

bool channel_ask(const struct channel *channel, struct request_record request,
                 struct answer *answer)
{
    struct channel_memory *memory = channel->memory;
    uint32_t ticket = 0;
    uint32_t last_beat = 0;
    for (unsigned looks = 0, idle_looks = 0; looks < MAX_LOOKS && channel_is_open(channel);
         looks++) {
        uint32_t beat = atomic_load(&memory->heartbeat);
        idle_looks = beat == last_beat ? idle_looks : 0;
        last_beat = beat;
        if (idle_looks == MAX_IDLE_LOOKS) {
            atomic_store(&memory->stalled_at, beat); /* so that the next request does not wait */
            ring_write_note(&channel->ring, "some programs may have run unwatched",
                            ", because this command was stopped or held up for two seconds");
        }
        if (atomic_load(&memory->stalled_at) == beat)
            return false;
        if (ticket == 0) {
            request.ticket = new_ticket(memory);
            ticket = channel_post(channel, request) ? (uint32_t)request.ticket : 0;
        }
        struct reply *reply = &memory->replies[request.ticket % REPLY_COUNT];
        uint32_t seen = atomic_load(&reply->ticket);
        if (ticket != 0 && seen == ticket && copy_reply(reply, ticket, answer))
            return true;
        if (ticket != 0 && seen != 0 && (int32_t)((seen - ticket) << 1) > 0)
            ticket = 0; /* the reply is overwritten, so ask again */
        else
            idle_looks += kernel_wait_shared(&reply->ticket, seen, LOOK_INTERVAL) == -ETIMEDOUT;
    }
    return false;
}

void channel_reply(const struct channel *channel, uint64_t ticket, int64_t result, uint64_t end,
                   struct bytes text)
{
    struct reply *reply = &channel->memory->replies[ticket % REPLY_COUNT];
    atomic_store(&reply->ticket, 0);
    reply->result = result;
    reply->end = end;
    memset(reply->text, 0, sizeof reply->text);
    if (text.size > 0 && text.size <= sizeof reply->text - 2)
        memcpy(reply->text, text.data, text.size);
    atomic_store(&reply->ticket, (uint32_t)ticket);
    kernel_wake_shared(&reply->ticket);
}
