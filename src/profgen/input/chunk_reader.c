#include "profgen/input/chunk_reader.h"

static void start_sample(struct chunk_reader *reader)
{
    struct sample *sample = &reader->sample;
    sample->weight = 1;
    sample->pid = NO_PID;
    sample->is_unwanted = reader->has_count = false;
    sample->frames.count = 0;
}

void chunk_reader_init(struct chunk_reader *reader, const struct binary *binary)
{
    *reader = (struct chunk_reader){.chunk.text = NEW_ARRAY(char, CHUNK_ROOM)};
    sample_counter_init(&reader->counter, binary);
    start_sample(reader);
}

void chunk_reader_deinit(struct chunk_reader *reader)
{
    sample_counter_deinit(&reader->counter);
    free(reader->chunk.text);
    vector_deinit(&reader->events);
    vector_deinit(&reader->sample.frames);
    vector_deinit(&reader->sample.branches);
}

static void apply_events(struct chunk_reader *reader)
{
    for (; reader->applied < reader->events.count &&
           reader->events.items[reader->applied].position <= reader->position;
         reader->applied++)
        mappings_apply(&reader->counter.mappings, &reader->events.items[reader->applied]);
}

/* Ends the sample under way, if there is one, as a sample without branches. */
static void end_plain_sample(struct chunk_reader *reader)
{
    const struct sample *sample = &reader->sample;
    if (sample->frames.count == 0)
        return;
    if (reader->chunk.kind <= SAMPLES_PLAIN)
        count_plain_sample(&reader->counter, sample);
    else
        tally_add(&reader->counter.tally, DROPPED_WITHOUT_BRANCHES, sample->weight,
                  sample->position);
    start_sample(reader);
}

static void read_header(struct chunk_reader *reader, const struct script_line *line)
{
    const struct profgen_options *options = reader->counter.binary->options;
    reader->sample.pid = line->pid;
    reader->sample.is_unwanted = options->events.count > 0 && line->event.size > 0;
    FOR_EACH (event, &options->events)
        reader->sample.is_unwanted &= !bytes_equal(line->event, bytes_of_string(*event));
}

/* perf puts two blank lines between call stacks. One may be an editor's, within a stack. */
static bool continues_stack(const struct chunk_reader *reader, const struct script_line *line,
                            struct frame frame)
{
    if (line->branches || reader->blanks > 1)
        return false;
    if (reader->chunk.kind != SAMPLES_WITH_STACKS)
        return line->is_frame && reader->blanks == 0;
    return reader->blanks == 0 || !frame_must_be_leaf(&reader->counter, reader->sample.pid, frame);
}

static bool is_binary(const struct sample_counter *counter, struct bytes file)
{
    return binary_has_name(counter->binary, file) ||
           interner_find(&counter->mappings.files, file) != NO_INDEX;
}

/* perf may print a frame once for each inlined call, with a mark in place of the file. */
static void read_address(struct chunk_reader *reader, const struct script_line *line)
{
    struct sample *sample = &reader->sample;
    bool is_inlined = bytes_equal(line->file, bytes_of_string("inlined"));
    struct frame frame = {line->address, FILE_NOT_TOLD, line->is_frame};
    if (line->file.size > 0 && !is_inlined && line->is_frame)
        frame.file = is_binary(&reader->counter, line->file) ? FILE_BINARY : FILE_OTHER;
    if (line->is_frame && reader->last_may_be_header && reader->blanks == 0)
        sample->frames.count = 0;
    if (sample->frames.count > 0 && !continues_stack(reader, line, frame))
        end_plain_sample(reader);
    if (sample->frames.count == 0)
        sample->position = reader->position;
    else if (reader->last_is_inlined && LAST(&sample->frames).address == frame.address)
        sample->frames.count--;
    if (sample->frames.count == MAX_CONTEXT_DEPTH)
        tally_add(&reader->counter.tally, FAULT_DEEP_STACK, sample->weight, sample->position);
    if (sample->frames.count <= MAX_CONTEXT_DEPTH)
        PUSH(&sample->frames, frame);
    reader->last_is_inlined = is_inlined;
    reader->last_may_be_header = line->may_be_header && sample->frames.count == 1;
    reader->blanks = 0;
}

