#include "deopt/states.h"

#include <stdarg.h>
#include <stdio.h>

fw_status fw_states_create(fw_states **states, fw_error *error)
{
    *states = calloc(1, sizeof **states);
    return *states ? FW_OK : FAIL_MEMORY(error);
}

void fw_states_destroy(fw_states *states)
{
    if (!states)
        return;
    vector_deinit(&states->states);
    vector_deinit(&states->parts);
    vector_deinit(&states->values);
    free(states);
}

void fw_states_reset(fw_states *states)
{
    states->states.count = states->parts.count = states->values.count = 0;
    states->status = FW_OK;
}

fw_status states_refuse(const struct given_state *state, uint32_t origin, fw_error *error,
                        const char *format, ...)
{
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(error, origin ?: state->at, "the state at 0x%x: %s", state->at, cause);
    return origin ? FW_ERROR_FORMAT : FW_ERROR_ARGUMENT;
}

/* The state at hand, or NULL after a mistake, which this may be. */
static struct given_state *current(fw_states *states, const char *mistake)
{
    if (states->status == FW_OK && states->states.count == 0)
        states->status = FAIL(&states->error, FW_ERROR_ARGUMENT, "no state has begun");
    if (states->status != FW_OK)
        return NULL;
    struct given_state *state = &states->states.items[states->states.count - 1];
    if (mistake)
        states->status = states_refuse(state, states->origin, &states->error, "%s", mistake);
    return mistake ? NULL : state;
}

#define PUSH(states, vector, ...)                                                                  \
    ((states)->status =                                                                            \
         vector_push(&(states)->vector, __VA_ARGS__) ? FW_OK : FAIL_MEMORY(&(states)->error))

void fw_states_begin(fw_states *states, size_t at, unsigned reason)
{
    if (states->status != FW_OK)
        return;
    bool is_in_order =
        states->states.count == 0 || at > states->states.items[states->states.count - 1].at;
    PUSH(states, states,
         (struct given_state){(uint32_t)at, .origin = states->origin,
                              .first_part = (uint32_t)states->parts.count,
                              .reason = (uint8_t)reason});
    current(states, at > MAX_STATE_OFFSET       ? "it is over 1 GB from the first function"
                    : !is_in_order              ? "it does not lie after the state before it"
                    : reason >= FW_REASON_COUNT ? "its reason is over 255"
                                                : NULL);
}

void fw_states_after_call(fw_states *states, size_t call, size_t pad)
{
    bool is_offset = call > 0 && MAX(call, pad) <= MAX_STATE_OFFSET;
    struct given_state *state = current(states, is_offset ? NULL : "its call or pad is no offset");
    if (state) {
        state->call = (uint32_t)call;
        state->pad = (uint32_t)pad;
    }
}

void fw_states_arguments(fw_states *states, size_t size)
{
    struct given_state *state =
        current(states, size > MAX_STATE_OFFSET ? "its arguments are over 1 GB" : NULL);
    if (state)
        state->argument_size = (uint32_t)size;
}

static void add_part(fw_states *states, struct part part)
{
    struct given_state *state = current(states, NULL);
    if (!state || !current(states, state->has_roots ? "its roots do not come last"
                                   : state->part_count == MAX_STATE_VALUES ||
                                           states->parts.count == MAX_UNIT_VALUES
                                       ? "it is past the limit on frames and objects"
                                       : NULL))
        return;
    part.first = (uint32_t)states->values.count;
    PUSH(states, parts, part);
    state->part_count++;
    state->frame_count += part.kind == PART_FRAME;
    state->object_count += part.kind == PART_OBJECT;
    state->has_roots = part.kind == PART_ROOTS;
}

void fw_states_frame(fw_states *states, uint64_t function, uint32_t position)
{
    add_part(states, (struct part){PART_FRAME, position, .name = function});
}

void fw_states_object(fw_states *states, uint64_t shape)
{
    add_part(states, (struct part){PART_OBJECT, .name = shape});
}

void fw_states_roots(fw_states *states)
{
    add_part(states, (struct part){.kind = PART_ROOTS});
}

void states_add(fw_states *states, struct location location)
{
    struct given_state *state = current(states, NULL);
    if (!state ||
        !current(states,
                 state->part_count == 0              ? "a value comes before its first frame"
                 : location.type > FW_TYPE_REFERENCE ? "a value has an unknown type"
                 : state->value_count == MAX_STATE_VALUES || states->values.count == MAX_UNIT_VALUES
                     ? "it is past the limit on values"
                     : NULL))
        return;
    location.size = MIN(location.size ?: UINT8_MAX, size_of_type(location.type));
    location.origin = states->origin;
    PUSH(states, values, location);
    states->parts.items[states->parts.count - 1].count++;
    state->value_count += !state->has_roots;
}

static void add(fw_states *states, fw_type type, enum where where, unsigned reg, int64_t operand)
{
    states_add(states, (struct location){(uint8_t)MIN((unsigned)type, UINT8_MAX), (uint8_t)where,
                                         .reg = (uint8_t)MIN(reg, UINT8_MAX), .operand = operand});
}

void fw_states_register(fw_states *states, fw_type type, unsigned reg)
{
    add(states, type, IN_REGISTER, reg, 0);
}

void fw_states_slot(fw_states *states, fw_type type, unsigned base, ptrdiff_t offset)
{
    add(states, type, IN_SLOT, base, offset);
}

void fw_states_constant(fw_states *states, fw_type type, uint64_t bits)
{
    add(states, type, IN_CONSTANT, 0, (int64_t)bits);
}

void fw_states_dead(fw_states *states, fw_type type)
{
    add(states, type, NOWHERE, 0, 0);
}

void fw_states_virtual(fw_states *states, unsigned object)
{
    add(states, FW_TYPE_REFERENCE, IN_OBJECT, 0, object);
}

void fw_states_word(fw_states *states, fw_type type, unsigned word)
{
    add(states, type, IN_WORD, 0, word);
}
