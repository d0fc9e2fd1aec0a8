/* A stack's lines. Each frame follows the line of its module, so a report that is cut short still
 * names all that it has. */
#include "capture/snapshot.h"
#include "codemap/description.h"

/* More than a gigabyte of stack holds. */
enum { MAX_WALKED_FRAMES = 1 << 26 };

static struct address_range image_of(const struct snapshot *snapshot, const struct published *code)
{
    uint64_t image = code->record + code->function.image;
    uint64_t size = 0;
    if (code->function.image == 0 ||
        !memory_read(&snapshot->subject.memory, image + offsetof(struct generated_image, size),
                     &size, sizeof size))
        size = 0;
    return (struct address_range){image + offsetof(struct generated_image, bytes), size};
}

static const char *callee_name(const struct description *description, uint32_t site)
{
    return description_string(description, description_site(description, site).callee.name);
}

static void write_sources(struct json_lines *out, const struct published *code, uint64_t address)
{
    struct description description;
    if (!description_open(code->description, &description))
        return;
    struct stored_source at = description_source_at(&description, address - code->function.start);
    unsigned depth = 0;
    do {
        line_begin(out, "source");
        line_string(out, "function", callee_name(&description, at.site));
        line_string(out, "file", description_string(&description, at.file));
        line_number(out, "line", at.line);
        line_number(out, "column", at.column);
        line_end(out);
    } while (depth++ < MAX_INLINE_DEPTH && description_leave_site(&description, &at));
}

static void write_frame(struct snapshot *snapshot, const struct logical_frame *frame)
{
    static const char *const ways[] = {[FW_FOUND_BY_SIGNAL_FRAME] = "signal frame",
                                       [FW_FOUND_BY_CODE] = "code",
                                       [FW_FOUND_BY_FRAME_POINTER] = "frame pointer"};
    struct json_lines *out = &snapshot->out;
    uint64_t address = logical_lookup_address(frame);
    struct published code;
    bool is_published = published_find(snapshot->subject.target, address, &code);
    if (!is_published)
        snapshot_write_module_at(snapshot, address);
    line_begin(out, "frame");
    line_address(out, "pc", frame->pc);
    line_address(out, "sp", frame->sp);
    line_flag(out, "exact", frame->is_exact);
    line_string(out, "found_by", ways[frame->found_by]);
    if (is_published) {
        line_string(out, "kind",
                    code.function.flags & GENERATED_INTERPRETED ? "interpreted" : "generated");
        line_address(out, "start", code.function.start);
        snapshot_refer_to_image(snapshot, image_of(snapshot, &code));
    }
    line_end(out);
    if (is_published)
        write_sources(out, &code, address);
}

static void write_outermost(struct snapshot *snapshot, size_t count)
{
    size_t skipped = count - MIN(count, OUTERMOST_KEPT);
    if (skipped > 0) {
        line_begin(&snapshot->out, "skipped");
        line_number(&snapshot->out, "count", (int64_t)skipped);
        line_end(&snapshot->out);
    }
    for (size_t i = skipped; i < count; i++)
        write_frame(snapshot, &snapshot->outermost[i % OUTERMOST_KEPT]);
}

void snapshot_write_stack(struct snapshot *snapshot, const struct thread_state *thread)
{
    struct logical_walk *walk = &snapshot->walk;
    struct logical_frame frame;
    logical_start(walk, snapshot->subject.target, thread);
    size_t count = 0;
    for (; count < INNERMOST_KEPT && logical_next(walk, &frame); count++) {
        frame.is_exact &= count > 0 || !snapshot->is_after_trap;
        write_frame(snapshot, &frame);
    }
    if (count == INNERMOST_KEPT)
        lines_flush(&snapshot->out);
    for (count = 0; count < MAX_WALKED_FRAMES && logical_next(walk, &frame); count++)
        snapshot->outermost[count % OUTERMOST_KEPT] = frame;
    write_outermost(snapshot, count);

    fw_walk_end end = count == MAX_WALKED_FRAMES ? FW_END_BUFFER_FULL : walk->walk.end;
    line_begin(&snapshot->out, "stack_end");
    line_flag(&snapshot->out, "complete", end == FW_END_OUTERMOST);
    line_string(&snapshot->out, "reason", fw_walk_end_text(end));
    line_end(&snapshot->out);
}

void snapshot_write_code_at(struct snapshot *snapshot, uint64_t address)
{
    struct published code;
    struct description description;
    if (!published_find(snapshot->subject.target, address, &code) ||
        !description_open(code.description, &description)) {
        snapshot_write_module_at(snapshot, address);
        return;
    }
    line_begin(&snapshot->out, "code");
    line_address(&snapshot->out, "start", code.function.start);
    line_address(&snapshot->out, "end", code.function.start + code.function.size);
    line_string(&snapshot->out, "function", callee_name(&description, 0));
    line_end(&snapshot->out);
}
