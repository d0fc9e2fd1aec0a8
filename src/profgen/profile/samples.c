#include "profgen/profile/samples.h"

#include "profgen/common/counts.h"

void samples_deinit(struct samples *samples)
{
    vector_deinit(&samples->lines);
    vector_deinit(&samples->calls);
}

uint64_t *samples_line(struct samples *samples, location at)
{
    size_t after = vector_upper_bound(&samples->lines, at, at);
    if (after > 0 && samples->lines.items[after - 1].at == at)
        return &samples->lines.items[after - 1].count;
    INSERT(&samples->lines, after, (struct line){at, 0});
    return &samples->lines.items[after].count;
}

static struct line line_among(const struct line *lines, const location *locations, size_t index)
{
    return lines ? lines[index] : (struct line){locations[index], 0};
}

/* The added lines are either `lines` or empty ones at `locations`. */
static ALWAYS_INLINE void add_lines(struct samples *samples, const struct line *lines,
                                    const location *locations, size_t count)
{
    size_t own = 0;
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        struct line line = line_among(lines, locations, i);
        while (own < samples->lines.count && samples->lines.items[own].at < line.at)
            own++;
        if (own < samples->lines.count && samples->lines.items[own].at == line.at)
            count_add(&samples->lines.items[own].count, line.count);
        else
            missing++;
    }
    own = samples->lines.count;
    need(vector_reserve(&samples->lines, own + missing));
    samples->lines.count += missing;
    for (struct line *all = samples->lines.items; missing > 0;) {
        struct line line = line_among(lines, locations, count - 1);
        if (own > 0 && all[own - 1].at >= line.at) {
            own--;
            count -= all[own].at == line.at;
            all[own + missing] = all[own];
        } else {
            all[own + --missing] = line;
            count--;
        }
    }
}

void samples_add_empty_lines(struct samples *samples, const location *locations, size_t count)
{
    add_lines(samples, NULL, locations, count);
}

static struct call *find_call(const struct samples *samples, location at, name_id target)
{
    for (size_t i = vector_upper_bound(&samples->calls, at, at);
         i-- > 0 && samples->calls.items[i].at == at;) {
        if (samples->calls.items[i].target == target)
            return &samples->calls.items[i];
    }
    return NULL;
}

static void add_call(struct samples *samples, struct call call)
{
    struct call *known = find_call(samples, call.at, call.target);
    if (known) {
        count_add(&known->count, call.count);
        return;
    }
    size_t after = vector_upper_bound(&samples->calls, at, call.at);
    INSERT(&samples->calls, after, call);
}

void samples_add_call(struct samples *samples, location at, name_id target, uint64_t count)
{
    samples_line(samples, at);
    add_call(samples, (struct call){at, target, count});
}

uint64_t samples_call_count(const struct samples *samples, location at, name_id target)
{
    const struct call *call = find_call(samples, at, target);
    return call ? call->count : 0;
}

void samples_remove_call(struct samples *samples, location at, name_id target)
{
    size_t after = vector_upper_bound(&samples->lines, at, at);
    if (after == 0 || samples->lines.items[after - 1].at != at)
        return;
    struct line *line = &samples->lines.items[after - 1];
    struct call *call = find_call(samples, at, target);
    if (call) {
        uint64_t removed = MIN(call->count, line->count);
        size_t index = (size_t)(call - samples->calls.items);
        line->count -= removed;
        samples->total -= MIN(removed, samples->total);
        vector_splice(&samples->calls, index, 1, 0);
    }
    if (line->count > 0)
        return;
    vector_splice(&samples->lines, after - 1, 1, 0);
    for (size_t i = vector_upper_bound(&samples->calls, at, at);
         i-- > 0 && samples->calls.items[i].at == at;)
        vector_splice(&samples->calls, i, 1, 0);
}

void samples_cover_calls(struct samples *samples)
{
    uint64_t sum = 0;
    FOR_EACH (call, &samples->calls) {
        sum = count_sum(call > samples->calls.items && call[-1].at == call->at ? sum : 0,
                        call->count);
        uint64_t *count = samples_line(samples, call->at);
        *count = MAX(*count, sum);
    }
}

uint64_t samples_sum_of_lines(const struct samples *samples)
{
    uint64_t sum = 0;
    FOR_EACH (line, &samples->lines)
        count_add(&sum, line->count);
    return sum;
}

uint64_t samples_entry_estimate(const struct samples *samples)
{
    uint64_t first = samples->lines.count > 0 ? samples->lines.items[0].count : 0;
    return samples->head ?: first ?: samples->total > 0;
}

bool samples_merge(struct samples *samples, const struct samples *other)
{
    samples->checksum = samples->checksum ?: other->checksum;
    if (samples->checksum != other->checksum)
        return false;
    count_add(&samples->total, other->total);
    count_add(&samples->head, other->head);
    if (other->lines.items)
        add_lines(samples, other->lines.items, NULL, other->lines.count);
    FOR_EACH (call, &other->calls)
        add_call(samples, *call);
    return true;
}
