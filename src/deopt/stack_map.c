#include "deopt/stack_map.h"

#include "deopt/check.h"

enum {
    STACK_MAP_VERSION = 3,
    FUNCTION_SIZE = 24,
    LOCATION_SIZE = 12,
    LIVE_OUT_SIZE = 4,
    LEADING_CONSTANTS = 3,
    ASSUMED_ARGUMENT_SIZE = 4096, /* LLVM leaves arguments where they are, and gives no size */
    BUNDLE_VIRTUAL = FW_TYPE_REFERENCE + 1,
};

enum { LLVM_REGISTER = 1, LLVM_DIRECT, LLVM_INDIRECT, LLVM_CONSTANT, LLVM_CONSTANT_INDEX };

#define STATEPOINT_ID 0xabcdef00U
#define DEOPT_BUNDLE_ID 0xabcdef0fU
#define LLVM_UNDEFINED 0xfefefefeU
#define BUNDLE_OBJECT UINT32_MAX /* in place of a position */

struct record {
    uint64_t pc;
    size_t offset;
    struct reader locations;
    struct bytes constants;
    bool must_be_statepoint;
};

struct parser {
    struct bytes section;
    uint32_t file_offset;
    fw_states *states;
    fw_error *error;
    VECTOR(struct record) records;
    struct record *record;  /* the one at hand */
    uint32_t objects_named; /* by its bundles so far, and where the highest is */
    size_t naming_offset;
};

static fw_status corrupt(const struct parser *parser, size_t offset, const char *cause)
{
    return FAIL_AT(parser->error, parser->file_offset + offset, "%s", cause);
}

static void align(struct reader *reader)
{
    reader_skip(reader, MIN(-reader->offset % sizeof(uint64_t), reader_left(reader)));
}

static fw_status list_record(struct parser *parser, struct reader *reader, uint64_t function,
                             struct bytes constants)
{
    struct record record = {.offset = reader->offset, .constants = constants};
    uint64_t id = read_u64(reader);
    record.must_be_statepoint = id == STATEPOINT_ID || id == DEOPT_BUNDLE_ID;
    record.pc = function + read_u32(reader);
    read_u16(reader);
    size_t size = read_u16(reader) * (size_t)LOCATION_SIZE;
    record.locations = reader_between(parser->section, reader->offset, reader->offset + size);
    reader_skip(reader, size);
    align(reader);
    read_u16(reader);
    reader_skip(reader, read_u16(reader) * (size_t)LIVE_OUT_SIZE);
    align(reader);
    if (reader->failed)
        return corrupt(parser, record.offset, "the section ends inside a record");
    return vector_push(&parser->records, record) ? FW_OK : FAIL_MEMORY(parser->error);
}

static fw_status list_records(struct parser *parser, struct reader *reader)
{
    size_t start = reader->offset;
    if ((uint8_t)read_u32(reader) != STACK_MAP_VERSION && !reader->failed)
        return corrupt(parser, start, "its version is not 3");
    uint64_t function_count = read_u32(reader);
    uint64_t constant_count = read_u32(reader);
    uint64_t records_left = read_u32(reader);
    size_t functions_offset = reader->offset;
    struct reader functions = reader_of(read_bytes(reader, function_count * FUNCTION_SIZE));
    struct bytes constants = read_bytes(reader, constant_count * sizeof(uint64_t));
    if (reader->failed)
        return corrupt(parser, start, "the section ends inside its functions or constants");
    while (reader_left(&functions) > 0) {
        size_t offset = functions_offset + functions.offset;
        uint64_t address = read_u64(&functions);
        read_u64(&functions);
        uint64_t count = read_u64(&functions);
        if (count > records_left)
            return corrupt(parser, offset, "its functions have more records than its header says");
        for (records_left -= count; count > 0; count--)
            TRY(list_record(parser, reader, address, constants));
    }
    return records_left == 0
               ? FW_OK
               : corrupt(parser, start, "its functions have fewer records than its header says");
}

/* `end` is the offset that it must not pass. */
static fw_status take_value(struct parser *parser, size_t end, struct location *value)
{
    static const uint8_t wheres[] = {
        [LLVM_REGISTER] = IN_REGISTER, IS_ADDRESS, IN_SLOT, IN_CONSTANT, IN_CONSTANT};
    struct reader *reader = &parser->record->locations;
    size_t offset = reader->offset;
    if (offset + LOCATION_SIZE > end)
        return corrupt(parser, offset, "a record ends inside a frame, an object or a pair");
    uint8_t kind = (uint8_t)read_u16(reader);
    uint16_t size = read_u16(reader);
    uint16_t reg = (uint16_t)read_u32(reader);
    int64_t operand = (int32_t)read_u32(reader);
    if (kind < LLVM_REGISTER || kind > LLVM_CONSTANT_INDEX)
        return corrupt(parser, offset, "a location is of an unknown kind");
    /* A register has the size of its class. */
    if (size == 0 || (size > sizeof(uint64_t) && kind != LLVM_REGISTER))
        return corrupt(parser, offset, "a value is empty, or wider than 8 bytes");
    if (kind == LLVM_CONSTANT_INDEX) {
        struct reader constants = reader_of(parser->record->constants);
        reader_skip(&constants, (uint32_t)operand * (uint64_t)sizeof(uint64_t));
        operand = (int64_t)read_u64(&constants);
        if (constants.failed)
            return corrupt(parser, offset, "a location names a missing constant");
    }
    parser->states->origin = parser->file_offset + (uint32_t)offset;
    *value = (struct location){.where = wheres[kind],
                               .size = (uint8_t)MIN(size, sizeof(uint64_t)),
                               .reg = (uint8_t)MIN(reg, UINT8_MAX),
                               .operand = operand};
    return FW_OK;
}

