/* The memory that the agent shares with its supervisor, which is `record` or `catch`.
 *
 * The agent owns no descriptor, so whatever takes one is done by the supervisor. A request is a
 * record in the ring, and its reply is written here. The layout is the same on every architecture,
 * because an emulator's guest may be of another. */
#ifndef CAPTURE_CHANNEL_H
#define CAPTURE_CHANNEL_H

#include <limits.h>
#include <pthread.h>

#include "capture/ring.h"

#define CHANNEL_FOLDER "/dev/shm"

enum {
    CHANNEL_VERSION = 2, /* of this file's structs, and of the requests */
    CHANNEL_LANE_SIZE = 128 << 10,
    REPLY_COUNT = 64,
    MAX_REPLY_TEXT = 1000,
    MAX_REQUEST_DATA = 32 << 10,
};

/* What each takes of a request_record, and what it answers. */
enum request_kind {
    /* The thread wants signals from a perf clock, and has had `value` so far. No reply. */
    REQUEST_CLOCK = 1,
    /* A sample has met the module at the address `value`. `text` is its path as the process knows
     * it, and `data` its record, which the supervisor completes and writes. No reply. */
    REQUEST_MODULE,
    /* The file `text` is about to be loaded, and may be deleted right afterwards. */
    REQUEST_LOAD,
    /* The file `text`, whose inode is `value`, is about to be executed. `detail` is a set of
     * exec_flags. The result is an exec_verdict. */
    REQUEST_EXEC,
    /* The call that got EXEC_TRACED has returned. */
    REQUEST_UNTRACE,
    /* The seccomp filter `data` is about to be installed, or strict mode if there is none. The
     * result is 1 if the agent can go on under it. */
    REQUEST_FILTER,
    /* The first mapping that ends after the address `value`: its start and its end. Both are 0 past
     * the last, and the start is negative if it cannot be known. */
    REQUEST_MAPPING,
    /* The path of the file that is mapped at `value`. */
    REQUEST_PATH,
    /* Creates a report on the program `text`; or, beside the report `value`, a file with the ending
     * `text`. The result is its number or a negated errno value, and the text its path. */
    REQUEST_CREATE,
    /* Writes `data` at the offset `detail` of the file `value`. The result is an errno value. */
    REQUEST_WRITE,
    /* The file `value` is finished. */
    REQUEST_CLOSE,
};

enum exec_flags {
    EXEC_READS_AGENT = 1 << 0,   /* the new program will be able to open the agent's file */
    EXEC_OPENS_CHANNEL = 1 << 1, /* and the channel, at its first path */
    EXEC_IN_LANDLOCK = 1 << 2,   /* which makes both unknown */
    EXEC_OF_SHELL = 1 << 3,      /* `system` or `popen` runs it */
    EXEC_MIXES_IDS = 1 << 4,     /* the real and the effective user or group differ */
};

enum exec_verdict {
    EXEC_UNWATCHED,
    /* The reply's text is the channel's address for the new program, a zero, and a library that
     * must be loaded before the agent, if there is one. */
    EXEC_ENTERED,
    EXEC_TRACED, /* the supervisor has attached to the calling thread */
};

/* A channel's address is a path. With this before it, the agent must not open the program's file:
 * closing that would drop a lock. */
enum { ADDRESS_OF_LOCKED_PROGRAM = '!' };

/* The supervisor fills it before the command starts. */
struct channel_settings {
    uint32_t version;
    uint32_t period;      /* in nanoseconds; 0 for `catch` */
    uint32_t perf_window; /* see sample/perf_clock.h; 0 if there are no perf clocks */
    uint32_t crash_flags;
    int32_t report_signal;
    char first_path[60]; /* of this memory, for processes with the supervisor's rights */
    /* For reports after `catch` has ended: its place for them, and its TMPDIR or nothing. */
    char report_path[PATH_MAX], temporary[PATH_MAX];
};

struct reply {
    _Alignas(8) _Atomic uint32_t ticket; /* a futex; 0 while the rest is written */
    uint32_t padding;
    int64_t result;
    uint64_t end;
    char text[MAX_REPLY_TEXT];
};

struct channel_memory {
    /* The supervisor holds this robust mutex, so the kernel marks it if the supervisor dies. */
    _Alignas(64) union {
        pthread_mutex_t mutex;
        _Atomic uint32_t futex;
        uint8_t room[64];
    } life;
    _Atomic uint32_t is_closed;
    _Atomic uint32_t heartbeat;  /* odd, and moves whenever the supervisor looks at the ring */
    _Atomic uint32_t stalled_at; /* the heartbeat at which a request was last given up */
    _Atomic uint32_t last_ticket;
    struct channel_settings settings;
    struct reply replies[REPLY_COUNT];
    struct ring_state ring;
    uint8_t data[LANE_COUNT][CHANNEL_LANE_SIZE];
};

/* One process's end of it. All its functions are signal-safe. */
struct channel {
    struct channel_memory *memory;
    struct ring ring;
    uint64_t pid_namespace; /* its inode, or 0 if that is not known */
    bool is_of_guest;       /* of an emulator, whose process says nothing about the guest */
};

void channel_init(struct channel *channel, struct channel_memory *memory);

/* Whether the supervisor is still there. It makes no system call. */
bool channel_is_open(const struct channel *channel);

/* For a request without a reply. False if the ring had no room. */
bool channel_post(const struct channel *channel, struct request_record request);

struct answer {
    int64_t result;
    uint64_t end;
    char *text; /* MAX_REPLY_TEXT bytes of the caller's, or NULL */
};

/* Waits for the reply. False if the supervisor has ended, or has done nothing for two seconds. */
bool channel_ask(const struct channel *channel, struct request_record request,
                 struct answer *answer);

/* For the supervisor. */
void channel_reply(const struct channel *channel, uint64_t ticket, int64_t result, uint64_t end,
                   struct bytes text);

#endif
