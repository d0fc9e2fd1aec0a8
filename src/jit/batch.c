#include "jit/batch.h"

#include <inttypes.h>

#include "base/error.h"
#include "codemap/registry.h"
#include "jit/describe.h"
#include "jit/frame.h"
#include "jit/index.h"
#include "jit/ready_table.h"

enum { MAX_JOINED_GAP = 15, SERIALS_AT_ONCE = 1024, MAX_BATCH_SIZE = 1 << 30 };

/* Keys and page numbers have room for this much. */
#define ADDRESS_LIMIT ((uint64_t)1 << 57)

struct member {
    fw_function given;
    struct generated_function stored; /* its offsets count from the batch until it is written */
    size_t lsda;
};

struct composer {
    fw_jit *jit;
    struct writer *out;
    struct cfi_writer tables;
    struct ready_table ready; /* the last one given */
};

static fw_status blame(const fw_function *function, fw_status status, fw_error *error)
{
    if (status != FW_OK && status != FW_ERROR_MEMORY)
        error_prefix(error, "function \"%.200s\"", function->name);
    return status;
}

static const char *mistake_in(const fw_jit *jit, const fw_function *function)
{
    uint64_t start = (uintptr_t)function->code;
    uint64_t last = start + function->code_size - 1;
    if (function->flags & ~(unsigned)FW_FUNCTION_INTERPRETED)
        return "it has flags of a later version";
    if (function->code_size > MAX_FRAME_OFFSET)
        return "it is over 1 GB";
    if (start == 0 || start >= ADDRESS_LIMIT)
        return "`code` is no address";
    if (function->frame && function->eh_frame)
        return "it has both `frame` and `eh_frame`";
    if ((function->flags & FW_FUNCTION_INTERPRETED) && (function->frame || function->eh_frame))
        return "bytecode has no frame of its own";
    if (jit_owns(jit, start) &&
        last - jit->space->code_start >= (uint64_t)jit->code.top * CODE_GRANULE)
        return "it runs past the memory that has been allocated";
    if (!jit_owns(jit, start) && (registry_reserves(start) || registry_reserves(last)))
        return "it lies in the range of another fw_jit, or partly outside that of this one";
    return NULL;
}

static fw_status add_member(fw_jit *jit, const fw_function *given, size_t index, fw_error *error)
{
    struct member *member = &jit->members.items[jit->members.count];
    fw_function *function = &member->given;
    if (given->size == 0)
        return FAIL(error, FW_ERROR_ARGUMENT, "function %zu: its `size` is not set", index);
    TRY(options_copy(given, function, sizeof *function, error));
    if (!function->name)
        return FAIL(error, FW_ERROR_ARGUMENT, "function %zu: it has no name", index);
    if (function->code_size == 0)
        return FW_OK;
    const char *mistake = mistake_in(jit, function);
    if (mistake)
        return blame(function, FAIL(error, FW_ERROR_ARGUMENT, "%s", mistake), error);
    member->stored = (struct generated_function){
        .start = (uintptr_t)function->code,
        .size = (uint32_t)function->code_size,
        .flags = function->flags & FW_FUNCTION_INTERPRETED ? GENERATED_INTERPRETED : 0};
    jit->members.count++;
    return FW_OK;
}

static int compare_members(const void *left, const void *right)
{
    return THREE_WAY(((const struct member *)left)->stored.start,
                     ((const struct member *)right)->stored.start);
}

static fw_status join_members(fw_jit *jit, uint64_t own_end, fw_error *error)
{
    struct member *members = jit->members.items;
    for (size_t i = 0; i < jit->members.count; i++) {
        struct generated_function *function = &members[i].stored;
        bool is_last = i + 1 == jit->members.count;
        uint64_t end = function_end(function);
        uint64_t next = is_last ? MAX(own_end, end) : members[i + 1].stored.start;
        if (next < end)
            return blame(&members[i].given,
                         FAIL(error, FW_ERROR_ARGUMENT, "it overlaps \"%.200s\" at 0x%" PRIx64,
                              members[i + 1].given.name, next),
                         error);
        bool is_aligning =
            next == end || (next - end <= MAX_JOINED_GAP && next % 16 == 0 &&
                            function_is_native(function) && !index_find(jit, end, next));
        if (own_end != 0 ||
            (is_aligning && jit_owns(jit, next) == jit_owns(jit, function->start))) {
            function->padding = (uint32_t)(next - end);
            function->flags |= is_last ? 0 : GENERATED_JOINS_NEXT;
        }
    }
    return FW_OK;
}

static uint64_t new_serial(fw_jit *jit)
{
    if (jit->serials_left-- == 0) {
        jit->next_serial = atomic_fetch_add(&registry_first()->serials_taken, SERIALS_AT_ONCE);
        jit->serials_left = SERIALS_AT_ONCE - 1;
    }
    return ++jit->next_serial;
}

static fw_status write_description(struct writer *out, struct member *member, fw_error *error)
{
    const fw_frame *frame = member->given.frame;
    member->stored.description = (uint32_t)out->size;
    TRY(describe_function(&member->given, out, error));
    member->stored.description_size = (uint32_t)out->size - member->stored.description;
    write_padding(out, sizeof(uint32_t));
    member->lsda = frame && frame->status == FW_OK && frame->landings.count > 0 ? out->size : 0;
    return member->lsda ? frame_write_lsda(frame, member->given.code_size, out, error) : FW_OK;
}