static fw_status take_constant(struct parser *parser, size_t end, const char *mistake,
                               uint64_t *constant)
{
    size_t offset = parser->record->locations.offset;
    struct location value;
    TRY(take_value(parser, end, &value));
    *constant = (uint64_t)value.operand;
    return value.where == IN_CONSTANT ? FW_OK : corrupt(parser, offset, mistake);
}

/* A collector must not see LLVM's mark. In a number it cannot be told from a value. */
static void add_value(fw_states *states, fw_type type, struct location value)
{
    value.type = (uint8_t)type;
    if (type == FW_TYPE_REFERENCE && value.where == IN_CONSTANT && value.operand == LLVM_UNDEFINED)
        value.where = NOWHERE;
    states_add(states, value);
}

static fw_status take_typed_value(struct parser *parser, size_t end, uint32_t first_object)
{
    size_t offset = parser->record->locations.offset;
    uint64_t type;
    uint64_t object;
    struct location value;
    TRY(take_constant(parser, end, "a value of a bundle does not follow a constant type", &type));
    if (type > BUNDLE_VIRTUAL)
        return corrupt(parser, offset, "a value of a bundle has an unknown type");
    if (type == BUNDLE_VIRTUAL) {
        TRY(take_constant(parser, end, "an object's number is not a constant", &object));
        uint32_t number = first_object + (uint32_t)MIN(object, MAX_STATE_VALUES);
        fw_states_virtual(parser->states, number);
        if (number >= parser->objects_named) {
            parser->objects_named = number + 1;
            parser->naming_offset = offset;
        }
        return FW_OK;
    }
    TRY(take_value(parser, end, &value));
    add_value(parser->states, (fw_type)type, value);
    return FW_OK;
}

/* Inlining has put the bundles end to end. Each numbers its own objects. */
static fw_status take_bundles(struct parser *parser, size_t end)
{
    const char *mistake = "a bundle does not begin with a constant function, position and count";
    uint32_t first_object = parser->objects_named = 0;
    for (uint32_t object_count = 0; parser->record->locations.offset < end;) {
        uint64_t head[3];
        for (size_t i = 0; i < COUNT_OF(head); i++)
            TRY(take_constant(parser, end, mistake, &head[i]));
        if ((uint32_t)head[1] == BUNDLE_OBJECT) {
            fw_states_object(parser->states, head[0]);
            object_count++;
        } else if (parser->objects_named > object_count) {
            return corrupt(parser, parser->naming_offset, "a value refers to a missing object");
        } else {
            fw_states_frame(parser->states, head[0], (uint32_t)head[1]);
            first_object = object_count;
        }
        for (uint64_t i = 0; i < head[2]; i++)
            TRY(take_typed_value(parser, end, first_object));
    }
    return FW_OK;
}

/* gc.statepoint lists each live pointer after its base. */
static fw_status take_relocations(struct parser *parser)
{
    struct reader *reader = &parser->record->locations;
    if (reader_left(reader) > 0)
        fw_states_roots(parser->states);
    while (reader_left(reader) > 0) {
        struct location base;
        struct location derived;
        TRY(take_value(parser, reader->end, &base));
        add_value(parser->states, FW_TYPE_REFERENCE, base);
        TRY(take_value(parser, reader->end, &derived));
        if (memcmp(&base, &derived, sizeof base) != 0)
            add_value(parser->states, FW_TYPE_I64, derived);
    }
    return FW_OK;
}

/* The records of llvm.experimental.stackmap and of patchpoints are for others to read. */
static fw_status take_record(struct parser *parser, uint64_t base)
{
    struct record *record = parser->record;
    struct reader *reader = &record->locations;
    uint64_t count = 0;
    fw_status status = FW_OK;
    for (unsigned i = 0; i < LEADING_CONSTANTS && status == FW_OK; i++)
        status = take_constant(parser, reader->end,
                               "a statepoint does not begin with three constants", &count);
    if (status == FW_OK && count > reader_left(reader) / LOCATION_SIZE)
        status = corrupt(parser, record->offset, "a statepoint has fewer values than it says");
    if (!record->must_be_statepoint && (status != FW_OK || !code_follows_call(record->pc)))
        return FW_OK;
    TRY(status);
    parser->states->origin = parser->file_offset + (uint32_t)record->offset;
    fw_states_begin(parser->states, (size_t)(record->pc - base), 0);
    fw_states_arguments(parser->states, ASSUMED_ARGUMENT_SIZE);
    TRY(take_bundles(parser, reader->offset + (size_t)count * LOCATION_SIZE));
    return take_relocations(parser);
}

static int compare_records(const void *left, const void *right)
{
    return THREE_WAY(((const struct record *)left)->pc, ((const struct record *)right)->pc);
}

/* A relocatable link puts several maps in one section. */
fw_status stack_map_read(struct bytes section, uint32_t file_offset, uint64_t base,
                         fw_states *states, fw_error *error)
{
    struct parser parser = {section, file_offset, states, .error = error};
    fw_status status = FW_OK;
    for (struct reader reader = reader_of(section); status == FW_OK && reader_left(&reader) > 0;)
        status = list_records(&parser, &reader);
    vector_sort(&parser.records, compare_records);
    for (size_t i = 0; i < parser.records.count && status == FW_OK; i++) {
        parser.record = &parser.records.items[i];
        status = take_record(&parser, base);
    }
    vector_deinit(&parser.records);
    return status;
}
