#include "cli/foreign_names.h"

#include "report/code_index.h"

static bool is_foreign(const struct crash_place *place)
{
    return place->is_in_stack && !place->module && place->sources.count == 0;
}

static void index_records(struct crash *crash, struct bytes records, struct code_index *index)
{
    struct record record;
    struct fault fault;
    for (struct reader reader = reader_of(records);
         reader_left(&reader) > 0 && record_read(&reader, &record, &fault);) {
        if (record.type == RECORD_CODE)
            crash->is_out_of_memory |= !code_index_add(index, &record.code);
        else
            crash_push(crash, notes, (const char *)crash_keep_bytes(crash, record.note.text).data);
    }
    code_index_finish(index);
}

static void name_places(struct crash *crash, const struct code_index *index, uint64_t process)
{
    for (size_t i = 0; i < crash->places.count && !crash->is_out_of_memory; i++) {
        struct crash_place *place = &crash->places.items[i];
        const struct code_record *code =
            is_foreign(place) ? code_index_find(index, process, place->address, UINT64_MAX) : NULL;
        if (!code)
            continue;
        size_t first = crash->sources.count;
        crash_push(crash, sources,
                   (struct crash_source){
                       .function = (const char *)crash_keep_bytes(crash, code->name).data});
        place->sources = (struct span){(uint32_t)first, (uint32_t)(crash->sources.count - first)};
        place->function_start = code->start;
    }
}

void name_foreign_frames(struct crash *crash, struct perf_map map)
{
    bool is_needed = false;
    for (size_t i = 0; i < crash->places.count; i++)
        is_needed |= is_foreign(&crash->places.items[i]);
    if (!is_needed)
        return;
    struct writer records = writer_growing();
    struct code_index index = {0};
    crash->is_out_of_memory |= !perf_map_look(&map, true, sink_of_writer(&records));
    index_records(crash, writer_bytes(&records), &index);
    name_places(crash, &index, map.process);
    for (size_t i = 0; i < crash->frames.count; i++) {
        struct crash_frame *frame = &crash->frames.items[i];
        const struct crash_place *place = crash_place_of(crash, frame);
        if (frame->kind == FRAME_IS_NATIVE && !place->module && place->sources.count > 0)
            frame->kind = FRAME_IS_GENERATED;
    }
    vector_deinit(&index.entries);
    writer_deinit(&records);
}