static fw_status take_ready_entry(struct composer *composer, const fw_function *function,
                                  struct cfi_entry *entry, fw_error *error)
{
    const struct cfi_section *open = &composer->ready.section;
    struct bytes bytes = {function->eh_frame, function->eh_frame_size};
    uint64_t address = (uintptr_t)(function->eh_frame_address ?: function->eh_frame);
    if (open->bytes.data != bytes.data || open->bytes.size != bytes.size ||
        open->address != address)
        TRY(ready_table_open(&composer->ready, bytes, address, error));
    return ready_table_entry(&composer->ready, (uintptr_t)function->code, function->code_size,
                             &composer->jit->scratch, entry, error);
}

static fw_status write_table(struct composer *composer, struct member *member, fw_error *error)
{
    const fw_function *function = &member->given;
    struct cfi_entry entry = {.start = member->stored.start, .size = member->stored.size};
    if (function->frame) {
        TRY(frame_finish(function->frame, function->code_size, &entry, error));
        entry.lsda = member->lsda ?: (uintptr_t)function->frame->personality_data;
        entry.lsda_form = member->lsda ? DW_EH_PE_pcrel : 0;
    } else if (function->eh_frame) {
        TRY(take_ready_entry(composer, function, &entry, error));
    }
    if (function->frame || function->eh_frame)
        member->stored.fde = (uint32_t)cfi_write_entry(&composer->tables, &entry);
    if (!(member->stored.flags & GENERATED_JOINS_NEXT))
        cfi_write_terminator(&composer->tables);
    return FW_OK;
}

/* Returns its offset, or 0. */
static uint32_t write_image(struct composer *composer, struct bytes image)
{
    if (image.size == 0)
        return 0;
    write_padding(composer->out, sizeof(uint64_t));
    size_t offset = composer->out->size;
    write_u64(composer->out, new_serial(composer->jit));
    write_u64(composer->out, image.size);
    write_bytes(composer->out, image.data, image.size);
    return (uint32_t)offset;
}

static void write_functions(struct composer *composer, uint32_t image)
{
    fw_jit *jit = composer->jit;
    fw_code *batch = (fw_code *)composer->out->data;
    batch->count = (uint32_t)jit->members.count;
    for (uint32_t i = 0; i < batch->count; i++) {
        struct generated_function *function = &batch->functions[i];
        uint32_t own = (uint32_t)((uint8_t *)function - (uint8_t *)batch);
        *function = jit->members.items[i].stored;
        function->serial = new_serial(jit);
        function->index = i;
        function->description -= own;
        function->fde -= function->fde ? own : 0;
        function->image = image ? image - own : 0;
    }
}

static fw_status write_batch(struct composer *composer, struct bytes image, fw_error *error)
{
    struct writer *out = composer->out;
    struct member *members = composer->jit->members.items;
    size_t count = composer->jit->members.count;
    write_zeroes(out, sizeof(fw_code) + count * sizeof(struct generated_function));
    for (size_t i = 0; i < count && out->size <= MAX_BATCH_SIZE; i++)
        TRY(blame(&members[i].given, write_description(out, &members[i], error), error));
    for (size_t i = 0; i < count && out->size <= MAX_BATCH_SIZE; i++)
        TRY(blame(&members[i].given, write_table(composer, &members[i], error), error));
    uint32_t image_offset = write_image(composer, image);
    if (out->size > MAX_BATCH_SIZE)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "the batch's names and tables are over 1 GB");
    if (out->failed)
        return FAIL_MEMORY(error);
    write_functions(composer, image_offset);
    return FW_OK;
}

fw_status batch_compose(fw_jit *jit, const fw_function *functions, size_t count,
                        const struct batch_extras *extras, fw_error *error)
{
    jit->members.count = 0;
    if (!vector_reserve(&jit->members, count))
        return FAIL_MEMORY(error);
    /* The caller's version decides how long each is. */
    for (size_t i = 0; i < count; i++)
        TRY(add_member(jit, (const void *)((const uint8_t *)functions + i * functions->size), i,
                       error));
    vector_sort(&jit->members, compare_members);
    TRY(join_members(jit, extras->own_end, error));

    writer_clear(&jit->batch);
    struct composer composer = {jit, &jit->batch, .tables.out = &jit->batch};
    fw_status status = write_batch(&composer, extras->image, error);
    if (composer.ready.section.bytes.data)
        ready_table_close(&composer.ready);
    return status;
}

void batch_free_scratch(fw_jit *jit)
{
    writer_deinit(&jit->batch);
    writer_deinit(&jit->scratch);
    vector_deinit(&jit->members);
    memset(&jit->members, 0, sizeof jit->members);
}

bool batch_next_run(fw_code *batch, uint32_t *index, struct run *run)
{
    while (*index < batch->count) {
        struct generated_function *first = &batch->functions[*index];
        struct generated_function *last = first;
        bool has_fde = first->fde != 0;
        while (last->flags & GENERATED_JOINS_NEXT)
            has_fde |= (++last)->fde != 0;
        *index = last->index + 1;
        *run = (struct run){first, *index - first->index, first->start, function_padded_end(last)};
        if (has_fde)
            return true;
    }
    return false;
}

struct cfi_entry function_cfi_entry(const fw_jit *jit, const struct generated_function *function)
{
    struct cfi_section section = {.bytes = {(const uint8_t *)jit->space, jit->space->readable_size},
                                  .address_size = sizeof(void *)};
    struct fde fde = {0};
    cfi_read_fde_at(&section, (uint64_t)(function_fde(function) - section.bytes.data), &fde);
    return cfi_entry_of(&section, &fde);
}
