#include "arch/arm/rewind.h"

#include <elf.h>

enum {
    MAX_PROLOGUE_DISTANCE = 256 << 10,
    MAX_LITERAL_DISTANCE = 4 << 10,
    MAX_EARLY_CODE_SIZE = 96, /* what a compiler schedules before a push */
    MAX_SPILL_DISTANCE = 20,
    MAX_LEAF_SIZE = 32 << 10,
    MAX_GUARD_DISTANCE = 24,
    MAX_FALSE_PUSHES = 32,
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

/* What lies before a file's header is not its code, and may be a stack that keeps changing. */
static bool load_chunk(struct rewinder *code)
{
    uint32_t start = code->at / CHUNK_BYTES * CHUNK_BYTES;
    if (!memory_read(code->memory, start, code->chunk, CHUNK_BYTES))
        return false;
    if (start % MIN_PAGE_SIZE == 0 && memcmp(code->chunk, ELFMAG, SELFMAG) == 0)
        code->low = MAX(code->low, start);
    return true;
}

static ALWAYS_INLINE bool rewind_one(struct rewinder *code)
{
    if (code->at < code->low + code->step)
        return false;
    code->has_chunk &= code->at % CHUNK_BYTES != 0;
    code->at -= code->step;
    if (!code->has_chunk && !load_chunk(code))
        return false;
    const uint8_t *bytes = code->chunk + code->at % CHUNK_BYTES;
    code->has_chunk = true;
    code->next_unit = code->unit;
    code->unit = (uint32_t)(bytes[0] | bytes[1] << 8);
    if (code->step == 4)
        code->unit |= (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    return true;
}

static ALWAYS_INLINE bool is_push_of_link(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    if (code->step == 4)
        return (unit & 0xffffe000) == 0xe92d4000 || unit == 0xe52de004 ||
               (unit & 0xfffff800) == 0xe92dd800;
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

static bool ends_function(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    if (code->step == 4)
        return unit >> 24 == 0xea || unit >> 4 == 0xe12fff1 || unit >> 16 == 0xe8bd;
    return unit >> 8 == 0xbd || unit >> 7 == 0x4700 >> 7 || unit >> 11 == 0x1c || unit == 0xe8bd;
}

static bool is_pop_of_link(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    if (code->step == 4)
        return (unit & 0xffffe000) == 0xe8bd4000 || unit == 0xe49de004;
    return (unit == 0xe8bd && (code->next_unit & 0xe000) == 0x4000) ||
           (unit == 0xf85d && code->next_unit == 0xeb04);
}

bool arm_follows_pop_of_link(const struct memory *memory, uint64_t pc)
{
    struct rewinder code = rewinder_at(memory, pc, MAX_SPILL_DISTANCE);
    while (rewind_one(&code)) {
        if ((is_pop_of_link(&code) || ends_function(&code)) && !is_second_half(code))
            return is_pop_of_link(&code);
    }
    return false;
}

uint64_t arm_block_start(const struct memory *memory, uint64_t pc)
{
    struct rewinder code = rewinder_at(memory, pc, MAX_EARLY_CODE_SIZE);
    while (rewind_one(&code)) {
        if (ends_function(&code) && !is_second_half(code))
            return (code.at + (thumb_is_wide(code.unit) ? 4 : code.step)) | is_thumb(pc);
    }
    return 0;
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

/* 0 unless the code takes an address that follows it. */
static ALWAYS_INLINE uint32_t taken_address(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    uint32_t next = code->next_unit;
    if (code->step == 4)
        return (unit & 0x0fff0f00) == 0x028f0000   ? code->at + 8 + (unit & 0xff)
               : (unit & 0x0fff0f00) == 0x028f0f00 ? code->at + 8 + 4 * (unit & 0xff)
                                                   : 0;
    uint32_t pc = (code->at + 4) & ~3u;
    return unit >> 11 == 0x14 ? pc + 4 * (unit & 0xff)
           : (unit & 0xfbff) == 0xf20f && next >> 15 == 0
               ? pc + (bits_at(unit, 10, 1) << 11 | bits_at(next, 12, 3) << 8 | (next & 0xff))
               : 0;
}

/* Or loads a literal from one. */
static ALWAYS_INLINE uint32_t literal_address(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    if (code->step == 4) {
        uint32_t pc = code->at + 8;
        return (unit & 0x0fff0000) == 0x059f0000   ? pc + (unit & 0xfff)
               : (unit & 0x0fbf0e00) == 0x0d9f0a00 ? pc + 4 * (unit & 0xff)
               : (unit & 0x0fff00f0) == 0x01cf00d0 ? pc + (bits_at(unit, 8, 4) << 4 | (unit & 0xf))
                                                   : taken_address(code);
    }
    uint32_t pc = (code->at + 4) & ~3u;
    uint32_t next = code->next_unit;
    return unit >> 11 == 0x9                             ? pc + 4 * (unit & 0xff)
           : unit == 0xf8df                              ? pc + (next & 0xfff)
           : unit == 0xe9df || (unit & 0xffbf) == 0xed9f ? pc + 4 * (next & 0xff)
                                                         : taken_address(code);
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

/* Most instructions fail this test, which a processor predicts: the distance is in a low byte. */
static ALWAYS_INLINE bool may_name(const struct rewinder *code, uint32_t word)
{
    uint32_t distance = word - (code->step == 4 ? code->at + 8 : (code->at + 4) & ~3u);
    uint8_t low = (uint8_t)code->unit;
    uint8_t second = code->step == 4 ? low : (uint8_t)code->next_unit;
    return (low == (uint8_t)(distance / 4)) | (second == (uint8_t)(distance / 4)) |
           (second == (uint8_t)distance) | (low == (0xd0 | distance % 16));
}

/* A word of a pool can look like a load from any place. Most such words are small offsets. */
static bool is_like_data(const struct rewinder *code)
{
    return taken_address(code) != 0 || (code->step == 2 && code->at % 4 == 0 &&
                                        !thumb_is_wide(code->unit) && code->next_unit < 0x100);
}

/* After a call, the search ends at what looks like the start of the function. A push is seldom
 * data, and so takes a more certain load. */
static bool is_literal(struct rewinder code, uint32_t word, bool is_after_call)
{
    while (rewind_one(&code)) {
        if (UNLIKELY(may_name(&code, word)) && literal_address(&code) == word &&
            (is_after_call || !is_like_data(&code)) && !is_second_half(code))
            return true;
        if (is_after_call && is_push_of_link(&code) && code.at > code.low + MAX_EARLY_CODE_SIZE &&
            !is_second_half(code))
            code.low = code.at - MAX_EARLY_CODE_SIZE;
    }
    return false;
}

static bool is_in_pool(const struct memory *memory, uint64_t pc)
{
    return is_literal(rewinder_at(memory, pc, MAX_LITERAL_DISTANCE), (uint32_t)pc & ~3u, false);
}

int32_t arm_size_before_push(const struct memory *memory, uint64_t push)
{
    struct rewinder code = rewinder_at(memory, push, MAX_SPILL_DISTANCE);
    int32_t size = 0;
    while (size < 16 && rewind_one(&code)) {
        if ((ends_function(&code) || size_of_spill(&code) > 0) && !is_second_half(code)) {
            if (ends_function(&code) || is_in_pool(memory, code.at | is_thumb(push)))
                break;
            size += size_of_spill(&code);
        }
    }
    return size;
}

bool arm_literal_is_at(const struct memory *memory, uint64_t pc)
{
    uint32_t pool = pool_start(memory, pc);
    return pool != 0 && is_literal(rewinder_at(memory, pc, MAX_LITERAL_DISTANCE), pool, true);
}

uint64_t arm_table_after(const struct memory *memory, uint64_t pc, uint64_t end)
{
    uint32_t table = ROUND_UP((uint32_t)end & ~1u, 4);
    struct rewinder code = rewinder_at(memory, pc, MAX_GUARD_DISTANCE);
    while (rewind_one(&code)) {
        if (taken_address(&code) == table)
            return arm_table_length(memory, pc, REGISTER_ZERO) ? table | is_thumb(pc) : 0;
    }
    return 0;
}

/* Most ARM instructions compute or load without a condition. In Thumb code, such a word would have
 * a short branch as its upper half. */
static bool is_in_other_set(const struct memory *memory, uint64_t pc)
{
    uint32_t words[8];
    unsigned count = 0;
    if (!memory_read(memory, pc & ~(uint64_t)3, words, sizeof words))
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        count += words[i] >> 24 >= 0xe0 && words[i] >> 24 <= 0xe5;
    return is_thumb(pc) ? count >= 4 : count == 0;
}

uint64_t arm_previous_push(const struct memory *memory, uint64_t pc)
{
    struct rewinder code = rewinder_at(memory, pc, MAX_PROLOGUE_DISTANCE);
    for (unsigned refused = 0; refused < MAX_FALSE_PUSHES && rewind_one(&code);) {
        if (!is_push_of_link(&code) || is_second_half(code))
            continue;
        uint64_t push = code.at | is_thumb(pc);
        if (!is_in_other_set(memory, push) && !is_in_pool(memory, push))
            return push;
        refused++;
    }
    return 0;
}

static bool lowers_sp(const struct rewinder *code)
{
    uint32_t unit = code->unit;
    if (code->step == 4)
        return unit >> 16 == 0xe92d || (unit & 0xffff0fff) == 0xe52d0004 || unit >> 12 == 0xe24dd;
    return unit >> 8 == 0xb4 || unit >> 7 == 0xb080 >> 7 || unit == 0xe92d ||
           (unit == 0xf84d && (code->next_unit & 0xfff) == 0xd04) ||
           (((unit & 0xfbff) == 0xf1ad || (unit & 0xfbff) == 0xf2ad) &&
            (code->next_unit & 0x8f00) == 0xd00);
}

uint64_t arm_previous_leaf_prologue(const struct memory *memory, uint64_t low, uint64_t pc)
{
    struct rewinder code = rewinder_at(memory, pc, (uint32_t)MIN(pc - low + 4, MAX_LEAF_SIZE));
    uint32_t found = 0;
    while (rewind_one(&code) && (found == 0 || found - code.at <= MAX_EARLY_CODE_SIZE)) {
        if (!(is_push_of_link(&code) || lowers_sp(&code) || ends_function(&code)) ||
            is_second_half(code))
            continue;
        if (is_push_of_link(&code))
            return 0;
        if (ends_function(&code) && found != 0)
            break;
        found = ends_function(&code) ? 0 : code.at;
    }
    return found && !is_in_other_set(memory, found | is_thumb(pc)) ? found | is_thumb(pc) : 0;
}

/* The register that is compared with `*number`, or the pc. */
static unsigned compared_register(const struct rewinder *code, uint32_t *number)
{
    uint32_t unit = code->unit;
    *number = unit & 0xff;
    if (code->step == 4)
        return (unit & 0xfff0ff00) == 0xe3500000 ? bits_at(unit, 16, 4) : FW_ARM_PC;
    if (unit >> 11 == 5)
        return bits_at(unit, 8, 3);
    *number = code->next_unit & 0xff;
    return unit >> 4 == 0xf1b && code->next_unit >> 8 == 0xf ? unit & 0xf : FW_ARM_PC;
}

unsigned arm_table_length(const struct memory *memory, uint64_t pc, unsigned index_register)
{
    struct rewinder code = rewinder_at(memory, pc, MAX_GUARD_DISTANCE);
    while (rewind_one(&code)) {
        uint32_t last;
        unsigned compared = compared_register(&code, &last);
        if (compared != FW_ARM_PC && !is_second_half(code))
            return compared == index_register || index_register == REGISTER_ZERO ? last + 1 : 0;
    }
    return 0;
}
