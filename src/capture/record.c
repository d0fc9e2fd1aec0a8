#include "capture/record.h"

enum { MAX_STRINGS = 3, MAX_PREFIX_SIZE = 12 };

static const struct layout {
    uint8_t numbers, strings, optional_numbers;
} layouts[] = {
    [RECORD_START] = {3, 1, 0},        [RECORD_PROCESS] = {3, 1, 0}, [RECORD_THREAD] = {5, 1, 0},
    [RECORD_MODULE] = {4, 3, 3},       [RECORD_SAMPLE] = {5, 1, 0},  [RECORD_CODE] = {4, 1, 0},
    [RECORD_FOREIGN_CODE] = {2, 0, 0}, [RECORD_NOTE] = {0, 1, 0},    [RECORD_TOTALS] = {5, 0, 0},
    [RECORD_GENERATED] = {6, 2, 0},    [RECORD_REQUEST] = {7, 2, 0}, [RECORD_UNKNOWN] = {0, 0, 0},
};

static uint64_t *numbers_of(const struct record *record)
{
    return (uint64_t *)((const uint8_t *)record + offsetof(struct record, first_field));
}

static struct bytes *strings_of(const struct record *record)
{
    return (struct bytes *)(numbers_of(record) + layouts[record->type].numbers);
}

static uint64_t *optional_numbers_of(const struct record *record)
{
    return (uint64_t *)(strings_of(record) + layouts[record->type].strings);
}

/* They are left out if the first is 0. */
static struct bytes encode_optional_numbers(const struct record *record, struct writer out)
{
    const uint64_t *numbers = optional_numbers_of(record);
    for (unsigned i = 0; i < layouts[record->type].optional_numbers && numbers[0] != 0; i++)
        write_uleb(&out, numbers[i]);
    return writer_bytes(&out);
}

void record_encode(const struct record *record, struct encoded_record *encoded)
{
    struct layout layout = layouts[record->type];
    struct writer fields =
        writer_of(encoded->head + MAX_PREFIX_SIZE, sizeof encoded->head - MAX_PREFIX_SIZE);
    for (unsigned i = 0; i < layout.numbers; i++)
        write_uleb(&fields, numbers_of(record)[i]);
    encoded->pieces[1 + MAX_STRINGS] =
        encode_optional_numbers(record, writer_of(encoded->tail, sizeof encoded->tail));
    size_t later_bytes = encoded->pieces[1 + MAX_STRINGS].size;
    for (unsigned i = 0; i < MAX_STRINGS; i++) {
        encoded->pieces[1 + i] = i < layout.strings ? strings_of(record)[i] : (struct bytes){0};
        later_bytes += encoded->pieces[1 + i].size;
        if (i < layout.strings)
            write_uleb(&fields, encoded->pieces[1 + i].size);
    }

    /* The type and the size go just before the fields, once the size is known. */
    uint8_t buffer[MAX_PREFIX_SIZE];
    struct writer prefix = writer_of(buffer, sizeof buffer);
    write_uleb(&prefix, record->type);
    write_uleb(&prefix, fields.size + later_bytes);
    memcpy(fields.data - prefix.size, buffer, prefix.size);
    encoded->pieces[0] = (struct bytes){fields.data - prefix.size, prefix.size + fields.size};
    encoded->size = encoded->pieces[0].size + later_bytes;
}

bool record_is_cut_short(struct reader reader)
{
    read_uleb(&reader);
    return !reader_skip(&reader, read_uleb(&reader)) || reader.failed;
}

bool record_read(struct reader *reader, struct record *record, struct fault *fault)
{
    size_t offset = reader->offset;
    uint64_t type = read_uleb(reader);
    struct reader fields = reader_of(read_bytes(reader, read_uleb(reader)));
    if (reader->failed)
        return fault_at(fault, offset, "the data ends inside a record");
    if (type == 0)
        return fault_at(fault, offset, "a record has type 0");

    record->type = (enum record_type)MIN(type, RECORD_UNKNOWN);
    struct layout layout = layouts[record->type];
    uint64_t sizes[MAX_STRINGS];
    for (unsigned i = 0; i < layout.numbers; i++)
        numbers_of(record)[i] = read_uleb(&fields);
    for (unsigned i = 0; i < layout.strings; i++)
        sizes[i] = read_uleb(&fields);
    for (unsigned i = 0; i < layout.strings; i++)
        strings_of(record)[i] = read_bytes(&fields, sizes[i]);
    struct reader rest = fields;
    for (unsigned i = 0; i < layout.optional_numbers; i++)
        optional_numbers_of(record)[i] = read_uleb(&rest);
    return !fields.failed || fault_at(fault, offset, "a record is too short for its fields");
}
