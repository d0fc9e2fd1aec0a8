/* The lines that come from journals. A writer may have been stopped anywhere, or may still run. */
#include "base/kernel.h"
#include "capture/snapshot.h"
#include "codemap/journal.h"

enum { MAX_PHASES = 256, MAX_PHASE_TEXT = 1024 };

#define TEXT_IN(field) ((struct bytes){(const uint8_t *)(field), strnlen(field, sizeof(field))})

static bool read_journal(const struct snapshot *snapshot, unsigned index, struct journal *copy)
{
    return memory_read(&snapshot->subject.memory, snapshot->journals[index], copy, sizeof *copy) &&
           copy->version == JOURNAL_VERSION;
}

void snapshot_add_journal(struct snapshot *snapshot, uint64_t address)
{
    for (unsigned i = 0; i < snapshot->journal_count; i++) {
        if (snapshot->journals[i] == address)
            return;
    }
    if (address != 0 && snapshot->journal_count < MAX_COPIES_OF_CORE)
        snapshot->journals[snapshot->journal_count++] = address;
}

static void write_text_at(struct snapshot *snapshot, const char *key, uint64_t address)
{
    uint8_t text[MAX_PHASE_TEXT];
    if (address != 0)
        line_text(&snapshot->out, key, snapshot_read_text(snapshot, address, text, sizeof text));
}

/* Moves `*address` to the outer phase. False if what is there is no phase. */
static bool write_phase(struct snapshot *snapshot, uint64_t *address)
{
    unsigned word = snapshot->subject.arch->address_size;
    uint8_t copy[4 * sizeof(uint64_t)];
    struct reader fields = reader_of((struct bytes){copy, 4 * word});
    if (!memory_read(&snapshot->subject.memory, *address, copy, 4 * word))
        return false;
    uint64_t outer = read_word(&fields, word);
    uint64_t what = read_word(&fields, word);
    uint64_t subject = read_word(&fields, word);
    if (read_word(&fields, word) != address_wrap(word, phase_check(*address, outer, what, subject)))
        return false;
    line_begin(&snapshot->out, "phase");
    write_text_at(snapshot, "what", what);
    write_text_at(snapshot, "subject", subject);
    line_end(&snapshot->out);
    *address = outer;
    return true;
}

/* 0 if it has none. */
static uint64_t innermost_phase(const struct snapshot *snapshot, uint64_t journal_thread_address)
{
    const struct memory *memory = &snapshot->subject.memory;
    unsigned word = snapshot->subject.arch->address_size;
    uint64_t address = address_wrap(word, journal_thread_address);
    uint64_t mark;
    uint64_t phase;
    return memory_read(memory, address, &mark, sizeof mark) && mark == JOURNAL_THREAD_MARK &&
                   memory_read_number(memory, address + sizeof mark, word, &phase)
               ? phase
               : 0;
}

void snapshot_write_phases(struct snapshot *snapshot, uint64_t thread_pointer)
{
    struct journal copy;
    for (unsigned i = 0; thread_pointer != 0 && i < snapshot->journal_count; i++) {
        uint64_t phase = read_journal(snapshot, i, &copy)
                             ? innermost_phase(snapshot, thread_pointer + copy.thread_offset)
                             : 0;
        for (unsigned depth = 0; phase != 0 && depth < MAX_PHASES && write_phase(snapshot, &phase);)
            depth++;
        if (phase != 0) {
            line_begin(&snapshot->out, "phase");
            line_flag(&snapshot->out, "lost", true);
            line_end(&snapshot->out);
        }
    }
}

static void write_annotation(struct snapshot *snapshot, uint64_t address)
{
    const struct memory *memory = &snapshot->subject.memory;
    struct journal_annotation copy;
    uint32_t changes;
    if (!memory_read(memory, address, &copy, sizeof copy) || copy.key[0] == '\0' ||
        !memory_read(memory, address, &changes, sizeof changes))
        return;
    bool is_whole = changes == copy.changes && changes % 2 == 0;
    line_begin(&snapshot->out, "annotation");
    line_text(&snapshot->out, "key", TEXT_IN(copy.key));
    line_text(&snapshot->out, "value",
              is_whole ? TEXT_IN(copy.value) : bytes_of_string("(it was being changed)"));
    line_end(&snapshot->out);
}

void snapshot_write_annotations(struct snapshot *snapshot)
{
    struct journal copy;
    for (unsigned i = 0; i < snapshot->journal_count; i++) {
        uint32_t count = read_journal(snapshot, i, &copy) ? copy.annotation_count : 0;
        for (size_t at = 0; at < MIN(count, JOURNAL_ANNOTATIONS); at++)
            write_annotation(snapshot, copy.annotations + at * sizeof(struct journal_annotation));
    }
}

static void write_event(struct snapshot *snapshot, uint64_t events, uint64_t index, uint64_t now)
{
    const struct memory *memory = &snapshot->subject.memory;
    struct journal_event event;
    uint64_t address = events + index % JOURNAL_EVENTS * sizeof event;
    uint64_t number;
    if (!memory_read(memory, address, &event, sizeof event) || event.number != index + 1 ||
        !memory_read(memory, address, &number, sizeof number) || number != index + 1)
        return;
    struct json_lines *out = &snapshot->out;
    line_begin(out, "event");
    line_number(out, "ms_ago", (int64_t)(now - event.time) / NS_PER_MS);
    line_text(out, "kind", TEXT_IN(event.kind));
    line_text(out, "text", TEXT_IN(event.text));
    if (event.address != 0)
        line_address(out, "address", event.address);
    if (event.count > 1)
        line_number(out, "count", event.count);
    line_end(out);
}

void snapshot_write_events(struct snapshot *snapshot, uint64_t now)
{
    struct journal copy;
    for (unsigned i = 0; i < snapshot->journal_count; i++) {
        uint64_t count = read_journal(snapshot, i, &copy) ? copy.event_count : 0;
        uint64_t end = now;
        if (now == 0 && count > 0)
            memory_read(&snapshot->subject.memory,
                        copy.events + (count - 1) % JOURNAL_EVENTS * sizeof(struct journal_event) +
                            offsetof(struct journal_event, time),
                        &end, sizeof end);
        for (uint64_t index = count - MIN(count, JOURNAL_EVENTS); index < count; index++)
            write_event(snapshot, copy.events, index, end);
    }
}
