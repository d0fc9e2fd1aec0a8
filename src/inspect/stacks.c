#include "inspect/stacks.h"

#include "base/error.h"
#include "codemap/registry.h"

static bool find_module(void *subject, uint64_t address, struct snapshot_module *facts)
{
    const struct subject_module *module = subject_module_at(subject, address);
    if (module)
        *facts = module->facts;
    return module != NULL;
}

static void write_mapping_at(const struct subject *subject, uint64_t address,
                             struct json_lines *out)
{
    const struct mapping *mapping = subject_mapping_at(subject, address);
    if (!mapping)
        return;
    line_begin(out, "mapping");
    line_address(out, "start", mapping->start);
    line_address(out, "end", mapping->end);
    line_string(out, "access", mapping->access);
    line_string(out, "path", mapping->path);
    line_end(out);
}

static void write_machine_state(const struct subject *subject, const struct stacks *stacks,
                                struct snapshot *snapshot)
{
    const fw_registers *registers = &stacks->threads[0].state.registers;
    snapshot_write_registers(snapshot, registers);
    snapshot_write_code_at(snapshot, stacks->signal->address);
    write_mapping_at(subject, stacks->signal->address, &snapshot->out);
    write_mapping_at(subject, registers->pc, &snapshot->out);
    for (unsigned i = 0; i < FW_REGISTER_COUNT; i++)
        write_mapping_at(subject, registers->value[i], &snapshot->out);
    line_begin(&snapshot->out, "mappings");
    line_number(&snapshot->out, "count", (int64_t)subject->mappings.count);
    line_end(&snapshot->out);
}

static void write_command(struct bytes command, struct json_lines *out)
{
    for (size_t at = 0, length; at < command.size; at += length + 1) {
        length = strnlen((const char *)command.data + at, command.size - at);
        line_begin(out, "argument");
        line_text(out, "text", (struct bytes){command.data + at, length});
        line_end(out);
    }
}

static void write_new_notes(struct stacks_writer *writer)
{
    const struct interner *notes = &writer->subject->notes;
    for (; writer->note_count < notes->keys.count; writer->note_count++)
        snapshot_write_note(&writer->snapshot, interner_key(notes, writer->note_count), NULL);
}

struct stacks_writer *stacks_begin(struct subject *subject, const struct stacks *stacks,
                                   struct writer *out)
{
    struct stacks_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return NULL;
    writer->subject = subject;
    writer->stacks = stacks;
    writer->out = out;
    writer->note_count = 0;
    struct snapshot *snapshot = &writer->snapshot;
    snapshot_init(snapshot,
                  &(struct snapshot_subject){subject->arch,
                                             subject->target,
                                             {target_read, subject->target},
                                             find_module,
                                             .context = subject},
                  sink_of_writer(out));
    snapshot->is_after_trap = false;
    snapshot_begin(snapshot, stacks->kind, stacks->pid);
    line_string(&snapshot->out, "program", stacks->program);
    line_number(&snapshot->out, "time", (int64_t)stacks->time);
    line_end(&snapshot->out);
    for (size_t i = 0; i < subject->modules.count; i++) {
        const struct module *module =
            target_find_module(subject->target, subject->modules.items[i].facts.start);
        if (module)
            snapshot_add_journal(snapshot, registry_follow_note(&module->image, NOTE_OF_JOURNAL));
    }
    write_new_notes(writer);
    return writer;
}

fw_walk_end stacks_add_thread(struct stacks_writer *writer, const struct subject_thread *thread)
{
    const struct stacks *stacks = writer->stacks;
    struct snapshot *snapshot = &writer->snapshot;
    lines_flush(&snapshot->out);
    writer->before_thread.size = writer->out->size;
    writer->before_thread.module_count = snapshot->module_count;
    writer->before_thread.image_count = snapshot->image_count;

    bool has_signal = stacks->signal && thread == stacks->threads;
    snapshot_write_thread(snapshot, thread->state.identity.tid, *thread->name ? thread->name : NULL,
                          thread->excuse);
    if (thread->excuse)
        return FW_END_NONE;
    if (has_signal)
        snapshot_write_signal(snapshot, stacks->signal);
    snapshot_write_phases(snapshot, thread->state.identity.pointer);
    snapshot_write_stack(snapshot, &thread->state);
    fw_walk_end end = snapshot->walk.walk.end;
    if (has_signal)
        write_machine_state(writer->subject, stacks, snapshot);
    return end;
}

void stacks_retract_thread(struct stacks_writer *writer)
{
    lines_flush(&writer->snapshot.out);
    writer->out->size = writer->before_thread.size;
    writer->snapshot.module_count = writer->before_thread.module_count;
    writer->snapshot.image_count = writer->before_thread.image_count;
}

fw_status stacks_finish(struct stacks_writer *writer, fw_error *error)
{
    const struct subject *subject = writer->subject;
    const struct stacks *stacks = writer->stacks;
    struct snapshot *snapshot = &writer->snapshot;
    write_new_notes(writer);
    write_command(stacks->command, &snapshot->out);
    snapshot_write_annotations(snapshot);
    snapshot_write_events(snapshot, stacks->now);
    for (size_t i = 0; stacks->signal && i < subject->modules.count; i++)
        snapshot_write_module_at(snapshot, subject->modules.items[i].facts.start);
    snapshot_finish(snapshot);
    bool has_failed = writer->out->failed || subject->is_out_of_memory;
    free(writer);
    return has_failed ? FAIL_MEMORY(error) : FW_OK;
}

fw_status stacks_write(struct subject *subject, const struct stacks *stacks, struct writer *out,
                       fw_error *error)
{
    struct stacks_writer *writer = stacks_begin(subject, stacks, out);
    if (!writer)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < stacks->thread_count; i++) {
        const struct subject_thread *thread = &stacks->threads[i];
        if (writer->snapshot.journal_count > 0 && !thread->excuse &&
            thread->state.identity.pointer == 0)
            subject_note(subject, "phases are unknown: the threads' pointers were not saved");
        stacks_add_thread(writer, thread);
    }
    return stacks_finish(writer, error);
}