static void read_branches(struct chunk_reader *reader, const struct script_line *line,
                          const char *end, bool may_be_cut)
{
    struct sample *sample = &reader->sample;
    if (reader->chunk.kind == SAMPLES_PLAIN) {
        end_plain_sample(reader);
    } else {
        sample->position = reader->position;
        if (!branch_list_read(&sample->branches, line->branches, end, may_be_cut) && !may_be_cut)
            tally_add(&reader->counter.tally, FAULT_UNREADABLE_BRANCH, sample->weight,
                      sample->position);
        if (line->has_address)
            sample->frames.count = 0;
        count_branch_sample(&reader->counter, sample, reader->chunk.kind);
    }
    start_sample(reader);
}

static bool is_count(const struct chunk_reader *reader)
{
    if (reader->sample.frames.count == 0)
        return !reader->has_count;
    return reader->chunk.kind != SAMPLES_WITH_STACKS || reader->blanks > 0;
}

static void read_line(struct chunk_reader *reader, const char *start, const char *end)
{
    struct script_line line;
    script_line_parse(start, end, &line);
    bool may_be_cut =
        reader->chunk.may_be_cut && end + 1 == reader->chunk.text + reader->chunk.size;
    if (may_be_cut && line.kind != LINE_BLANK)
        tally_add(&reader->counter.tally, FAULT_CUT_LINE, 1, reader->position);
    if (line.kind == LINE_BLANK) {
        reader->blanks = reader->follows_remark ? 1 : reader->blanks + 1;
    } else if (line.kind == LINE_REMARK) {
        reader->blanks = MIN(reader->blanks, 1);
    } else if (line.kind == LINE_EVENT) {
        end_plain_sample(reader);
        apply_events(reader);
    } else if (line.kind == LINE_UNKNOWN) {
        tally_add(&reader->counter.tally, FAULT_UNKNOWN_LINE, 1, reader->position);
    } else if (line.kind == LINE_COUNT && is_count(reader)) {
        end_plain_sample(reader);
        reader->sample.weight = line.count;
        reader->has_count = true;
        tally_add(&reader->counter.tally, NOTE_COUNT, 1, reader->position);
    } else {
        if (line.has_header) {
            end_plain_sample(reader);
            read_header(reader, &line);
        }
        if (line.has_address)
            read_address(reader, &line);
        if (line.branches)
            read_branches(reader, &line, end, may_be_cut);
    }
    if (line.kind != LINE_BLANK)
        reader->follows_remark = line.kind == LINE_REMARK;
}

/* Takes the callers that follow a frame, as read_line would, while they are just as perf writes
 * them. Returns the start of the next line. */
static const char *read_usual_callers(struct chunk_reader *reader, const char *start,
                                      const char *limit)
{
    struct sample *sample = &reader->sample;
    if (sample->frames.count == 0 || reader->blanks > 0 || reader->last_is_inlined ||
        reader->last_may_be_header)
        return start;
    size_t count = sample->frames.count;
    size_t room = MIN(sample->frames.capacity, MAX_CONTEXT_DEPTH);
    struct frame frame = {.may_be_offset = true};
    for (const char *end;
         count < room && (end = script_line_usual_frame(start, &frame.address)) && end + 1 < limit;
         start = end + 1)
        sample->frames.items[count++] = frame;
    reader->position += count - sample->frames.count;
    sample->frames.count = count;
    return start;
}

uint32_t chunk_reader_run(struct chunk_reader *reader)
{
    const char *limit = reader->chunk.text + reader->chunk.size;
    reader->position = position_of(reader->chunk.number, 0);
    reader->follows_remark = false;
    apply_events(reader);
    for (const char *start = reader->chunk.text, *end; start < limit;
         start = read_usual_callers(reader, end + 1, limit)) {
        reader->position++;
        read_line(reader, start, end = rawmemchr(start, '\n'));
    }
    end_plain_sample(reader);
    start_sample(reader);
    replay_finish(&reader->counter.replay);
    apply_events(reader);
    reader->events.count = reader->applied = 0;
    return (uint32_t)reader->position;
}
