#include "report/definitions.h"

#include <limits.h>

#include "base/file.h"
#include "object/elf.h"

/* The text of what follows the last slash in a text. */
static uint32_t add_base_name(struct profile *profile, uint32_t path)
{
    return path == NO_INDEX
               ? NO_INDEX
               : profile_add_text(profile,
                                  bytes_of_string(path_base_name(profile_text(profile, path))));
}

static uint32_t find_process(struct definitions *definitions, struct profile *profile, uint64_t id)
{
    uint32_t index = interner_add(&definitions->process_ids, KEY_OF(id));
    struct profile_process unknown = {.id = id, .start_time = profile->start.time};
    if (index == profile->processes.count && !vector_push(&profile->processes, unknown))
        return NO_INDEX;
    return index;
}

static bool add_process(struct definitions *definitions, struct profile *profile,
                        const struct process_record *record)
{
    uint32_t index = find_process(definitions, profile, record->id);
    if (index == NO_INDEX)
        return false;
    profile->processes.items[index] = (struct profile_process){
        record->id, record->pid, record->time, record->command, EMPTY_TEXT};
    return true;
}

static uint32_t find_thread(struct definitions *definitions, struct profile *profile, uint64_t id,
                            uint64_t process_id)
{
    uint32_t index = interner_add(&definitions->thread_ids, KEY_OF(id));
    if (index != profile->threads.count)
        return index;
    struct profile_thread unknown = {.process = find_process(definitions, profile, process_id),
                                     .name =
                                         profile_add_text(profile, bytes_of_string("[unnamed]"))};
    bool is_added = unknown.process != NO_INDEX && unknown.name != NO_INDEX &&
                    vector_push(&profile->threads, unknown);
    return is_added ? index : NO_INDEX;
}

uint32_t definitions_thread(struct definitions *definitions, struct profile *profile, uint64_t id)
{
    return find_thread(definitions, profile, id, 0);
}

static bool add_thread(struct definitions *definitions, struct profile *profile,
                       const struct thread_record *record)
{
    uint32_t index = find_thread(definitions, profile, record->id, record->process);
    uint32_t name = profile_add_text(profile, record->name);
    if (index == NO_INDEX || name == NO_INDEX)
        return false;
    struct profile_thread *thread = &profile->threads.items[index];
    if (record->time >= thread->described_at) {
        thread->name = name == EMPTY_TEXT ? thread->name : name;
        thread->tid = record->tid;
        thread->clock = record->clock;
        profile->is_by_wall |= record->clock == CLOCK_OF_WALL;
        thread->described_at = record->time;
    }
    return true;
}

static uint32_t add_hex(struct profile *profile, struct bytes bytes)
{
    char digits[2 * MAX_BUILD_ID_SIZE];
    struct writer out = writer_of(digits, sizeof digits);
    write_hex_bytes(&out, bytes);
    return profile_add_text(profile, writer_bytes(&out));
}

static bool add_module(struct definitions *definitions, struct profile *profile,
                       const struct module_record *record)
{
    if (interner_find(&definitions->module_ids, KEY_OF(record->id)) != NO_INDEX)
        return true;
    struct profile_module module = {.path = profile_add_text(profile, record->path),
                                    .build_id = add_hex(profile, record->build_id),
                                    .record = *record};
    module.name = add_base_name(profile, module.path);
    const uint64_t file[] = {module.path, module.build_id, record->stamp.modified};
    uint32_t index = interner_add(&definitions->module_files, KEY_OF(file));
    return module.name != NO_INDEX && module.build_id != NO_INDEX && index != NO_INDEX &&
           (index < profile->modules.count || vector_push(&profile->modules, module)) &&
           interner_add(&definitions->module_ids, KEY_OF(record->id)) != NO_INDEX &&
           vector_push(&definitions->module_indices, index);
}

uint32_t definitions_module(const struct definitions *definitions, uint64_t id)
{
    uint32_t index = interner_find(&definitions->module_ids, KEY_OF(id));
    return index == NO_INDEX ? NO_INDEX : definitions->module_indices.items[index];
}

bool definitions_add(struct definitions *definitions, struct profile *profile,
                     const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        profile->start = record->start;
        return true;
    case RECORD_PROCESS:
        return add_process(definitions, profile, &record->process);
    case RECORD_THREAD:
        return add_thread(definitions, profile, &record->thread);
    case RECORD_MODULE:
        return add_module(definitions, profile, &record->module);
    case RECORD_CODE:
        return code_index_add(&definitions->code, &record->code);
    case RECORD_GENERATED:
        return generated_index_add(&definitions->generated, profile, &record->generated);
    case RECORD_NOTE:
        return record->note.text.size == 0 ||
               profile_add_note(profile, "%.*s", (int)MIN(record->note.text.size, INT_MAX),
                                record->note.text.data);
    case RECORD_TOTALS:
        profile->totals = record->totals;
        return true;
    case RECORD_REQUEST:
    case RECORD_UNKNOWN:
        return profile_add_note(profile, "records of a later version were skipped");
    case RECORD_SAMPLE:
    case RECORD_FOREIGN_CODE:
        break;
    }
    return true;
}

void definitions_deinit(struct definitions *definitions)
{
    interner_deinit(&definitions->process_ids);
    interner_deinit(&definitions->thread_ids);
    interner_deinit(&definitions->module_ids);
    interner_deinit(&definitions->module_files);
    vector_deinit(&definitions->module_indices);
    vector_deinit(&definitions->code.entries);
    generated_index_deinit(&definitions->generated);
}
