/* The records of a raw profile, as docs/formats.md defines them. Signal-safe.
 *
 * Each struct lists its numbers, its byte strings, and then the numbers that a file may lack. Times
 * are CLOCK_MONOTONIC's, and all durations are in nanoseconds. Ids are unique in a stream. */
#ifndef CAPTURE_RECORD_H
#define CAPTURE_RECORD_H

#include "base/writer.h"

#define PROFILE_MAGIC "FWPROFILE\r\n\x1a"

enum {
    PROFILE_VERSION = 1,
    PROFILE_MAGIC_SIZE = sizeof PROFILE_MAGIC - 1,
    MAX_SAMPLE_DEPTH = 4096,
    MAX_COMMAND_SIZE = 4096,
};

enum record_type {
    RECORD_START = 1,
    RECORD_PROCESS,
    RECORD_THREAD,
    RECORD_MODULE,
    RECORD_SAMPLE,
    RECORD_CODE,
    RECORD_FOREIGN_CODE,
    RECORD_NOTE,
    RECORD_TOTALS,
    RECORD_GENERATED,
    RECORD_REQUEST, /* only in a channel, and never in a file */
    RECORD_UNKNOWN, /* stands for any type of a later version */
};

/* A command is its words, each but the last followed by a zero byte. */
struct start_record {
    uint64_t time, unix_time, period;
    struct bytes command;
};

/* A fork and an exec each begin a new process. */
struct process_record {
    uint64_t id, time, pid;
    struct bytes command;
};

/* A thread's clock is an fw_clock, or one of these if it is sampled from outside. */
enum { CLOCK_OF_SCHEDULER = 3, CLOCK_OF_WALL };

/* Written again when the name or the clock changes. */
struct thread_record {
    uint64_t id, process, time, tid, clock;
    struct bytes name;
};

/* What tells a file without a build ID from its successor. A field that is not known is 0. */
struct file_stamp {
    uint64_t size, modified; /* the time is Unix time */
    uint64_t hash;           /* hash_bytes of its contents */
};

/* `start` and `end` are as the file has them. Only a module without a file has an `image`. */
struct module_record {
    uint64_t id, start, end, bias;
    struct bytes path, build_id, image;
    struct file_stamp stamp;
};

enum sample_flags { SAMPLE_IN_KERNEL = 1 << 0 };

/* `weight` is the time that the sample stands for, and `end` an fw_walk_end. */
struct sample_record {
    uint64_t thread, time, weight, end, flags;
    struct bytes frames;
};

/* A line of a perf map: code from `time` until other code takes its place. */
struct code_record {
    uint64_t process, time, start, size;
    struct bytes name;
};

/* The bytes at `offset` of the `size` that describe a published function, or are an image. */
struct generated_record {
    uint64_t process, serial;
    uint64_t start, image; /* 0 for an image; `image` is a serial, or 0 */
    uint64_t size, offset;
    struct bytes piece;
    struct bytes name; /* of the function, if there are several pieces, since some may never come */
};

/* The process has run code outside every module, so it may have a perf map. */
struct foreign_code_record {
    uint64_t process, pid;
};

/* Something that the reader of the profile should be told. */
struct note_record {
    struct bytes text;
};

/* Since the start. A stream that is whole has one that is final. */
struct totals_record {
    uint64_t time, user_time, system_time, lost_samples, is_final;
};

/* See capture/channel.h. The ids are as the sender's namespace has them. */
struct request_record {
    uint64_t kind, value, detail;
    uint64_t ticket; /* 0 if no reply is wanted */
    uint64_t pid_namespace, pid, tid;
    struct bytes text, data;
};

struct record {
    enum record_type type;
    union {
        uint64_t first_field;
        struct start_record start;
        struct process_record process;
        struct thread_record thread;
        struct module_record module;
        struct sample_record sample;
        struct code_record code;
        struct foreign_code_record foreign_code;
        struct note_record note;
        struct generated_record generated;
        struct totals_record totals;
        struct request_record request;
    };
};

/* An encoded record is its pieces, end to end. They point into it and the record's strings. */
struct encoded_record {
    struct bytes pieces[5];
    size_t size;
    uint8_t head[96], tail[32];
};

void record_encode(const struct record *record, struct encoded_record *encoded);

/* The strings point into the reader's bytes. */
bool record_read(struct reader *reader, struct record *record, struct fault *fault);

/* Whether the reader's bytes stop inside the next record, as those of a stream cut short do. */
bool record_is_cut_short(struct reader reader);

/* ---- The frames of a sample, innermost first ---- */

enum { NO_MODULE = 0, MAX_FRAME_SIZE = 16 };

enum frame_flags {
    FRAME_EXACT = 1 << 0,   /* the address names the frame's instruction, not the next */
    FRAME_GUESSED = 1 << 1, /* it was found without a table */
    FRAME_NEW_MODULE = 1 << 2,
    FRAME_GENERATED = 1 << 3,
};

/* The address is as the module's file has it, or absolute with NO_MODULE. In a published function
 * it is an offset, and the module is only that of the frame before. */
struct sample_frame {
    uint64_t address;
    uint64_t serial; /* with FRAME_GENERATED */
    uint32_t module;
    uint8_t flags;
};

/* Both start from NO_MODULE as the previous frame's module. */
static inline void frame_write(struct writer *writer, uint32_t previous_module,
                               struct sample_frame frame)
{
    bool is_new = frame.module != previous_module;
    write_uleb(writer, frame.flags | (is_new ? FRAME_NEW_MODULE | (uint64_t)frame.module << 6 : 0));
    write_uleb(writer, frame.address);
    if (frame.flags & FRAME_GENERATED)
        write_uleb(writer, frame.serial);
}

static inline struct sample_frame frame_read(struct reader *reader, uint32_t previous_module)
{
    uint64_t tag = read_uleb(reader);
    uint32_t module = tag & FRAME_NEW_MODULE ? (uint32_t)(tag >> 6) : previous_module;
    uint64_t address = read_uleb(reader);
    return (struct sample_frame){address, tag & FRAME_GENERATED ? read_uleb(reader) : 0, module,
                                 tag & (FRAME_EXACT | FRAME_GUESSED | FRAME_GENERATED)};
}

#endif
