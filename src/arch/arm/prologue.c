#include "arch/arm/prologue.h"

enum {
    MAX_PROLOGUE_DISTANCE = 32 << 10,
    MAX_LITERAL_DISTANCE = 4 << 10,
    MAX_EARLY_CODE_SIZE = 96, /* what a compiler schedules before a push */
    MAX_SPILL_DISTANCE = 20,
    CHUNK_BYTES = 64,
};

/* Reads code backwards, by halfwords in Thumb state and else by words. */
struct rewinder {
    const struct memory *memory;
    uint32_t at, low;
    uint32_t unit, next_unit; /* at `at`, and after it */
    unsigned step;
    uint8_t chunk[CHUNK_BYTES];
    bool has_chunk;
};

static struct rewinder rewinder_at(const struct memory *memory, uint64_t pc, uint32_t reach)
{
    uint32_t at = (uint32_t)pc & (is_thumb(pc) ? ~1u : ~3u);
    return (struct rewinder){memory, at, at > reach ? at - reach : 0, .step = is_thumb(pc) ? 2 : 4};
}

static bool rewind_one(struct rewinder *code)
{
    if (code->at < code->low + code->step)
        return false;
    code->has_chunk &= code->at % CHUNK_BYTES != 0;
    code->at -= code->step;
    if (!code->has_chunk &&
        !memory_read(code->memory, code->at / CHUNK_BYTES * CHUNK_BYTES, code->chunk, CHUNK_BYTES))
        return false;
    const uint8_t *bytes = code->chunk + code->at % CHUNK_BYTES;
    code->has_chunk = true;
    code->next_unit = code->unit;
    code->unit = (uint32_t)(bytes[0] | bytes[1] << 8);
    if (code->step == 4)
        code->unit |= (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    return true;
}

static bool is_push_of_link(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    if (code->step == 4)
        return (unit & 0xffffe000) == 0xe92d4000 || unit == 0xe52de004;
    return unit >> 8 == 0xb5 || (unit == 0xe92d && (code->next_unit & 0xe000) == 0x4000) ||
           (unit == 0xf84d && code->next_unit == 0xed04);
}

/* Whatever follows a halfword that cannot begin a wide instruction begins an instruction. The upper
 * half of a negative literal is taken for such a halfword, too. */
static bool is_second_half(struct rewinder code)
{
    unsigned count = 0;
    while (code.step == 2 && count < 64 && rewind_one(&code) && thumb_is_wide(code.unit) &&
           (count > 0 ? code.unit < 0xffff || count % 2 : code.unit < 0xfc00))
        count++;
    return count % 2;
}

uint64_t arm_previous_push(const struct memory *memory, uint64_t pc)
{
    struct rewinder code = rewinder_at(memory, pc, MAX_PROLOGUE_DISTANCE);
    while (rewind_one(&code)) {
        if (is_push_of_link(&code) && !is_second_half(code))
            return code.at | is_thumb(pc);
    }
    return 0;
}

static bool ends_function(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    if (code->step == 4)
        return unit >> 24 == 0xea || unit >> 4 == 0xe12fff1 || unit >> 16 == 0xe8bd;
    return unit >> 8 == 0xbd || unit >> 7 == 0x4700 >> 7 || unit >> 11 == 0x1c || unit == 0xe8bd;
}

static int32_t size_of_spill(const struct rewinder *code)
{
    const uint32_t endings_at_r3 = 1 << 0x8 | 1 << 0xc | 1 << 0xe | 1 << 0xf;
    uint32_t unit = code->unit;
    bool is_arm = code->step == 4;
    if (unit >> 4 == (is_arm ? 0xe92d000 : 0xb40) && (endings_at_r3 >> (unit & 0xf) & 1))
        return 4 * __builtin_popcount(unit & 0xf);
    if (unit == 0xe52d3004)
        return 4;
    uint32_t size = is_arm ? unit - 0xe24dd000 : 4 * (unit - 0xb080);
    return size <= 16 ? (int32_t)size : 0;
}

int32_t arm_size_before_push(const struct memory *memory, uint64_t push)
{
    struct rewinder code = rewinder_at(memory, push, MAX_SPILL_DISTANCE);
    int32_t size = 0;
    while (size < 16 && rewind_one(&code)) {
        if ((ends_function(&code) || size_of_spill(&code) > 0) && !is_second_half(code)) {
            if (ends_function(&code))
                break;
            size += size_of_spill(&code);
        }
    }
    return size;
}

/* 0 unless the code loads a literal that follows it, or takes its address. */
static uint32_t literal_address(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    if (code->step == 4) {
        uint32_t pc = code->at + 8;
        return (unit & 0x0fff0000) == 0x059f0000   ? pc + (unit & 0xfff)
               : (unit & 0x0fbf0e00) == 0x0d9f0a00 ? pc + 4 * (unit & 0xff)
               : (unit & 0x0fff0f00) == 0x028f0000 ? pc + (unit & 0xff)
               : (unit & 0x0fff0f00) == 0x028f0f00 ? pc + 4 * (unit & 0xff)
               : (unit & 0x0fff00f0) == 0x01cf00d0 ? pc + (bits_at(unit, 8, 4) << 4 | (unit & 0xf))
                                                   : 0;
    }
    uint32_t pc = (code->at + 4) & ~3u;
    uint32_t next = code->next_unit;
    return unit >> 11 == 0x9 || unit >> 11 == 0x14       ? pc + 4 * (unit & 0xff)
           : unit == 0xf8df                              ? pc + (next & 0xfff)
           : unit == 0xe9df || (unit & 0xffbf) == 0xed9f ? pc + 4 * (next & 0xff)
           : (unit & 0xfbff) == 0xf20f && next >> 15 == 0
               ? pc + (bits_at(unit, 10, 1) << 11 | bits_at(next, 12, 3) << 8 | (next & 0xff))
               : 0;
}

/* The pool may begin after no-ops that align it. */
static uint32_t pool_start(const struct memory *memory, uint64_t pc)
{
    uint32_t at = (uint32_t)pc & ~1u;
    uint32_t word;
    if (at % 4 != 0) {
        uint16_t half;
        if (!memory_read(memory, at, &half, sizeof half) || (half != 0xbf00 && half != 0x46c0))
            return 0;
        at += 2;
    }
    for (unsigned i = 0; i < 3 && memory_read(memory, at, &word, sizeof word) &&
                         (word == 0xe320f000 || word == 0x8000f3af || word == 0xbf00bf00);
         i++)
        at += 4;
    return at;
}

bool arm_literal_is_at(const struct memory *memory, uint64_t pc)
{
    uint32_t pool = pool_start(memory, pc);
    struct rewinder code = rewinder_at(memory, pc, MAX_LITERAL_DISTANCE);
    while (pool != 0 && rewind_one(&code)) {
        if (literal_address(&code) == pool && !is_second_half(code))
            return true;
        if (is_push_of_link(&code) && code.at > code.low + MAX_EARLY_CODE_SIZE &&
            !is_second_half(code))
            code.low = code.at - MAX_EARLY_CODE_SIZE;
    }
    return false;
}

static bool frame_is_set_up(const struct machine *machine)
{
    return machine->slots[FW_ARM_LR].kind != VALUE_UNKNOWN;
}

/* Thumb code has r7 for that, and ARM code r11. */
static bool row_from_pointer(const struct paths *paths, struct row *row)
{
    unsigned pointer = is_thumb(paths->origin) ? ARM_R7 : ARM_R11;
    return machine_row_here(&paths->machine, &isa_arm, pointer, row);
}

/* The place of sp on one path holds for all only if the function never moves it dynamically, so
 * where there may be a frame pointer the search goes on to find that out. */
struct approach arm_approach(struct paths *paths, const struct memory *memory, uint64_t push,
                             uint64_t pc, struct row *row)
{
    struct approach approach = {0};
    struct row from_pointer;
    bool has_pointer = false;
    bool is_dynamic = false;
    paths_init(paths, &isa_arm, memory, push);
    machine_init(&paths->machine, &isa_arm, true);
    struct value *sp = &paths->machine.registers[FW_ARM_SP];
    *sp = value_sum(FW_ARM_SP, -arm_size_before_push(memory, push));
    paths->goal = pc;
    while (!(approach.is_reached && (!has_pointer || is_dynamic)) && paths_next(paths)) {
        bool is_goal = paths->pc == pc && !approach.is_reached;
        is_dynamic |= !value_is_from(*sp, FW_ARM_SP) && frame_is_set_up(&paths->machine);
        enum path_event event = is_goal ? PATH_GOES_ON : paths_step(paths);
        bool is_in_body = event != PATH_GOES_ON && frame_is_set_up(&paths->machine);
        approach.jumps |= is_in_body && event == PATH_JUMPS;
        if (is_goal || (is_in_body && !approach.has_row && !approach.is_reached)) {
            has_pointer = row_from_pointer(paths, &from_pointer);
            approach.has_row =
                machine_row_here(&paths->machine, &isa_arm, FW_ARM_SP, row) || has_pointer;
        }
        if (is_goal) {
            approach.is_reached = true;
            approach.crosses_call = paths->path.calls > 0;
            paths_step(paths);
        }
    }
    if (has_pointer && is_dynamic)
        *row = from_pointer;
    return approach;
}
