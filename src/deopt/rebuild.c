#include "deopt/rebuild.h"

#include "codemap/journal.h"
#include "deopt/scan.h"

void exit_begin(fw_exit *exit, fw_unit *unit, size_t number, unsigned reason, const char *name)
{
    fw_deopt *deopt = unit->deopt;
    exit->unit = unit;
    exit->unit_context = unit->context;
    exit->number = number;
    exit->reason = reason;
    exit->count = atomic_fetch_add_explicit(&unit->counts[number], 1, memory_order_relaxed) + 1;
    atomic_fetch_add_explicit(&deopt->counts[reason], 1, memory_order_relaxed);

    enum { MAX_NAME_SIZE = 48, MAX_REASON_SIZE = 28 };
    char text[MAX_NAME_SIZE + MAX_REASON_SIZE + sizeof ": "];
    struct writer out = writer_of(text, sizeof text);
    const char *words = reason < deopt->named_reasons ? deopt->options.reason_names[reason] : NULL;
    write_bytes(&out, name, strnlen(name, MAX_NAME_SIZE));
    write_text(&out, ": ");
    if (words) {
        write_bytes(&out, words, strnlen(words, MAX_REASON_SIZE));
    } else {
        write_text(&out, "reason ");
        write_decimal(&out, reason);
    }
    write_u8(&out, 0);
    bool is_code = unit->code && number < unit->table.states.count;
    journal_add_event("deoptimized", text,
                      is_code ? unit->base + state_at(&unit->table, number) : 0, 1);
}

static ALWAYS_INLINE UNSANITIZED uint64_t read_bits(uint64_t address, unsigned size)
{
    typedef uint64_t __attribute__((aligned(1))) any_u64;
    typedef uint32_t __attribute__((aligned(1))) any_u32;
    const uint8_t *bytes = pointer_at(address);
    if (LIKELY(size == sizeof(uint64_t) || size == sizeof(uint32_t)))
        return size == sizeof(uint64_t) ? *(const any_u64 *)bytes : *(const any_u32 *)bytes;
    uint64_t bits = 0;
    for (unsigned i = 0; i < size; i++)
        bits |= (uint64_t)bytes[i] << 8 * i;
    return bits;
}

/* False if a slot lies outside. */
static ALWAYS_INLINE UNSANITIZED bool read_value(struct location at, struct source source,
                                                 fw_value *value)
{
    uint64_t bits = 0;
    if (at.where == IN_REGISTER) {
        bits = *machine_register(source.machine, at.reg);
    } else if (at.where == IN_SLOT || at.where == IS_ADDRESS) {
        bits = (at.reg == NATIVE_SP ? source.sp : source.machine->general[at.reg]) +
               (uint64_t)at.operand;
        if (at.where == IN_SLOT && (bits < source.sp || bits - source.sp + at.size > source.size))
            return false;
        bits = at.where == IN_SLOT ? read_bits(bits, at.size) : bits;
    } else if (at.where == IN_CONSTANT) {
        bits = (uint64_t)at.operand;
    }
    *value = (fw_value){.bits = bits & (UINT64_MAX >> (64U - 8 * at.size) % 64),
                        .type = at.type,
                        .is_dead = at.where == NOWHERE,
                        .object = at.where == IN_OBJECT ? (uint32_t)at.operand + 1 : 0};
    return true;
}

static UNSANITIZED bool read_parts(const struct state_table *table, const struct state_head *state,
                                   struct source source, struct rebuilt *block)
{
    fw_exit_frame *frame = block->exit.frames;
    fw_exit_object *object = block->objects;
    fw_value *value = (fw_value *)(block->objects + state->object_count);
    const uint8_t *at = state->parts;
    for (uint32_t left = state->frame_count + state->object_count; left > 0; left--) {
        struct part part;
        const uint8_t *next = take_part(table, &at, &part);
        if (part.kind == PART_FRAME)
            *frame++ = (fw_exit_frame){part.name, part.position, part.count, value};
        else
            *object++ = (fw_exit_object){part.name, NULL, part.count, value};
        for (const fw_value *end = value + part.count; value < end; value++) {
            if (UNLIKELY(!read_value(take_location(&at), source, value)))
                return false;
        }
        at = next ?: at;
    }
    return true;
}

/* A collector may run in each callback, and updates the block. */
static NOINLINE bool make_objects(fw_deopt_thread *thread, struct rebuilt *block,
                                  size_t value_count)
{
    const fw_deopt_options *options = &thread->deopt->options;
    fw_exit_object *objects = block->objects;
    fw_value *values = (fw_value *)(objects + block->object_count);
    for (size_t i = 0; i < block->object_count; i++) {
        void *reference = options->allocate(thread->options.context, &objects[i]);
        if (!(objects[i].reference = reference))
            return false;
    }
    for (size_t i = 0; i < value_count; i++) {
        if (values[i].object != 0)
            values[i].reference = objects[values[i].object - 1].reference;
    }
    for (size_t i = 0; i < block->object_count; i++)
        options->fill(thread->options.context, &objects[i]);
    block->object_count = 0;
    return true;
}

static fw_status make_room(fw_deopt_thread *thread, struct machine *machine, size_t size,
                           fw_error *error)
{
    size_t limit = thread->deopt->options.storage_limit;
    if (UNLIKELY(thread->storage.used + size > limit))
        scan_stack(thread, machine, &(struct scan){0}, NULL);
    return thread->storage.used + size <= limit
               ? FW_OK
               : FAIL(error, FW_ERROR_MEMORY,
                      "no room for %zu bytes of frames: the thread has %zu in use, and its "
                      "`storage_limit` is %zu",
                      size, thread->storage.used, limit);
}

fw_status rebuild(fw_deopt_thread *thread, const struct state_head *state, struct source source,
                  const fw_exit *exit, struct rebuilt **rebuilt, fw_error *error)
{
    size_t size = sizeof **rebuilt + state->frame_count * sizeof(fw_exit_frame) +
                  state->object_count * sizeof(fw_exit_object) +
                  state->value_count * sizeof(fw_value);
    bool is_on_fiber = !home_stack_holds(&thread->home, machine_sp(source.machine));
    thread->has_run_on_fiber |= is_on_fiber;
    storage_drop_up_to(&thread->storage, source.machine, is_on_fiber);
    TRY(make_room(thread, source.machine, size, error));
    struct rebuilt *block = *rebuilt = storage_take(&thread->storage, source.machine, size);
    if (!block)
        return FAIL_MEMORY(error);
    block->is_on_fiber = is_on_fiber;
    block->exit = *exit;
    block->exit.frames = (fw_exit_frame *)(block + 1);
    block->exit.frame_count = state->frame_count;
    block->objects = (fw_exit_object *)(block->exit.frames + state->frame_count);
    block->object_count = state->object_count;
    fw_status status =
        !read_parts(&exit->unit->table, state, source, block)
            ? FAIL(error, FW_ERROR_ARGUMENT, "state %zu has a slot outside its frame", exit->number)
        : state->object_count > 0 && !make_objects(thread, block, state->value_count)
            ? FAIL(error, FW_ERROR_MEMORY, "an object could not be allocated")
            : FW_OK;
    if (status != FW_OK)
        storage_end(block, FW_EXIT_DONE);
    return status;
}
